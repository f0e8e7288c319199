//! A transcript holds what the model of an unfinished run has said and what its tools answered. It is the run's
//! checkpoint.

mod answer;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{RunId, TraceId, WaitId};
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

pub use self::answer::{Answer, RawAnswer, ToolCall, ToolResult};
use super::reports::spent;
use super::{Reason, Run, Usage, trace};
use crate::access::{Caller, Change};
use crate::engine::Context;

const STEPS: Table<(RunId, u32), Step> = Table::new("model_steps");

/// One answer of the model's, as the transcript stores it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// The id orders the step among the thread's messages, and keys its calls so that none is made twice.
    pub id: TraceId,
    /// The model's answer, with the results that its calls have had so far.
    pub answer: Answer,
}

/// Returns a run's transcript, oldest step first.
pub fn read(rows: &dyn Rows, run: RunId) -> Result<Vec<Step>> {
    STEPS.scan(rows, (run, 0)..=(run, u32::MAX), Order::Asc).map(|row| Ok(row?.1)).collect()
}

impl Run {
    fn latest_step(&self, rows: &dyn Rows) -> Result<Step> {
        let latest = STEPS.get(rows, &(self.id, self.model_steps.saturating_sub(1)))?;
        latest.ok_or_else(|| Error::internal("a tool was called in no step"))
    }

    pub(super) fn drop_transcript(&mut self, cx: &mut Context) {
        (0..std::mem::take(&mut self.model_steps)).for_each(|step| STEPS.delete(cx.rows, &(self.id, step)));
    }
}

/// A report from the model runtime to the engine. The runtime holds a lease, as a worker does.
#[derive(Clone)]
pub enum Progress {
    /// The model answered, which begins a new step.
    Answered(Answer, Usage),
    /// The call at this index in the latest step has made a wait.
    Waiting(usize, WaitId),
    /// The call at this index in the latest step has its result.
    Called(usize, ToolResult),
    /// The runtime adds a note to the run's trace.
    Noted(Value),
    /// The runtime fails the run, with a reason and a message.
    GaveUp(Reason, String),
}

impl Change for Progress {
    type Output = ();
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let usage = if let Self::Answered(_, usage) = self { Some(usage) } else { None };
        let mut run = spent(caller, cx, usage)?;
        let step = match self {
            Self::Answered(answer, usage) => {
                run.model_steps += 1;
                run.save(cx);
                trace::note_for(cx, run.id, &answer.trace(run.model_steps, usage));
                Step { id: cx.new_id(), answer }
            }
            Self::Waiting(index, wait) => {
                let mut step = run.latest_step(cx.rows)?;
                step.answer.calls[index].wait = Some(wait);
                step
            }
            Self::Called(index, result) => {
                let mut step = run.latest_step(cx.rows)?;
                let call = &mut step.answer.calls[index];
                trace::note_for(cx, run.id, &result.trace(call));
                call.result = Some(result);
                step
            }
            Self::Noted(note) => {
                trace::note_for(cx, run.id, &note);
                return Ok(());
            }
            Self::GaveUp(reason, message) => return run.fail(cx, reason, message),
        };
        STEPS.put(cx.rows, &(run.id, run.model_steps - 1), &step);
        Ok(())
    }
}

// Those who may read a trace are not always those who may read what the run could, and a model repeats what
// it has read. So a trace has none of its words.
impl Answer {
    fn trace(&self, number: u32, usage: Usage) -> Value {
        let call = |call: &ToolCall| json!({ "id": call.id, "name": call.name });
        json!({
            "kind": "model_step",
            "step": number,
            "tool_calls": self.calls.iter().map(call).collect::<Vec<_>>(),
            "cut_short": self.is_cut_short,
            "usage": usage,
        })
    }
}

impl ToolResult {
    fn trace(&self, call: &ToolCall) -> Value {
        let code = self.is_error.then(|| self.content.root().to_value()["error"]["code"].take());
        json!({
            "kind": "tool_result", "id": call.id, "name": call.name, "is_error": self.is_error, "error": code,
        })
    }
}
