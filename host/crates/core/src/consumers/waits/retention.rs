//! Decides when an ended wait can be removed, and which events the remaining waits need.

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, WaitId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::lists::WAITS_BY_EVENT;
use super::session::WAITS_BY_RUN;
use super::{WAITS, Wait, reissue};
use crate::engine::Context;
use crate::retention::{
    Expiring, {self},
};
use crate::work::runs;

impl Expiring for Wait {
    type Key = WaitId;
    const TABLE: Table<WaitId, Self> = WAITS;
    const PER_STEP: usize = 128;

    fn is_live(&self) -> bool {
        self.ending.is_none()
    }

    fn expire(self, cx: &mut Context, horizon: Time) -> Result<()> {
        if self.ending.as_ref().is_none_or(|ending| retention::is_recent(ending.at, horizon, cx.now)) {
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

impl Wait {
    /// Finds the first event after this cursor that is a kept wait's result.
    pub(crate) fn first_result_after(rows: &dyn Rows, cursor: Cursor) -> Result<Option<Cursor>> {
        Ok(WAITS_BY_EVENT
            .first(rows, (cursor.next(), WaitId::MIN).., Order::Asc)?
            .map(|((event, _), ())| event))
    }
}
