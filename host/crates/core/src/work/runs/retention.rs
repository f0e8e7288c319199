//! When an ended run can go, and which events the others need.

use std::ops::Bound;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, RunId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table, page};

use super::lists::{RUNS_BY_EVENT, RUNS_BY_SESSION};
use super::{RUNS, Run, Stage, trace, transcript};
use crate::consumers::waits;
use crate::engine::Context;
use crate::retention::{
    Expiring, {self},
};
use crate::work::questions;
use crate::work::sessions::{Place, Session, inbox, messages};

impl Expiring for Run {
    type Key = RunId;
    const TABLE: Table<RunId, Self> = RUNS;
    const PER_STEP: usize = 64;

    fn is_live(&self) -> bool {
        !matches!(self.stage, Stage::Ended)
    }

    fn expire(self, cx: &mut Context, horizon: Time) -> Result<()> {
        let (session, is_own) = (self.session.id, matches!(self.session.place, Place::Own { .. }));
        let is_over = !self.is_live() && !retention::is_recent(self.last_step().at, horizon, cx.now);
        if !is_over || self.keeps_something_open(cx.rows)? {
            return Ok(());
        }
        RUNS.delete(cx.rows, &self.id);
        self.unlist(cx)?;
        self.prompt.iter().try_for_each(|prompt| prompt.release(cx, self.id))?;
        self.forget_admissions(cx, horizon)?;
        self.leave_chain(cx)?;
        self.forget_as_newest(cx)?;
        trace::delete(cx, self.id)?;
        if self.model_steps > 0 {
            transcript::delete(cx, self.id)?;
        }
        self.cause.iter().for_each(|cause| inbox::forget_starter(cx, session, cause.event));
        if is_own && !page::any_under(&RUNS_BY_SESSION, cx.rows, session)? {
            self.session.expire(cx)?;
        } else if self.session.is_kept_by_routine() {
            messages::expire_oldest(cx, session, horizon)?;
        }
        Ok(())
    }
}

impl Run {
    /// A session that was opened for runs is erased with the last of them, so they stay while anything is open there.
    /// Where a routine keeps the session, something may always be open, so only the latest run and the askers stay.
    fn keeps_something_open(&self, rows: &dyn Rows) -> Result<bool> {
        let Session { id: session, place: Place::Own { .. }, .. } = self.session else { return Ok(false) };
        let later = (Bound::Excluded((session, self.id)), Bound::Included((session, RunId::MAX)));
        if self.session.is_kept_by_routine() && RUNS_BY_SESSION.first(rows, later, Order::Asc)?.is_some() {
            return questions::any_open_of(rows, self.id);
        }
        Ok(waits::any_pending_in(rows, session)? || questions::any_open_in(rows, &self.session)?)
    }
}

pub(crate) fn is_kept(rows: &dyn Rows, id: RunId) -> Result<bool> {
    Ok(RUNS.get(rows, &id)?.is_some())
}

/// Returns the first event after this cursor that started a kept run. A run is handed its event at each claim,
/// and even one that has ended can be retried.
pub(crate) fn needed_after(rows: &dyn Rows, cursor: Cursor) -> Result<Option<Cursor>> {
    Ok(RUNS_BY_EVENT.first(rows, (cursor.next(), RunId::MIN).., Order::Asc)?.map(|((event, _), ())| event))
}
