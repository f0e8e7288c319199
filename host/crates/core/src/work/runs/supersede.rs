//! Cancels all that a key's earlier runs are doing or have left open, when a newer event has come.
//!
//! That includes what a run has left behind by ending: its open questions, its held actions, and the runs that
//! their outcomes start. Approving any of those would act on what is out of date.

use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, Id, RunId};
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table, page};

use super::{Lane, Reason, Run, State};
use crate::engine::{Context, Walk};
use crate::wiring::{Cascade, Directory};
use crate::work::questions;

/// The unfinished runs that the outcomes of questions have started, by the lane of the routine's run behind them.
pub(super) const OUTCOME_RUNS_BY_LANE: Table<(u128, RunId), ()> = Table::new("outcome_runs_by_lane");
/// The newest run of each lane whose routine supersedes.
const NEWEST: Table<u128, RunId> = Table::new("newest_runs_by_lane");

impl Run {
    /// Returns the lane of the routine's run that this is, or that it follows from.
    pub(super) fn origin_lane(&self) -> Option<Lane> {
        self.routine_lane.as_ref().map(|it| it.lane).or(self.venue.origin_lane)
    }

    /// Whether a clean-up that is under way will cancel it for a newer run.
    pub(super) fn is_superseded(&self, directory: &Directory) -> bool {
        directory.is_superseded(self.origin_lane(), self.id)
    }

    /// Supersedes what came before a run that has just been recorded.
    pub(crate) fn supersede_earlier(&self, cx: &mut Context) -> Result<()> {
        let Some(lane) = self.origin_lane() else { return Ok(()) };
        NEWEST.put(cx.rows, &lane.bits(), &self.id);
        let has_any = cx.queue.is_busy(lane)
            || page::any_under(&OUTCOME_RUNS_BY_LANE, cx.rows, lane.bits())?
            || questions::any_open_in_lane(cx.rows, lane)?;
        if has_any {
            cx.cascade(Cascade::Superseded { agent: self.session.agent, lane, by: self.id })?;
        }
        // However little budget is left, the run that this replaces must not keep it out by `max_concurrent`.
        cx.queue.last_before(lane, self.id).map_or(Ok(()), |id| cancel(cx, id, self.id))
    }

    /// Returns whether a newer run has superseded those of this one's lane, even if this had ended by then.
    pub(super) fn is_out_of_date(&self, rows: &dyn Rows) -> Result<bool> {
        Ok(superseder(rows, self.origin_lane(), self.id)?.is_some())
    }

    /// Deletes the record that a run which retention is removing is the newest of its lane.
    pub(super) fn forget_as_newest(&self, cx: &mut Context) -> Result<()> {
        if let Some(routine_lane) = &self.routine_lane
            && NEWEST.get(cx.rows, &routine_lane.lane.bits())? == Some(self.id)
        {
            NEWEST.delete(cx.rows, &routine_lane.lane.bits());
        }
        Ok(())
    }
}

/// Returns the newest run of a lane, if that has superseded this run or question.
pub(crate) fn superseder(rows: &dyn Rows, lane: Option<Lane>, id: impl Id) -> Result<Option<RunId>> {
    let newest = lane.map_or(Ok(None), |lane| NEWEST.get(rows, &lane.bits()))?;
    Ok(newest.filter(|newest| newest.bits() > id.bits()))
}

impl Directory {
    /// Whether an unfinished clean-up will cancel this run or question of a lane.
    pub(crate) fn is_superseded(&self, lane: Option<Lane>, id: impl Id) -> bool {
        let mut cleanups = lane.into_iter().flat_map(|lane| self.cleanups_of(lane.bits()));
        cleanups
            .any(|cleanup| matches!(cleanup.cause, Cascade::Superseded { by, .. } if id.bits() < by.bits()))
    }
}

/// Cancels a lane's runs and questions that are older than `by`.
pub(crate) fn cancel_superseded(
    cx: &mut Context,
    walk: &mut Walk,
    (agent, lane): (AgentId, Lane),
    by: RunId,
) -> Result<()> {
    super::recall_workers(cx, agent);
    let outcome_runs = (lane.bits(), RunId::MIN)..(lane.bits(), by);
    walk.each(cx, &OUTCOME_RUNS_BY_LANE, (outcome_runs, Order::Desc), |cx, (_, id), ()| cancel(cx, id, by))?;
    // The newest go first, so that none is given the turn only to be cancelled.
    walk.drain(cx, |cx| {
        cx.queue.last_before(lane, by).map_or(Ok(false), |id| cancel(cx, id, by).map(|()| true))
    })?;
    questions::cancel_in_lane(cx, walk, lane, by)
}

fn cancel(cx: &mut Context, id: RunId, by: RunId) -> Result<()> {
    let mut run = super::get(cx.rows, id)?;
    // Cancelling its asker may have withdrawn it since the index was read.
    if !matches!(run.state(), State::Queued | State::Running) {
        return Ok(());
    }
    run.superseded_by = Some(by);
    run.end(cx, State::Cancelled, Some(Reason::Superseded))
}
