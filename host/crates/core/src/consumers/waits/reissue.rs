//! Recognises a request that is repeated with no idempotency key, as MCP clients do after a dropped connection.
//!
//! The same request returns the same wait until its ending has been collected. After that it counts as the
//! next iteration of a loop, and makes a new wait.

use wakeline_base::error::Result;
use wakeline_base::ids::WaitId;
use wakeline_base::key::Key;
use wakeline_base::{crypto, limits};
use wakeline_store::{Rows, Table};

use super::{Outcome, WAITS, Wait};
use crate::access::{Caller, Change};
use crate::engine::{Context, Timer};

const UNCOLLECTED: Table<u128, WaitId> = Table::new("uncollected_waits");

/// A digest of a request that may be a repeat.
#[derive(Clone, Copy)]
pub struct Reissue(pub u128);

impl Reissue {
    pub(crate) fn slot(self, caller: &Caller) -> u128 {
        let asker = match caller {
            Caller::Run(run) => (run.lease.run, run.lease.number).to_bytes(),
            _ => caller.id().to_bytes(),
        };
        crypto::digest(&[&asker, &self.0.to_bytes()])
    }
}

pub(super) fn uncollected(rows: &dyn Rows, slot: Option<u128>) -> Result<Option<WaitId>> {
    slot.map_or(Ok(None), |slot| UNCOLLECTED.get(rows, &slot))
}

impl Wait {
    pub(super) fn remember_request(&self, cx: &mut Context) {
        self.request.iter().for_each(|slot| UNCOLLECTED.put(cx.rows, slot, &self.id));
    }

    /// Lets a reissue find a wait that has just ended for a while longer, unless the wait was cancelled.
    pub(super) fn leave_for_collection(&self, cx: &mut Context) {
        match (self.request, self.ending.as_ref().map(|ending| &ending.outcome)) {
            (None, _) => {}
            (Some(slot), Some(Outcome::Cancelled(_))) => UNCOLLECTED.delete(cx.rows, &slot),
            (Some(_), _) => Timer::ForgetRequest(self.id).set(cx, cx.now + limits::REISSUE_TIME),
        }
    }
}

pub(crate) fn forget_request(cx: &mut Context, id: WaitId) -> Result<()> {
    let slot = WAITS.get(cx.rows, &id)?.and_then(|wait| wait.request);
    if let Some(slot) = slot
        && UNCOLLECTED.get(cx.rows, &slot)? == Some(id)
    {
        UNCOLLECTED.delete(cx.rows, &slot);
    }
    Ok(())
}

/// Says that the caller is being told how a wait ended. It counts only if the wait is theirs.
#[derive(Clone)]
pub struct Collect(pub WaitId);

impl Change for Collect {
    type Output = ();
    const OPEN_TO_CLOSED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let wait = super::visible(cx.rows, &cx.directory, caller, self.0)?;
        let is_theirs = caller.acts_for(&cx.directory, wait.terms.principal, wait.terms.session)
            && (caller.id() == wait.terms.principal || wait.terms.session.is_some());
        if is_theirs && wait.ending.is_some() { forget_request(cx, self.0) } else { Ok(()) }
    }
}
