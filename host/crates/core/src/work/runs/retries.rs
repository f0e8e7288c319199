//! Tries a routine's run again after its worker has failed.
//!
//! The run keeps its turn through the pause, so its key's order holds. It goes on as it would after a lost lease.

use serde_json::json;
use wakeline_base::error::Result;
use wakeline_base::limits;

use super::queue::{self, Hold};
use super::{Reason, Run, trace};
use crate::consumers::routines;
use crate::engine::Context;
use crate::work::outbox::with_jitter;

impl Run {
    /// Fails a run that a worker holds, unless its routine allows it another try.
    pub(super) fn fail_or_retry(&mut self, cx: &mut Context, reason: Reason, message: String) -> Result<()> {
        let allowed = self.routine().map_or(Ok(0), |routine| routines::retries_of(cx.rows, routine))?;
        if self.retries >= allowed.into() {
            return self.fail(cx, reason, message);
        }
        trace::note_for(cx, self.id, &json!({ "kind": "retry", "reason": reason, "message": message }));
        let pause = with_jitter(limits::FIRST_RETRY_PAUSE * (1 << self.retries), self.id);
        self.retries += 1;
        self.give_up_lease(cx);
        self.active_time = Default::default();
        self.set_due(cx, Some(cx.now + pause));
        queue::set_hold(cx, self, Some(Hold::Retry))?;
        self.requeue(cx, Reason::Retrying)
    }
}
