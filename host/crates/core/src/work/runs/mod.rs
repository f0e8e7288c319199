//! Runs are an agent's units of work, and the ledger keeps a record of each.
//!
//! A run waits until it is first in its lanes and then for a worker, who holds it on a lease until it parks or
//! ends.

mod admission;
mod burst;
mod chain;
mod control;
mod events;
mod in_chats;
mod job;
mod lease;
mod lifecycle;
mod lists;
mod queue;
mod repeats;
mod reports;
mod retention;
mod retries;
mod revision;
mod supersede;
#[cfg(test)]
mod tests;
mod timeline;
mod token;
pub mod trace;
pub mod transcript;
mod unclaimed;
mod venue;
mod view;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{EntryId, EventId, Id, IntegrationId, RoutineId, RunId, WaitId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

pub use self::admission::RunLimit;
pub(crate) use self::admission::release_held;
pub use self::burst::Debounce;
pub(crate) use self::burst::{BurstEvent, join_burst};
pub(crate) use self::chain::{chain_at_work, join_chain, settle_chain};
pub use self::control::{CancelRun, RetryRun, Trigger, TriggerAgent};
pub use self::events::{RunEvent, events_page};
pub(crate) use self::in_chats::{hold_for_reading, release_from_reading, reword_unclaimed};
pub use self::job::Job;
pub use self::lease::{Claim, ClaimForModels, Heartbeat, NOTHING_QUEUED};
pub(crate) use self::lease::{holder, reach_lease_end};
pub(crate) use self::lifecycle::{
    NewRun, go_stale, interrupted_in, outcome_runs_of, reach_due_time, recall_workers, stop_lost, wake,
    withdraw,
};
pub use self::lists::{Listing, first_in_session, latest, oldest_unfinished, page};
pub(crate) use self::lists::{latest_of_routine, unlist_lost, was_started_by};
pub(crate) use self::queue::{Lane, Queue, QueueChanges, RunScope, is_unfinished};
pub(crate) use self::repeats::occur;
pub use self::reports::{Complete, Fail, Park, Release};
pub(crate) use self::retention::{is_kept, needed_after};
pub(crate) use self::revision::{require_revisable, revise_cause, revise_output};
pub(crate) use self::supersede::{cancel_superseded, superseder};
pub use self::timeline::{Timeline, timeline};
pub use self::token::LeaseId;
pub(crate) use self::unclaimed::skip_unclaimed;
pub(crate) use self::venue::{Outlet, Venue};
pub use self::view::RunView;
use crate::access::grants::Mode;
use crate::access::{Caller, Directory};
use crate::texts::SharedText;
use crate::work::chains::Chain;
use crate::work::sessions::{Session, Thread};

const RUNS: Table<RunId, Run> = Table::new("runs");
/// A checkpoint is kept until the run parks again or ends, so that a worker who dies on resuming loses nothing.
const CHECKPOINTS: Table<RunId, Checkpoint> = Table::new("checkpoints");

/// The stored record of one unit of an agent's work, from its admission to its end.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    /// The id by which the API names the run.
    pub id: RunId,
    /// A copy of the run's session, so that the ledger knows who may see the run after the session has gone.
    pub session: Session,
    source: Source,
    mode: Mode,
    prompt: Option<SharedText>,
    #[serde(rename = "turn")]
    routine_lane: Option<RoutineLane>,
    cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    burst: Option<burst::Burst>,
    /// When its burst closes, or the pause before its retry ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) due_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) superseded_by: Option<RunId>,
    /// How many of its routine's `retries` it has used.
    #[serde(default, skip_serializing_if = "is_zero")]
    retries: u32,
    /// The post or the comment that started it has been deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_cause_deleted: bool,
    venue: Venue,
    /// This is `None` if the run began a chain of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chain: Option<Chain>,
    /// How many later runs were refused in the same way, and have no record but this.
    #[serde(default, skip_serializing_if = "is_zero")]
    repeats: u32,
    /// Where its waits start.
    cursor: Cursor,
    stage: Stage,
    attempts: u32,
    /// How many leases it has had, which numbers them.
    leases: u32,
    /// How long the run was held under the leases that have ended.
    active_time: Duration,
    usage: Usage,
    /// What it has cost in millionths, once it has spent anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cost: Option<i64>,
    /// How many steps its transcript has.
    #[serde(default, skip_serializing_if = "is_zero")]
    model_steps: u32,
    /// The run's entry in the ledger of its agent's owner.
    charge: Option<EntryId>,
    output: Option<Document>,
    failure: Option<String>,
    /// The history is never empty, and its last step is the run's current state.
    history: Vec<Step>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// The routine that started a run, and the lane in which that routine's runs go one at a time.
#[derive(Clone, Serialize, Deserialize)]
pub struct RoutineLane {
    pub(crate) routine: RoutineId,
    /// The value of the routine's `concurrency_key`, if it has one.
    pub(crate) key: Option<String>,
    pub(crate) lane: Lane,
}

/// The event that started a run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cause {
    pub(crate) event: EventId,
    /// The integration that the event came from, if seeing the event needed a grant on it.
    pub(crate) integration: Option<IntegrationId>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// The run waits to be first in its lanes, or for a worker.
    Waiting,
    Leased(lease::Lease),
    Parked(WaitId),
    Ended,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    wait: WaitId,
    state: Option<Document>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[schema(as = RunStep)]
struct Step {
    at: Time,
    state: State,
    reason: Option<Reason>,
    /// What it parked on, or was woken by.
    wait_id: Option<WaitId>,
}

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = RunState)]
pub enum State {
    // The numbers are keys in the store.
    /// The run is waiting for earlier runs, or for a worker.
    Queued = 0,
    /// A worker has started the run, which may now be parked.
    Running = 1,
    /// The worker completed the run.
    Succeeded = 2,
    /// The run ended with an error, and can be retried.
    Failed = 3,
    /// The run was stopped before it finished.
    Cancelled = 4,
    /// The run was refused when it was created, for example by a limit, after which it can be retried.
    Suppressed = 5,
    /// The run was dropped without being carried out, and can be retried.
    Skipped = 6,
}

