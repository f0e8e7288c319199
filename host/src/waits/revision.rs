//! Keeps a wait's result in step with an event whose words have been edited or deleted.

use super::lists::WAITS_BY_EVENT;
use super::{Ending, Mapped, Outcome, WAITS};
use crate::engine::Context;
use crate::error::Result;
use crate::events::OpenEvent;
use crate::filters::{Budget, HURRIED_STEPS};
use crate::json::Document;
use crate::page;

/// Applies the mapping of each wait that took the event to the event as it is now. No wait changes its status,
/// so a mapping that fails this time gives null.
pub fn map_again(cx: &mut Context, event: &OpenEvent) -> Result<()> {
    for id in page::all_under(&WAITS_BY_EVENT, cx.rows, event.id.cursor())? {
        let Some(mut wait) = WAITS.get(cx.rows, &id)? else { continue };
        let (Some(Ending { outcome: Outcome::Took(take), .. }), Some(mapping)) =
            (&mut wait.ending, &wait.terms.mapping)
        else {
            continue;
        };
        let mapped =
            mapping.apply(&wait.terms.branches[take.branch], event, &mut Budget::hurried(HURRIED_STEPS));
        take.result = match take.result {
            // The reason may quote the old words.
            Mapped::Failed(_) => Mapped::Failed("the event has been changed since".into()),
            _ => Mapped::Value(mapped.unwrap_or_else(|_| Document::of(&()))),
        };
        WAITS.put(cx.rows, &id, &wait);
    }
    Ok(())
}
