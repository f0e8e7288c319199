//! Runs: an agent's pieces of work, and the ledger that keeps them.
//!
//! A run waits for its turn and then for a worker, who holds it on a lease until it parks or ends.

mod admission;
mod chain;
mod control;
mod job;
mod lease;
mod lifecycle;
mod lists;
mod queue;
mod repeats;
mod reports;
mod retention;
mod revision;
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
pub(crate) use self::chain::{chain_at_work, join_chain, settle_chain};
pub use self::control::{CancelRun, RetryRun, Trigger, TriggerAgent};
pub use self::job::Job;
pub use self::lease::{Claim, ClaimForModels, Heartbeat, NOTHING_QUEUED};
pub(crate) use self::lease::{holder, reach_lease_end};
pub(crate) use self::lifecycle::{NewRun, go_stale, interrupted_in, stop_lost, wake, withdraw};
pub use self::lists::{Listing, latest, oldest_unfinished, page};
pub(crate) use self::lists::{latest_of_routine, was_started_by};
pub(crate) use self::queue::{Lane, Queue, QueueChanges, RunScope, is_unfinished};
pub(crate) use self::repeats::occur;
pub use self::reports::{Complete, Fail, Park, Release};
pub(crate) use self::retention::{is_kept, needed_after};
pub(crate) use self::revision::{revise_cause, revise_output};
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
/// Kept until the run parks again or ends, so that a worker who dies on resuming loses nothing.
const CHECKPOINTS: Table<RunId, Checkpoint> = Table::new("checkpoints");

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    /// A copy, so that the ledger knows who may see it after the session has gone.
    pub session: Session,
    source: Source,
    mode: Mode,
    prompt: Option<SharedText>,
    turn: Option<RoutineLane>,
    cause: Option<Cause>,
    /// The post or the comment that started it has been deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_cause_deleted: bool,
    venue: Venue,
    /// None if it began a chain of its own.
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
    /// Under the leases that have ended.
    active_time: Duration,
    usage: Usage,
    /// How many its transcript has.
    #[serde(default, skip_serializing_if = "is_zero")]
    model_steps: u32,
    /// In its agent's owner's ledger.
    charge: Option<EntryId>,
    output: Option<Document>,
    failure: Option<String>,
    /// Never empty. The last step is where it stands.
    history: Vec<Step>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// The routine whose run it is, and the runs of that routine with which it takes turns.
#[derive(Clone, Serialize, Deserialize)]
pub struct RoutineLane {
    pub routine: RoutineId,
    pub key: Option<String>,
    pub(crate) lane: Lane,
}

/// The event that started it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cause {
    pub event: EventId,
    /// If it took a grant on one.
    pub integration: Option<IntegrationId>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// For its turn, or for a worker.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = RunState)]
pub enum State {
    // The numbers are keys in the store.
    Queued = 0,
    Running = 1,
    Succeeded = 2,
    Failed = 3,
    Cancelled = 4,
    Suppressed = 5,
    Skipped = 6,
}

wakeline_base::text::any_case!(State);

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RunSource)]
pub enum Source {
    Routine,
    Schedule,
    Manual,
    Post,
    Comment,
    Webhook,
    DirectMessage,
    Chat,
    Message,
    Interaction,
}

/// Why a run is in its state. More may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RunReason)]
pub enum Reason {
    Parked,
    Woken,
    Resumed,
    LeaseExpired,
    Released,
    Retried,
    WorkerFailed,
    ModelFailed,
    StepLimit,
    ContextExceeded,
    ActiveTimeExceeded,
    TriggerConditionError,
    Requested,
    Withdrawn,
    AgentDeleted,
    RoutineDeleted,
    SessionDeleted,
    HandedOver,
    PostEdited,
    PostDeleted,
    Unclaimed,
    Stale,
    Overlap,
    GrantRevoked,
    NoAccess,
    SenderNotAllowed,
    RunLimit,
    NoBalance,
    AgentLoop,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Run {
    fn last_step(&self) -> &Step {
        self.history.last().expect("a run is made with its first step")
    }

    pub fn state(&self) -> State {
        self.last_step().state
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.last_step().reason
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    fn routine(&self) -> Option<RoutineId> {
        self.turn.as_ref().map(|turn| turn.routine)
    }

    /// A routine started it from a private chat. It can do little, and nothing but its reply shows it.
    fn is_confined(&self) -> bool {
        self.turn.is_some() && self.session.is_secret()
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

pub(crate) fn was_cancelled(rows: &dyn Rows, id: RunId) -> Result<bool> {
    Ok(RUNS.get(rows, &id)?.is_some_and(|run| run.state() == State::Cancelled))
}

pub fn visible(rows: &dyn Rows, directory: &Directory, caller: &Caller, id: RunId) -> Result<Run> {
    let run = get(rows, id)?;
    if run.is_visible_to(caller, directory) { Ok(run) } else { Err(id.not_found()) }
}
