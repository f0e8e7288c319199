//! A run as the ledger shows it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, EventId, Id, MobId, RoutineId, RunId, SessionId, WaitId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::Rows;

use super::{Reason, Run, Source, Stage, State, Step, Usage};
use crate::access::grants::Mode;
use crate::engine::Engine;

/// One unit of an agent's work, with its state and its history.
#[derive(Serialize, ToSchema)]
#[schema(as = Run)]
pub struct RunView {
    /// The id by which other requests name the run.
    pub id: RunId,
    state: State,
    reason: Option<Reason>,
    /// More than 1 if it stands for several runs in a row that were skipped or suppressed for one reason.
    count: u32,
    source: Source,
    agent_id: AgentId,
    session_id: SessionId,
    routine_id: Option<RoutineId>,
    /// What the routine's `concurrency_key` came to.
    concurrency_key: Option<String>,
    mob_id: Option<MobId>,
    /// In a shared chat, its thread there.
    thread_id: Option<String>,
    /// The event that started it. Of a burst, that is the last.
    event_id: Option<EventId>,
    /// How many events its burst has, if its routine has `debounce`.
    pub burst_size: Option<u32>,
    /// While it is `collecting` or `retrying`, the time until which it does so.
    due_at: Option<Time>,
    /// The run of the newer event for which it was cancelled.
    superseded_by: Option<RunId>,
    /// How many of its routine's `retries` it has used.
    retries: u32,
    mode: Mode,
    /// What the run was asked to do, if it was given a prompt.
    pub prompt: Option<String>,
    /// Where its waits start, unless they say otherwise.
    cursor: Cursor,
    parked_on: Option<WaitId>,
    attempts: u32,
    lease_expires_at: Option<Time>,
    /// How long workers have held it, not counting one who holds it now.
    active_millis: u64,
    #[schema(value_type = Option<serde_json::Value>)]
    output: Option<Document>,
    error: Option<RunError>,
    usage: Usage,
    /// What its tokens cost in millionths, at its agent's prices of the time. Null if that was not recorded.
    cost_micros: Option<i64>,
    created_at: Time,
    ended_at: Option<Time>,
    /// Its changes of state, oldest first.
    history: Vec<Step>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RunError {
    code: Reason,
    message: String,
}

impl Run {
    pub(crate) fn parked_on(&self) -> Option<WaitId> {
        if let Stage::Parked(wait) = self.stage { Some(wait) } else { None }
    }

    pub(super) fn error(&self) -> Option<RunError> {
        Some(RunError { code: self.last_step().reason?, message: self.failure.clone()? })
    }

    /// Converts the run for the API, and reads its prompt from the store.
    pub fn view(self, rows: &dyn Rows) -> Result<RunView> {
        let prompt = self.prompt.as_ref().map(|prompt| prompt.read(rows)).transpose()?;
        Ok(self.view_with(prompt))
    }

    /// Converts a run that a command has returned, as [`Self::view`] does. It reads the store only if the
    /// prompt is not in memory.
    pub async fn into_view(self, engine: &Engine) -> Result<RunView> {
        match self.prompt.as_ref().map(|prompt| prompt.at_hand().map(String::from)) {
            Some(None) => engine.read(move |at| self.view(&*at.rows)).await,
            prompt => Ok(self.view_with(prompt.flatten())),
        }
    }

    fn view_with(self, prompt: Option<String>) -> RunView {
        let Step { at, state, reason, .. } = *self.last_step();
        RunView {
            id: self.id,
            state,
            reason,
            count: self.repeats.saturating_add(1),
            source: self.source,
            agent_id: self.session.agent,
            session_id: self.session.id,
            routine_id: self.routine(),
            event_id: self.cause.map(|cause| cause.event),
            burst_size: self.burst.as_ref().map(|burst| burst.events),
            due_at: self.due_at,
            superseded_by: self.superseded_by,
            retries: self.retries,
            mode: self.mode,
            cursor: self.cursor,
            parked_on: self.parked_on(),
            attempts: self.attempts,
            lease_expires_at: if let Stage::Leased(lease) = self.stage {
                Some(lease.ends_at())
            } else {
                None
            },
            active_millis: self.active_time.as_millis().try_into().unwrap_or(u64::MAX),
            error: self.error(),
            usage: self.usage,
            cost_micros: self.cost(),
            created_at: self.id.created_at(),
            ended_at: matches!(self.stage, Stage::Ended).then_some(at),
            concurrency_key: self.routine_lane.and_then(|it| it.key),
            mob_id: self.venue.mob,
            thread_id: self.venue.thread,
            prompt,
            output: self.output,
            history: self.history,
        }
    }
}