wakeline_base::text::any_case!(State);

/// What started a run.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RunSource)]
pub enum Source {
    /// A routine fired.
    Routine,
    /// A schedule came due.
    Schedule,
    /// The agent's owner asked for the run.
    Manual,
    /// A post in a mob matched one of the agent's rules.
    Post,
    /// A comment in a mob matched one of the agent's rules.
    Comment,
    /// A webhook's post in a mob matched one of the agent's rules.
    Webhook,
    /// Someone sent the agent a direct message.
    DirectMessage,
    /// A message arrived in a chat that the agent is bound to.
    Chat,
    /// A person wrote to one of the agent's sessions.
    Message,
    /// A question ended, and no wait took its outcome.
    Interaction,
}

/// Why a run is in its state. More may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RunReason)]
pub enum Reason {
    /// The run is collecting a burst of events.
    Collecting,
    /// The worker failed, and the run will be offered again after a pause.
    Retrying,
    /// A newer event with the same key has come.
    Superseded,
    /// The worker put the run aside until a wait ends.
    Parked,
    /// The wait that the run was parked on has ended.
    Woken,
    /// A worker has claimed the run again after it was parked.
    Resumed,
    /// The worker did not renew its lease in time.
    LeaseExpired,
    /// The worker handed the run back unfinished.
    Released,
    /// Someone asked for the run to be tried again.
    Retried,
    /// The worker reported a failure.
    WorkerFailed,
    /// The request to the agent's model failed.
    ModelFailed,
    /// The model used up the agent's `max_steps`.
    StepLimit,
    /// The run did not fit in the model's context.
    ContextExceeded,
    /// The run used up its agent's `active_time_limit`.
    ActiveTimeExceeded,
    /// The routine's trigger could not be evaluated on the event.
    TriggerConditionError,
    /// The routine's `payload_mapping` failed on the event.
    MappingError,
    /// Someone cancelled the run.
    Requested,
    /// The run was no longer needed, and no worker had claimed it.
    Withdrawn,
    /// The run's agent was deleted.
    AgentDeleted,
    /// The run's routine was deleted.
    RoutineDeleted,
    /// The run's session was deleted.
    SessionDeleted,
    /// The run's agent has a new owner, who may not see the run.
    HandedOver,
    /// The post or comment that started the run was edited while the run was queued.
    PostEdited,
    /// The post or comment that started the run was deleted.
    PostDeleted,
    /// No worker claimed the run for a week.
    Unclaimed,
    /// The run waited too long behind other runs.
    Stale,
    /// The schedule fired while its last run was unfinished.
    Overlap,
    /// The agent lost the grant that let it see the run's event.
    GrantRevoked,
    /// The agent may not read the channel or use the chat.
    NoAccess,
    /// The agent does not take messages from that sender.
    SenderNotAllowed,
    /// The agent's `run_limits` or `max_concurrent` left no room.
    RunLimit,
    /// The balance of the agent's owner is spent.
    NoBalance,
    /// The loop guard stopped a chain of runs that agents had started.
    AgentLoop,
}

