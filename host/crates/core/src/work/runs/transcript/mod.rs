//! A transcript records each step of a model's run: what it was sent, what it said and what its tools answered.
//!
//! The steps since the run was last retried are also its checkpoint. A step stores only the part of its prompt
//! that is new, so a transcript grows as the conversation does.

mod answer;
mod erasure;
mod progress;
mod request;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{RunId, TraceId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

pub use self::answer::{Answer, RawAnswer, ToolCall, ToolResult};
pub use self::erasure::Quotes;
pub(crate) use self::erasure::{
    delete, delete_in_session, delete_steps, erase_quotes, erase_quoting, erase_steps, forget_revision,
};
pub use self::progress::Progress;
pub use self::request::{Prompt, PromptMessage, PromptRole, Request};
pub use self::view::{StepView, page};
use super::view::RunError;
use super::{Run, Usage};
use crate::access::ReadScope;
use crate::engine::Context;
use crate::texts::SharedText;
use crate::wiring::Cascade;

/// A step's run, and its place among all the steps of that run.
type StepKey = (RunId, u32);

const TRANSCRIPTS: Table<RunId, Transcript> = Table::new("transcripts");
/// A step is three rows, so that its large parts can be erased without being read.
const SUMMARIES: Table<StepKey, Summary> = Table::new("model_step_summaries");
const PROMPTS: Table<StepKey, Prompt> = Table::new("model_prompts");
const STEPS: Table<StepKey, Step> = Table::new("model_steps");

/// What holds for a run's transcript as a whole.
#[derive(Default, Serialize, Deserialize)]
struct Transcript {
    /// What the run could read, at any of its steps.
    scope: Option<ReadScope>,
    /// The steps before this one are from before the run last ended.
    first_step: u32,
    /// How many times the run has ended since its first step.
    endings: u32,
    /// The digests of the system prompt and of the tools' names that the latest step was sent.
    last_system: Option<u128>,
    last_tools: Option<u128>,
    /// The steps from this one on are hidden, and will be erased once the run no longer needs them.
    erase_from: Option<u32>,
}

/// The small part of a step, which holds nothing that the run has read or written.
#[derive(Serialize, Deserialize)]
struct Summary {
    /// The id records when the request began.
    id: TraceId,
    retry: u32,
    model: String,
    /// This is `None` if the step before had the same one.
    system: Option<SharedText>,
    answered_at: Option<Time>,
    is_cut_short: bool,
    usage: Usage,
    cost: i64,
    /// When each call had its result, by the call's index.
    results_at: BTreeMap<usize, Time>,
    /// Why the run failed, if this was its last step.
    error: Option<RunError>,
    is_erased: bool,
}

/// One answer of the model's, as the transcript stores it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// The id orders the step among the thread's messages, and keys its calls so that none is made twice.
    pub id: TraceId,
    /// The model's answer, with the results that its calls have had so far.
    pub answer: Answer,
}

impl Transcript {
    fn of(rows: &dyn Rows, run: RunId) -> Result<Self> {
        Ok(TRANSCRIPTS.get(rows, &run)?.unwrap_or_default())
    }
}

/// Returns the answers from which a run goes on, oldest first.
pub fn read(rows: &dyn Rows, run: RunId) -> Result<Vec<Step>> {
    let first = Transcript::of(rows, run)?.first_step;
    STEPS.scan(rows, (run, first)..=(run, u32::MAX), Order::Asc).map(|row| Ok(row?.1)).collect()
}

/// Returns what a model's run has been able to read so far.
pub(crate) fn read_scope(rows: &dyn Rows, run: RunId) -> Result<Option<ReadScope>> {
    Ok(Transcript::of(rows, run)?.scope)
}

impl Run {
    fn latest_step_key(&self) -> StepKey {
        (self.id, self.model_steps.saturating_sub(1))
    }

    /// Changes the summary of the latest step. A step from before format 2 has none.
    fn summarize(&self, cx: &mut Context, change: impl FnOnce(&mut Summary)) -> Result<()> {
        if let Some(mut summary) = SUMMARIES.get(cx.rows, &self.latest_step_key())? {
            change(&mut summary);
            SUMMARIES.put(cx.rows, &self.latest_step_key(), &summary);
        }
        Ok(())
    }

    /// Closes the transcript of a run that has just ended, so that a retry starts a new conversation.
    pub(super) fn close_transcript(&self, cx: &mut Context) -> Result<()> {
        if self.model_steps == 0 {
            return Ok(());
        }
        // Nobody may read what was said in a chat that is not public, so it is not kept.
        if self.session.is_secret() {
            return delete(cx, self.id);
        }
        let Transcript { scope, first_step, endings, erase_from, .. } = Transcript::of(cx.rows, self.id)?;
        if first_step < self.model_steps {
            self.summarize(cx, |summary| summary.error = self.error())?;
        }
        // Steps from before format 2 are not shown, and were not searched for quotes.
        let first_shown = SUMMARIES.first(cx.rows, (self.id, 0)..=(self.id, u32::MAX), Order::Asc)?;
        match first_shown.map_or(self.model_steps, |((_, step), _)| step) {
            0 => {}
            to => cx.cascade(Cascade::StepsErased { run: self.id, from: 0, to })?,
        }
        let mut closed =
            Transcript { scope, first_step: self.model_steps, endings: endings + 1, ..Transcript::default() };
        erase_from.map_or(Ok(()), |step| closed.erase(cx, self, step))?;
        TRANSCRIPTS.put(cx.rows, &self.id, &closed);
        Ok(())
    }
}
