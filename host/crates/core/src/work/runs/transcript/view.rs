//! A transcript as the API shows it.

use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{Id, PrincipalId, RunId, WaitId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::Rows;
use wakeline_store::page::{Page, Paging, Position};

use super::{PROMPTS, Prompt, PromptMessage, STEPS, SUMMARIES, StepKey, Summary, ToolCall, Transcript};
use crate::access::Caller;
use crate::engine::Snapshot;
use crate::work::runs::view::RunError;
use crate::work::runs::{self, Run, Stage, Usage};

/// One request to a run's model, with its answer and the results of the tools that it called.
#[derive(Serialize, ToSchema)]
#[schema(as = TranscriptStep)]
pub struct StepView {
    /// Counts from 1, and goes on counting after a retry.
    step: u32,
    /// 0 at first, and one more each time that the run is retried, which starts a new conversation.
    retry: u32,
    status: StepStatus,
    /// The name that the endpoint was given.
    model: String,
    prompt: Option<StepPrompt>,
    /// What the model wrote, apart from its calls.
    text: Option<String>,
    tool_calls: Vec<StepToolCall>,
    /// Its `prompt`, `text` and `tool_calls` are gone, since they may have held an edited or deleted post.
    erased: bool,
    /// Why the run failed, if this was its last step.
    error: Option<RunError>,
    usage: Usage,
    /// In millionths, at the agent's prices of the time.
    cost_micros: i64,
    started_at: Time,
    answered_at: Option<Time>,
    /// How long the answer took, with any pauses between tries.
    duration_millis: Option<u64>,
}

/// What came of a request to a model.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum StepStatus {
    /// The model is being asked.
    Pending,
    /// The model finished its answer.
    Answered,
    /// The model did not finish its answer, so none of its calls was made.
    CutShort,
    /// The endpoint refused the request, or the run was stopped before an answer came.
    Unanswered,
}

/// What a step's prompt adds to the steps before it, which the model is sent too.
#[derive(Serialize, ToSchema)]
struct StepPrompt {
    /// Null if the step before had the same.
    system: Option<String>,
    /// The names of the tools that were offered. Null if the step before had the same.
    tools: Option<Vec<String>>,
    /// At a first step, the thread and what started the run. Later, any message that has come since.
    messages: Vec<PromptMessage>,
    /// How many earlier steps were left out for lack of room, or retold in `messages`.
    omitted_steps: usize,
}

/// A model's call of one tool.
#[derive(Serialize, ToSchema)]
struct StepToolCall {
    id: String,
    name: String,
    /// The JSON that the model wrote, or its text if that is not JSON.
    #[schema(value_type = serde_json::Value)]
    arguments: Document,
    /// The wait that the call made.
    wait_id: Option<WaitId>,
    /// What the tool answered. Null until it has, and if the call was never made.
    #[schema(value_type = Option<serde_json::Value>)]
    result: Option<Document>,
    is_error: bool,
    ended_at: Option<Time>,
}

/// Lists a run's steps, for a caller who may read all that the run could.
pub fn page(at: &Snapshot, caller: &Caller, id: RunId, paging: Paging<Position>) -> Result<Page<StepView>> {
    let (rows, directory) = (&*at.rows, &at.directory);
    let (run, transcript) = (runs::visible(rows, directory, caller, id)?, Transcript::of(rows, id)?);
    let Some(scope) = &transcript.scope else { return paging.take(std::iter::empty()) };
    if !scope.is_open_to(caller, PrincipalId::Agent(run.session.agent), Some(&run.session), directory) {
        return Err(Error::forbidden(
            "only someone who may read all that a run could may read its transcript: its agent's owner, while \
             they keep that access, and administrators, unless it could read other people's direct messages",
        ));
    }
    let key = |Position(index)| (id, u32::try_from(index).unwrap_or(u32::MAX));
    let (start, end) = paging.remaining(Position(0), Position(usize::MAX));
    let steps = SUMMARIES.scan(rows, (start.map(key), end.map(key)), paging.order).map(|row| {
        let (key @ (_, index), mut summary) = row?;
        summary.is_erased |= transcript.erase_from.is_some_and(|first| first <= index);
        Ok((Position(index as usize), summary.view(rows, &run, key)?))
    });
    paging.take_sized(steps, StepView::bytes)
}

impl Summary {
    fn view(self, rows: &dyn Rows, run: &Run, key: StepKey) -> Result<StepView> {
        let (prompt, step) =
            if self.is_erased { (None, None) } else { (PROMPTS.get(rows, &key)?, STEPS.get(rows, &key)?) };
        let system = self.system.as_ref().map(|system| system.read(rows)).transpose()?;
        let (text, calls) = step.map(|step| (step.answer.text, step.answer.calls)).unzip();
        let call = |(index, call)| StepToolCall::of(call, self.results_at.get(&index).copied());
        let started_at = self.id.created_at();
        Ok(StepView {
            step: key.1 + 1,
            retry: self.retry,
            status: match self.answered_at {
                Some(_) if self.is_cut_short => StepStatus::CutShort,
                Some(_) => StepStatus::Answered,
                None if key == run.latest_step_key() && matches!(run.stage, Stage::Leased(_)) => {
                    StepStatus::Pending
                }
                None => StepStatus::Unanswered,
            },
            prompt: prompt.map(|Prompt { tools, messages, omitted_steps }| StepPrompt {
                system,
                tools,
                messages,
                omitted_steps,
            }),
            text,
            tool_calls: calls.into_iter().flatten().enumerate().map(call).collect(),
            erased: self.is_erased,
            usage: self.usage,
            cost_micros: self.cost,
            started_at,
            answered_at: self.answered_at,
            duration_millis: self.answered_at.map(|at| at.millis().saturating_sub(started_at.millis())),
            model: self.model,
            error: self.error,
        })
    }
}

impl StepToolCall {
    fn of(ToolCall { id, name, arguments, wait, result, .. }: ToolCall, ended_at: Option<Time>) -> Self {
        Self {
            id,
            name,
            arguments: Document::parse(arguments.as_bytes()).unwrap_or_else(|_| Document::of(&arguments)),
            wait_id: wait,
            is_error: result.as_ref().is_some_and(|result| result.is_error),
            result: result.map(|result| result.content),
            ended_at,
        }
    }
}

impl StepView {
    fn bytes(&self) -> usize {
        let of_prompt = |prompt: &StepPrompt| {
            let messages = prompt.messages.iter().map(|message| &message.text);
            messages
                .chain(&prompt.system)
                .chain(prompt.tools.iter().flatten())
                .map(String::len)
                .sum::<usize>()
        };
        let of_call = |call: &StepToolCall| {
            let documents = call.result.iter().chain([&call.arguments]);
            call.id.len() + call.name.len() + documents.map(|it| it.text().len()).sum::<usize>()
        };
        self.prompt.as_ref().map_or(0, of_prompt)
            + self.text.as_ref().map_or(0, String::len)
            + self.tool_calls.iter().map(of_call).sum::<usize>()
    }
}
