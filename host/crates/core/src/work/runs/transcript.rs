//! What the model of an unfinished run has said, and what its tools answered: the run's checkpoint.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{RunId, TraceId, WaitId};
use wakeline_base::json::Document;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

use super::reports::spent;
use super::{Reason, Run, Usage, trace};
use crate::access::{Caller, Change};
use crate::engine::Context;

const STEPS: Table<(RunId, u32), Step> = Table::new("model_steps");

/// One answer of the model's.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Signed reasoning, which Anthropic's API wants back as it was.
    pub thoughts: Vec<Document>,
    /// The model did not finish it, so none of it is used.
    pub is_cut_short: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// Says where it stands among the thread's messages, and keys its calls so that none is made twice.
    pub id: TraceId,
    pub answer: Answer,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may be no JSON.
    pub arguments: String,
    /// The wait that it made, whose end will be its result.
    pub wait: Option<WaitId>,
    pub result: Option<ToolResult>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ToolResult {
    pub content: Document,
    pub is_error: bool,
    /// It may hold what others wrote.
    pub is_from_outside: bool,
}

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

/// What the runtime tells the engine. It holds a lease, as a worker does.
#[derive(Clone)]
pub enum Progress {
    Answered(Answer, Usage),
    /// This and the next are for a call of the latest step, by its place there.
    Waiting(usize, WaitId),
    Called(usize, ToolResult),
    Noted(Value),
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
            Self::Waiting(place, wait) => {
                let mut step = run.latest_step(cx.rows)?;
                step.answer.calls[place].wait = Some(wait);
                step
            }
            Self::Called(place, result) => {
                let mut step = run.latest_step(cx.rows)?;
                let call = &mut step.answer.calls[place];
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