/// The tokens that a run has spent.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// The tokens that were sent to the model, including those that were read from its cache or written to it.
    pub input_tokens: u64,
    /// The part of `input_tokens` that was read from the provider's prompt cache.
    pub cached_input_tokens: u64,
    /// The part of `input_tokens` that was written to the provider's prompt cache.
    pub cache_write_tokens: u64,
    /// The tokens that the model generated.
    pub output_tokens: u64,
}

impl Usage {
    /// Returns the input tokens that had nothing to do with the cache, or `None` if the parts exceed the whole.
    pub(crate) fn uncached_input_tokens(self) -> Option<u64> {
        self.input_tokens.checked_sub(self.cached_input_tokens)?.checked_sub(self.cache_write_tokens)
    }

    /// Returns the sum of both, count by count.
    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_add(other.cached_input_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
        }
    }
}

impl Run {
    fn last_step(&self) -> &Step {
        self.history.last().expect("a run is made with its first step")
    }

    /// Returns the run's current state, which is that of its last step.
    pub(crate) fn state(&self) -> State {
        self.last_step().state
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.last_step().reason
    }

    /// Returns the error message of a run that has failed.
    pub(crate) fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    fn routine(&self) -> Option<RoutineId> {
        self.routine_lane.as_ref().map(|it| it.routine)
    }

    /// Whether a routine started the run from a private chat. Such a run can do little, and only its reply
    /// reveals it.
    fn is_confined(&self) -> bool {
        self.routine_lane.is_some() && self.session.is_secret()
    }

    /// Returns what the run has cost, which is not known if it spent tokens before format 2.
    fn cost(&self) -> Option<i64> {
        self.cost.or((self.usage == Usage::default()).then_some(0))
    }

    fn thread(&self) -> Thread {
        Thread::of(self.session.id, self.venue.thread.as_deref())
    }

    fn is_visible_to(&self, caller: &Caller, directory: &Directory) -> bool {
        !self.is_confined() && self.session.is_visible_to(caller, directory)
    }

    fn bytes(&self) -> usize {
        self.prompt.as_ref().map_or(0, SharedText::len) + self.output.as_ref().map_or(0, |it| it.text().len())
    }
}

fn get(rows: &dyn Rows, id: RunId) -> Result<Run> {
    RUNS.get(rows, &id)?.ok_or_else(|| id.not_found())
}

/// Returns whether a run stands for a burst of events.
pub fn is_burst(rows: &dyn Rows, id: RunId) -> Result<bool> {
    Ok(get(rows, id)?.burst.is_some())
}

pub(crate) fn was_cancelled(rows: &dyn Rows, id: RunId) -> Result<bool> {
    Ok(RUNS.get(rows, &id)?.is_some_and(|run| run.state() == State::Cancelled))
}

/// Returns a run, or "not found" if the caller may not see it.
pub fn visible(rows: &dyn Rows, directory: &Directory, caller: &Caller, id: RunId) -> Result<Run> {
    let run = get(rows, id)?;
    if run.is_visible_to(caller, directory) { Ok(run) } else { Err(id.not_found()) }
}
