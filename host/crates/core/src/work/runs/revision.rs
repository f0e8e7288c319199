//! What becomes of runs when a post or a comment that they hold is edited or deleted.

use std::ops::Bound::{Excluded, Included};

use serde_json::json;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{AgentId, RunId};
use wakeline_base::json::Document;
use wakeline_base::order::Order;
use wakeline_base::{limits, text};
use wakeline_store::page;

use super::lists::RUNS_BY_EVENT;
use super::{RUNS, Reason, State, transcript};
use crate::engine::Context;
use crate::events::log::{self};
use crate::events::{Origin, Selection};
use crate::texts::SharedText;

/// Refuses one more edit of words that have started too many runs. Each edit may start more, and the next
/// must visit them all.
pub(crate) fn require_revisable(cx: &Context, event: Cursor) -> Result<()> {
    let most = limits::RUNS_PER_EDITED_POST;
    if page::all_under(&RUNS_BY_EVENT, cx.rows, event)?.len() <= most {
        return Ok(());
    }
    let message = format!("it has started over {most} runs, so it can be deleted but not edited");
    Err(Error::new(Kind::OverQuota, "too_many_edits", message))
}

/// Replaces the old text in the runs that an event started, and cancels and returns those that are queued.
/// `new` is `None` for a deletion.
pub(crate) fn revise_cause(
    cx: &mut Context,
    event: Cursor,
    old: &SharedText,
    new: Option<&SharedText>,
) -> Result<Vec<(RunId, AgentId)>> {
    let mut cancelled = Vec::new();
    for id in page::all_under(&RUNS_BY_EVENT, cx.rows, event)? {
        let mut run = super::get(cx.rows, id)?;
        if let Some(prompt) = run.prompt.take_if(|prompt| prompt.is_same_as(old)) {
            prompt.release(cx, id)?;
            run.prompt = new.cloned();
            new.map_or(Ok(()), |new| new.hold(cx, id))?;
        }
        // A run that a clean-up has yet to reach ends as that would end it, whichever of the two comes first.
        let earlier_ending = run.reason_to_stop(cx)?;
        run.is_cause_deleted = new.is_none();
        if run.state() == State::Queued {
            let reason = if new.is_some() { Reason::PostEdited } else { Reason::PostDeleted };
            run.stop(cx, earlier_ending.unwrap_or((State::Cancelled, reason)))?;
            super::recall_workers(cx, run.session.agent);
            cancelled.push((id, run.session.agent));
        } else {
            run.save(cx);
        }
    }
    Ok(cancelled)
}

/// Replaces a run's output, in its record and in its event, and erases it from transcripts, if that is what was posted as these words.
pub(crate) fn revise_output(cx: &mut Context, id: RunId, old: &str, new: Option<&str>) -> Result<()> {
    let was_posted = |output: &Document| text::cut_to_passage(output.plain_text()) == old;
    let Some(mut run) = RUNS.get(cx.rows, &id)?.filter(|run| run.output.as_ref().is_some_and(was_posted))
    else {
        return Ok(());
    };
    run.output = new.map(|text| Document::of(&text));
    run.save(cx);
    transcript::erase_quotes(cx, id)?;

    let its_own = Selection { source_id: Some(id.to_string()), ..Selection::named("run.succeeded".parse()?) };
    let events = its_own.candidates(cx.rows, (Excluded(run.cursor), Included(cx.head)), Order::Asc);
    for event in events.collect::<Result<Vec<_>>>()? {
        if its_own.holds(&event.facts) && matches!(event.facts.origin, Origin::Run(_)) {
            log::amend(cx, event, json!({ "output": new }))?;
        }
    }
    Ok(())
}
