//! A run's part in the loop guard, which [`crate::work::chains`] describes.

use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, EventId, RunId};
use wakeline_base::limits;
use wakeline_store::{Rows, Table};

use super::lists::RUNS_BY_EVENT;
use super::queue::{
    Hold, {self},
};
use super::{RUNS, Reason, Run, Stage, State};
use crate::engine::{Context, Walk};
use crate::work::chains;
use crate::work::chains::{Chain, Link};

/// The run that each agent's key claimed last.
const LAST_CLAIMED: Table<AgentId, RunId> = Table::new("last_claimed_runs");

impl Run {
    pub(super) fn chain(&self) -> Chain {
        self.chain.unwrap_or(Chain::begun_by(self.id))
    }

    /// Returns the place in a chain of the event by which the run is admitted. Of a burst, that is the latest event
    /// that would be admitted alone, so that one echo does not suppress the rest.
    pub(super) fn link(&self, rows: &dyn Rows) -> Result<Option<Link>> {
        let mut last = None;
        for event in self.events(rows)?.into_iter().rev() {
            match chains::link_of(rows, event)? {
                Some(link) if link.is_provisional || link.chain.is_spent(rows)? => last = last.or(Some(link)),
                link => return Ok(link),
            }
        }
        Ok(last)
    }

    pub(super) fn note_claim_by_key(&self, cx: &mut Context) {
        // What the key may write next would otherwise show that a confined run had been there.
        if !self.is_confined() {
            LAST_CLAIMED.put(cx.rows, &self.session.agent, &self.id);
        }
    }

    /// Deletes the loop guard's records of a run that retention is removing.
    pub(super) fn leave_chain(&self, cx: &mut Context) -> Result<()> {
        self.chain.iter().for_each(|chain| chain.forget(cx, self.session.id));
        if LAST_CLAIMED.get(cx.rows, &self.session.agent)? == Some(self.id) {
            LAST_CLAIMED.delete(cx.rows, &self.session.agent);
        }
        Ok(())
    }
}

/// Returns the chain of the run that an agent's worker holds, or has only just released.
pub(crate) fn chain_at_work(cx: &Context, agent: AgentId) -> Result<Option<Chain>> {
    let last = LAST_CLAIMED.get(cx.rows, &agent)?.map(|id| RUNS.get(cx.rows, &id)).transpose()?.flatten();
    let is_at_work = |run: &Run| {
        matches!(run.stage, Stage::Leased(_)) || cx.now < run.last_step().at + limits::KEY_CHAIN_TIME
    };
    Ok(last.filter(is_at_work).map(|run| run.chain()))
}

/// Updates the chain of a run that has been handed an event from `chain`.
pub(crate) fn join_chain(cx: &mut Context, id: RunId, chain: Chain) -> Result<()> {
    let mut run = super::get(cx.rows, id)?;
    run.chain = Some(run.chain().joined_with(chain));
    run.save(cx);
    Ok(())
}

/// Lets the runs of a provisional event start, or suppresses them, now that its chain is known.
pub(crate) fn settle_chain(cx: &mut Context, walk: &mut Walk, event: EventId) -> Result<()> {
    let Some(chain) = chains::link_of(cx.rows, event)?.map(|link| link.chain) else { return Ok(()) };
    walk.under(cx, &RUNS_BY_EVENT, event.cursor(), |cx, id| {
        let mut run = super::get(cx.rows, id)?;
        if run.state() != State::Queued
            || run.cause.is_none_or(|cause| cause.event != event)
            || queue::hold_on(cx, &run)? != Some(Hold::Echo)
        {
            return Ok(());
        }
        run.chain = Some(chain);
        if chain.is_spent(cx.rows)? {
            run.suppress(cx, Reason::AgentLoop)?;
        } else {
            chain.count_run(cx)?;
            run.save(cx);
            queue::release(cx, &run)?;
        }
        Ok(())
    })
}
