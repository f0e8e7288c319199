//! Carries an edit or a deletion to everything that holds a copy of the words: the event, the waits that took
//! it, the runs that it started, the sessions' threads, transcripts, and the run whose output it was.

use serde_json::json;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, RunId};
use wakeline_base::json;

use super::Writing;
use crate::engine::Context;
use crate::events::log;
use crate::places::mobs::publish::Content;
use crate::texts::SharedText;
use crate::work::runs;
use crate::work::sessions::messages;

impl Writing {
    /// Replaces the words in every copy, or erases them if `new` is `None`. Returns the agents whose queued runs
    /// were cancelled.
    pub(super) fn revise_copies(&self, cx: &mut Context, new: Option<&Content>) -> Result<Vec<AgentId>> {
        runs::transcript::erase_quotes(cx, self.event)?;
        revise(cx, self.event.cursor(), self.run, new)
    }
}

/// Replaces the text that came with an event, or erases it if `new` is `None`. `author_run` is the run that
/// wrote it. Returns the agents whose queued runs were cancelled.
pub(super) fn revise(
    cx: &mut Context,
    event: Cursor,
    author_run: Option<RunId>,
    new: Option<&Content>,
) -> Result<Vec<AgentId>> {
    let text = new.map(Content::text);
    let shared = text.as_deref().map(SharedText::from);
    // A run keeps its event in the log, so if the event has gone only messages can hold a copy.
    let Some(stored) = log::at(cx.rows, event)? else {
        return messages::revise(cx, event, shared.as_ref(), &[]).map(|()| Vec::new());
    };
    let fields = new.map_or_else(
        || json!({ "title": null, "body": "", "mentions": [], "deleted": true }),
        |it| json!(it),
    );
    let old = json::decode::<Content>(&log::amend(cx, stored, fields)?)?.text();

    author_run.map_or(Ok(()), |run| runs::revise_output(cx, run, &old, text.as_deref()))?;
    let (runs, agents): (Vec<_>, _) =
        runs::revise_cause(cx, event, &old.as_str().into(), shared.as_ref())?.into_iter().unzip();
    messages::revise(cx, event, shared.as_ref(), &runs).map(|()| agents)
}
