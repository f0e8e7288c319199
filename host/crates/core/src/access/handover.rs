//! Hides an agent's earlier work from its new owner.
//!
//! An owner can make an agent's keys and read its work. So the former owner must lose both, and the new one
//! must not gain what was private to the former.

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::ids::{AccountId, Id, PrincipalId, SessionId};

use super::agents::Agent;
use super::{Caller, Directory};
use crate::engine::Context;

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
    /// Returns whether the record with this id was made under a former owner.
    pub(crate) fn had_other_owner_at(&self, id: impl Id) -> bool {
        self.handover.is_some_and(|handover| id.bits() < handover.id)
    }
}

impl Directory {
    /// Returns the person who may read what a principal received at this point in the log. Nobody may if the
    /// principal is an agent whose owner has changed since.
    pub(crate) fn person_behind_at(&self, principal: PrincipalId, cursor: Cursor) -> Option<AccountId> {
        let handover = principal.agent().and_then(|id| self.agents.get(&id)?.handover);
        self.person_behind(principal).filter(|_| handover.is_none_or(|handover| handover.cursor < cursor))
    }
}

impl Caller {
    /// Returns false for an agent's record from before a handover, unless the caller is an administrator.
    pub(crate) fn inherits(&self, directory: &Directory, principal: PrincipalId, record: impl Id) -> bool {
        let agent = principal.agent().and_then(|id| directory.agents.get(&id));
        self.is_admin() || agent.is_none_or(|agent| !agent.had_other_owner_at(record))
    }
}
