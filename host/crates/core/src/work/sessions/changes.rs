//! Opens and deletes sessions.

use std::time::Duration;

use serde::Deserialize;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AgentId, PrincipalId, SessionId};
use wakeline_base::order::Order;

use super::{Place, SESSIONS, SESSIONS_BY_SUBJECT, Session, messages, storage};
use crate::access::{Audience, AudienceSpec, Caller, Change};
use crate::engine::{Context, Timer, Walk};
use crate::wiring::Cascade;

/// A long thread is deleted in steps of this size, so that requests share the engine.
const MESSAGES_PER_PURGE: usize = 100;
const SESSIONS_PER_PURGE: usize = 16;
const PAUSE_BETWEEN_PURGES: Duration = Duration::from_millis(10);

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
pub(crate) fn erase(cx: &mut Context, session: SessionId) -> Result<()> {
    SESSIONS.delete(cx.rows, &session);
    storage::delete_all(cx, session)?;
    purge(cx, session)
}

/// Drops some of a deleted session's messages, and comes back for the rest.
pub(crate) fn purge(cx: &mut Context, session: SessionId) -> Result<()> {
    if messages::delete_oldest(cx, session, MESSAGES_PER_PURGE)? == MESSAGES_PER_PURGE {
        Timer::PurgeSession(session).set(cx, cx.now + PAUSE_BETWEEN_PURGES);
    }
    Ok(())
}

/// Erases some of a deleted agent's secret sessions, which nobody else can see to delete, and comes back
/// for the rest.
pub(crate) fn purge_agent(cx: &mut Context, agent: AgentId) -> Result<()> {
    let some = SESSIONS_BY_SUBJECT.some(cx.rows, (agent, 0)..=(agent, u128::MAX), SESSIONS_PER_PURGE)?;
    if some.len() == SESSIONS_PER_PURGE {
        Timer::PurgeAgent(agent).set(cx, cx.now + PAUSE_BETWEEN_PURGES);
    }
    for (key, id) in some {
        SESSIONS_BY_SUBJECT.delete(cx.rows, &key);
        if super::get(cx.rows, id)?.is_some_and(|session| session.is_secret()) {
            erase(cx, id)?;
        }
    }
    Ok(())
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
