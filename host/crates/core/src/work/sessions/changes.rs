//! Opens and deletes sessions.

use serde::Deserialize;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AgentId, PrincipalId, SessionId};
use wakeline_base::order::Order;

use super::{Place, SESSIONS, SESSIONS_BY_SUBJECT, Session, storage};
use crate::access::{Audience, AudienceSpec, Caller, Change};
use crate::engine::{Context, Walk};
use crate::wiring::Cascade;

/// A request to open a session for an agent that runs elsewhere.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSession {
    /// The agent that will work in the session.
    pub agent_id: AgentId,
    /// The default is the agent's owner. It cannot be changed, since grants were judged by it.
    pub audience: Option<AudienceSpec>,
}

impl Change for NewSession {
    type Output = SessionId;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<SessionId> {
        let agent = caller.agent(&cx.directory, self.agent_id).at("agent_id")?;
        let audience =
            self.audience.map_or(Ok(Audience::only(agent.owner)), |spec| spec.resolve(&cx.directory))?;
        Ok(Session::open(cx, agent.id, Place::External(audience)).id)
    }
}

/// Deletes a session with its messages, memory and files, and cancels its unfinished work.
#[derive(Clone)]
pub struct DeleteSession(pub SessionId);

impl Change for DeleteSession {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let session @ Session { id, agent, .. } = super::visible(cx.rows, &cx.directory, caller, self.0)?;
        if !(caller.manages_principal(&cx.directory, PrincipalId::Agent(agent))
            || session.is_external() && session.is_usable_by(caller, &cx.directory))
        {
            let message = "only its agent's owner or an administrator may delete a session, and an agent only \
                           one that is external";
            return Err(Error::forbidden(message));
        }
        erase(cx, id)?;
        cx.cascade(Cascade::SessionDeleted(agent, id))
    }
}

/// Deletes a session, with its memory, files and messages.
pub(super) fn erase(cx: &mut Context, session: SessionId) -> Result<()> {
    SESSIONS.delete(cx.rows, &session);
    storage::delete_all(cx, session)?;
    cx.cascade(Cascade::ThreadDeleted(session))
}

/// Erases a deleted agent's secret sessions, which nobody else can see to delete.
pub(crate) fn purge_agent(cx: &mut Context, walk: &mut Walk, agent: AgentId) -> Result<()> {
    walk.each(cx, &SESSIONS_BY_SUBJECT, ((agent, 0)..=(agent, u128::MAX), Order::Asc), |cx, key, id| {
        SESSIONS_BY_SUBJECT.delete(cx.rows, &key);
        if super::get(cx.rows, id)?.is_some_and(|session| session.is_secret()) {
            erase(cx, id)?;
        }
        Ok(())
    })
}

/// Takes a deleted session out of the index by subject.
pub(crate) fn unlist(cx: &mut Context, walk: &mut Walk, agent: AgentId, session: SessionId) -> Result<()> {
    walk.each(cx, &SESSIONS_BY_SUBJECT, ((agent, 0)..=(agent, u128::MAX), Order::Asc), |cx, key, listed| {
        if listed == session {
            SESSIONS_BY_SUBJECT.delete(cx.rows, &key);
        }
        Ok(())
    })
}
