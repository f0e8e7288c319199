//! What ends when an agent or an integration gets a new owner.
//!
//! An owner can make an agent's keys and read its work. So the former owner must lose both, and the new one
//! must not gain what was private to the former.

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{AccountId, AgentId, Id, IntegrationId, PrincipalId, SessionId};

use super::agents::Agent;
use super::{Caller, Directory, DirectoryRecord, keys};
use crate::engine::Context;
use crate::places::mobs;
use crate::work::questions;
use crate::work::runs::{
    Reason, RunScope, {self},
};

/// The point in the order of ids, and in the log, at which an agent last changed hands.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Handover {
    id: u128,
    cursor: Cursor,
}

impl Handover {
    pub(super) fn now(cx: &mut Context) -> Self {
        Self { id: cx.new_id::<SessionId>().bits(), cursor: cx.head }
    }
}

impl Agent {
    /// Whether the record with this id was made under a former owner.
    pub(crate) fn had_other_owner_at(&self, id: impl Id) -> bool {
        self.handover.is_some_and(|handover| id.bits() < handover.id)
    }
}

impl Directory {
    /// The person who may read what a principal received at this point in the log. That is nobody if the
    /// principal is an agent that has changed hands since.
    pub(crate) fn person_behind_at(&self, principal: PrincipalId, cursor: Cursor) -> Option<AccountId> {
        let handover = principal.agent().and_then(|id| self.agents.get(&id)?.handover);
        self.person_behind(principal).filter(|_| handover.is_none_or(|handover| handover.cursor < cursor))
    }
}

impl Caller {
    /// False for an agent's record from before a handover, unless the caller is an administrator.
    pub(crate) fn inherits(&self, directory: &Directory, principal: PrincipalId, record: impl Id) -> bool {
        let agent = principal.agent().and_then(|id| directory.agents.get(&id));
        self.is_admin() || agent.is_none_or(|agent| !agent.had_other_owner_at(record))
    }
}

/// Ends all that rested on the former owner of an agent, which has been saved with its new one.
pub(super) fn hand_over_agent(cx: &mut Context, agent: AgentId, former_owner: AccountId) -> Result<()> {
    keys::revoke_all(cx, PrincipalId::Agent(agent));
    let directory = cx.directory.clone();
    let is_formers = |id| directory.integrations.get(&id).is_some_and(|it| it.owner == Some(former_owner));
    disconnect(cx, |its_agent, integration| its_agent == agent && is_formers(integration));
    mobs::members::confine_to_owner(cx, agent)?;

    let directory = cx.directory.clone();
    runs::cancel_where(cx, RunScope::Agent(agent), Reason::HandedOver, |run| {
        run.session.is_withheld(&directory)
    })?;
    questions::cancel_where(cx, agent, |session| session.is_withheld(&directory))?;
    super::reconsider(cx, Some(agent))
}

/// Takes an integration from the agents of everyone but its new owner, who has given them no permission.
/// One that becomes the organisation's keeps its grants, since an administrator has just chosen that.
pub(crate) fn hand_over_integration(
    cx: &mut Context,
    id: IntegrationId,
    owner: Option<AccountId>,
) -> Result<()> {
    let directory = cx.directory.clone();
    let is_anothers = |agent| owner.is_some() && directory.person_behind(PrincipalId::Agent(agent)) != owner;
    disconnect(cx, |agent, integration| integration == id && is_anothers(agent));
    super::reconsider(cx, None)
}

/// Deletes the grants and the bindings that join these agents and integrations.
fn disconnect(cx: &mut Context, is_meant: impl Fn(AgentId, IntegrationId) -> bool) {
    let directory = cx.directory.clone();
    directory.grants.values().filter(|it| is_meant(it.agent, it.integration)).for_each(|it| it.delete(cx));
    directory.bindings.values().filter(|it| is_meant(it.agent, it.integration)).for_each(|it| it.remove(cx));
}
