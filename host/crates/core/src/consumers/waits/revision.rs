//! Keeps a wait's result in step with an event whose words have been edited or deleted.

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_store::page;

use super::lists::WAITS_BY_EVENT;
use super::{Ending, Mapped, Outcome, WAITS};
use crate::engine::Context;

/// Drops what the mappings of the waits that took an event made of it. No wait changes its status.
pub(crate) fn drop_mapped(cx: &mut Context, event: Cursor) -> Result<()> {
    for id in page::all_under(&WAITS_BY_EVENT, cx.rows, event)? {
        let Some(mut wait) = WAITS.get(cx.rows, &id)? else { continue };
        let Some(Ending { outcome: Outcome::Took(take), .. }) = &mut wait.ending else { continue };
        take.result = match take.result {
            Mapped::Value(_) => Mapped::OnReading,
            // The reason may quote the old words.
            Mapped::Failed(_) => Mapped::Failed("the event has been changed since".into()),
            _ => continue,
        };
        WAITS.put(cx.rows, &id, &wait);
    }
    Ok(())
}
