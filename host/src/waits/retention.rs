//! When an ended wait can go, and how much of the log the others need.

use super::lists::WAITS_BY_EVENT;
use super::session::WAITS_BY_RUN;
use super::{LAGGING, WAITS, Wait, reissue};
use crate::engine::Context;
use crate::error::Result;
use crate::events::Cursor;
use crate::ids::{Id, WaitId};
use crate::page::Order;
use crate::retention::Perishable;
use crate::runs;
use crate::store::{Rows, Table};
use crate::time::Time;

impl Perishable for Wait {
    type Key = WaitId;
    const TABLE: Table<WaitId, Self> = WAITS;
    const PER_STEP: usize = 128;

    fn is_live(&self) -> bool {
        self.ending.is_none()
    }

    fn perish(self, cx: &mut Context, horizon: Time) -> Result<()> {
        if self.ending.as_ref().is_none_or(|ending| ending.at >= horizon) {
            return Ok(());
        }
        if let Some((agent, run)) = self.terms.principal.agent().zip(self.terms.run()) {
            if runs::is_unfinished(cx.rows, agent, run)? {
                return Ok(());
            }
            WAITS_BY_RUN.delete(cx.rows, &(run, self.id));
        }
        if self.request.is_some() {
            reissue::forget_request(cx, self.id)?;
        }
        self.unlist(cx);
        WAITS.delete(cx.rows, &self.id);
        Ok(())
    }
}

/// A lagging wait has yet to read the log, and an ended one's result is there.
pub fn needed_after(rows: &dyn Rows, tail: Cursor) -> Result<Option<Cursor>> {
    let taken = WAITS_BY_EVENT.first(rows, (tail.next(), WaitId::MIN).., Order::Asc)?;
    let taken = taken.map(|((event, _), ())| event.previous());
    LAGGING.scan(rows, .., Order::Asc).try_fold(taken, |earliest, row| {
        let (_, lag) = row?;
        Ok(earliest.into_iter().chain([lag.clear_to]).min())
    })
}
