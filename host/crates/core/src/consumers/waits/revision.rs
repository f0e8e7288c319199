//! Keeps a wait's result in step with an event whose words have been edited or deleted.

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;

use super::lists::WAITS_BY_EVENT;
use super::{Ending, Mapped, Outcome, WAITS};
use crate::engine::{Context, Walk};

/// Drops what the mappings of the waits that took an event made of it. No wait changes its status.
pub(crate) fn drop_mapped(cx: &mut Context, walk: &mut Walk, event: Cursor) -> Result<()> {
    walk.under(cx, &WAITS_BY_EVENT, event, |cx, id| {
        let Some(mut wait) = WAITS.get(cx.rows, &id)? else { return Ok(()) };
        let last = match &mut wait.ending {
            Some(Ending { outcome: Outcome::Took(take), .. }) => Some(take),
            _ => None,
        };
        let takes = wait.earlier_takes.iter_mut().chain(last);
        let stale =
            takes.filter(|take| take.event.event_id().cursor() == event && take.result.may_hold_words());
        let stale = Vec::from_iter(stale);
        if !stale.is_empty() {
            stale.into_iter().for_each(|take| take.result.drop_words());
            WAITS.put(cx.rows, &id, &wait);
        }
        Ok(())
    })
}

impl Mapped {
    /// Whether it may have a copy of some of its event's payload.
    pub(super) fn may_hold_words(&self) -> bool {
        matches!(self, Self::Value(_) | Self::Failed(_))
    }

    pub(super) fn drop_words(&mut self) {
        match self {
            Self::Value(_) => *self = Self::OnReading,
            // The reason may quote the old words.
            Self::Failed(why) => *why = "the event has been changed since".into(),
            _ => {}
        }
    }
}
