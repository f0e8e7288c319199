//! The reports with which the model runtime adds to a transcript.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{ActionId, Id, WaitId};

use super::{
    Answer, PROMPTS, Quotes, Request, STEPS, SUMMARIES, Step, Summary, TRANSCRIPTS, ToolCall, ToolResult,
    Transcript,
};
use crate::access::{Caller, Change, ReadScope};
use crate::engine::Context;
use crate::work::runs::lease::held_by;
use crate::work::runs::{Reason, Run, Usage, trace};
use crate::work::sessions::Place;

/// A report from the model runtime to the engine. The runtime holds a lease, as a worker does.
#[derive(Clone)]
pub enum Progress {
    /// The runtime is about to ask the model, which begins a new step.
    Asking(Box<Request>),
    /// The model answered the latest step.
    Answered(Answer, Usage),
    /// The call at this index in the latest step has made a wait, which may be for the approval of its action.
    Waiting(usize, WaitId, Option<ActionId>),
    /// The call at this index in the latest step has its result, which quoted these before it was abridged.
    Called(usize, ToolResult, Quotes),
    /// The runtime adds a note to the run's trace.
    Noted(Value),
    /// The runtime fails the run, with a reason and a message.
    GaveUp(Reason, String),
    /// The model's endpoint has failed, which may pass, so the routine's `retries` apply.
    EndpointFailed(String),
}

impl Change for Progress {
    type Output = ();
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let (mut run, _) = held_by(caller, cx)?;
        match self {
            Self::Asking(request) => run.change_transcript(caller, cx, |run, cx, transcript| {
                run.begin_step(cx, transcript, *request)
            }),
            Self::Answered(answer, usage) => run.change_transcript(caller, cx, |run, cx, transcript| {
                run.record_answer(cx, transcript, answer, usage)
            }),
            Self::Waiting(index, wait, action) => {
                let mut step = run.latest_step(cx)?;
                let call = &mut step.answer.calls[index];
                (call.wait, call.held_action) = (Some(wait), action);
                STEPS.put(cx.rows, &run.latest_step_key(), &step);
                Ok(())
            }
            Self::Called(index, result, quotes) => {
                run.change_transcript(caller, cx, |run, cx, transcript| {
                    run.record_result(cx, transcript, index, result, quotes)
                })
            }
            Self::Noted(note) => {
                trace::note_for(cx, run.id, &note);
                Ok(())
            }
            Self::GaveUp(reason, message) => run.fail(cx, reason, message),
            Self::EndpointFailed(message) => run.fail_or_retry(cx, Reason::ModelFailed, message),
        }
    }
}

impl Run {
    fn latest_step(&self, cx: &Context) -> Result<Step> {
        let latest = STEPS.get(cx.rows, &self.latest_step_key())?;
        latest.ok_or_else(|| Error::internal("a tool was called in no step"))
    }

    /// Adds words to the transcript, in one commit with what the run can read as they come.
    fn change_transcript(
        &mut self,
        caller: &Caller,
        cx: &mut Context,
        change: impl FnOnce(&mut Self, &mut Context, &mut Transcript) -> Result<()>,
    ) -> Result<()> {
        let mut transcript = Transcript::of(cx.rows, self.id)?;
        let scope = cx.viewer(caller)?.read_scope(cx)?;
        transcript.scope = Some(scope.including(transcript.scope.take()));
        change(self, cx, &mut transcript)?;
        TRANSCRIPTS.put(cx.rows, &self.id, &transcript);
        Ok(())
    }

    fn begin_step(&mut self, cx: &mut Context, transcript: &mut Transcript, request: Request) -> Result<()> {
        let Request { model, system, system_digest, tools_digest, mut prompt, thread_events } = request;
        let is_new = |last: &mut Option<u128>, digest| last.replace(digest) != Some(digest);
        let system = is_new(&mut transcript.last_system, system_digest).then_some(system);
        if !is_new(&mut transcript.last_tools, tools_digest) {
            prompt.tools = None;
        }
        let summary = Summary {
            id: cx.new_id(),
            retry: transcript.endings,
            model,
            system,
            answered_at: None,
            is_cut_short: false,
            usage: Usage::default(),
            cost: 0,
            results_at: BTreeMap::new(),
            error: None,
            is_erased: false,
        };
        summary.system.iter().try_for_each(|system| system.hold(cx, summary.id))?;
        self.model_steps += 1;
        self.save(cx);
        SUMMARIES.put(cx.rows, &self.latest_step_key(), &summary);
        PROMPTS.put(cx.rows, &self.latest_step_key(), &prompt);

        if !matches!(self.session.place, Place::Channel(_)) {
            return Ok(());
        }
        let events = thread_events.into_iter().chain(self.cause.map(|cause| cause.event));
        transcript.note_quotes(cx, self, events.map(Id::bits).collect(), self.id.bits())
    }

    fn record_answer(
        &mut self,
        cx: &mut Context,
        transcript: &mut Transcript,
        answer: Answer,
        usage: Usage,
    ) -> Result<()> {
        let (cost, now) = (self.spend(cx, usage)?, cx.now);
        self.save(cx);
        trace::note_for(cx, self.id, &answer.trace(self.model_steps, usage));
        self.summarize(cx, |summary| {
            (summary.answered_at, summary.is_cut_short) = (Some(now), answer.is_cut_short);
            (summary.usage, summary.cost) = (usage, cost);
        })?;
        let step = Step { id: cx.new_id(), answer };
        STEPS.put(cx.rows, &self.latest_step_key(), &step);

        // The last answer is the run's output, which becomes a comment that can be deleted.
        if matches!(self.session.place, Place::Channel(_)) && step.answer.calls.is_empty() {
            transcript.note_quotes(cx, self, BTreeSet::from([self.id.bits()]), step.id.bits())?;
        }
        Ok(())
    }

    fn record_result(
        &self,
        cx: &mut Context,
        transcript: &mut Transcript,
        index: usize,
        result: ToolResult,
        Quotes(mut quoted): Quotes,
    ) -> Result<()> {
        let (mut step, now) = (self.latest_step(cx)?, cx.now);
        if transcript.scope.as_ref().is_some_and(ReadScope::has_channels) {
            // Many results name the run that asked for them, which has no output yet.
            quoted.remove(&self.id.bits());
            transcript.note_quotes(cx, self, quoted, step.id.bits())?;
        }
        let call = &mut step.answer.calls[index];
        trace::note_for(cx, self.id, &result.trace(call));
        call.result = Some(result);
        STEPS.put(cx.rows, &self.latest_step_key(), &step);
        self.summarize(cx, |summary| _ = summary.results_at.insert(index, now))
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
