//! Waits, each of which holds a filter until an event matches it or its time is up.

mod branches;
mod consumer;
mod create;
mod explain;
mod judge;
mod lifecycle;
mod lists;
pub(crate) mod migration;
mod reissue;
mod retention;
mod revision;
mod session;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, MessageId, PrincipalId, SessionId, WaitId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

pub(crate) use self::consumer::{MatchedWait, offer};
pub use self::create::NewWait;
pub use self::lifecycle::CancelWait;
pub(crate) use self::lifecycle::{cancel_lost, cancel_lost_on, reach_deadline};
pub use self::lists::{Listing, listed};
pub(crate) use self::reissue::forget_request;
pub use self::reissue::{Collect, Reissue};
pub(crate) use self::revision::drop_mapped;
pub(crate) use self::session::{
    abandon_with_lease, abandon_with_run, adopt, any_pending_in, end_with_lease, end_with_run, interrupt,
    was_interrupted,
};
pub use self::view::WaitView;
use crate::access::grants::Mode;
use crate::access::{Caller, Directory, Receipt};
use crate::consumers::dispatch::Lag;
use crate::events::filters::{Filter, Mapping, Selector};
use crate::work::runs::LeaseId;
use crate::work::sessions;

const WAITS: Table<WaitId, Wait> = Table::new("waits");
/// Holds all that the index needs of each pending wait, so that a restart parses no condition.
const PENDING: Table<(PrincipalId, WaitId), Vec<Selector>> = Table::new("pending_waits");
const LAGGING: Table<WaitId, Lag> = Table::new("lagging_waits");

/// A request for the first event that matches, or for the first of each branch, and its outcome once it has ended.
#[derive(Clone, Serialize, Deserialize)]
pub struct Wait {
    /// The id by which the wait is read or cancelled.
    pub id: WaitId,
    /// Who is waiting, and for what.
    pub(crate) terms: Terms,
    /// The wait takes the first match after this cursor.
    pub after: Cursor,
    /// The head of the log when it was made. It is later than `after` if the wait looked back.
    #[serde(default)]
    made_at: Cursor,
    pub(crate) expires_at: Time,
    pub(crate) interruptible: bool,
    /// The likely mistakes that were noticed when the wait was made.
    pub warnings: Vec<String>,
    /// What the branches of `all_of` have taken, apart from the take that ended the wait.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier_takes: Vec<Take>,
    /// How the wait ended, or `None` while it is pending.
    pub(crate) ending: Option<Ending>,
    /// The key under which a reissue of the request finds this wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<u128>,
}

/// Who is waiting, for what, and for which result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    /// The person or agent who is waiting.
    pub principal: PrincipalId,
    /// The session whose audience decides which grants apply, if there is one.
    pub session: Option<SessionId>,
    /// The thread of a shared chat in which a message must be written to interrupt the wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// The mode that a grant must allow for the wait to use it.
    pub mode: Mode,
    /// The lease that the wait's run held when it made or adopted the wait.
    pub lease: Option<LeaseId>,
    /// The wait skips the events that its run's other waits have taken.
    pub(crate) skips_received: bool,
    /// The filters. There is always at least one.
    pub(crate) branches: Vec<Filter>,
    /// The branches were given as a list, even if of one.
    #[serde(rename = "is_any_of")]
    pub(crate) is_list: bool,
    /// Each branch must take an event. Otherwise the first that any takes ends the wait.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) needs_all: bool,
    /// The branches' own templates, by their places.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) branch_mappings: BTreeMap<usize, Mapping>,
    /// The template that reshapes the event into the result, if there is one.
    pub(crate) mapping: Option<Mapping>,
}

/// When and how a wait ended.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    /// The time at which it ended.
    pub at: Time,
    /// Nothing before this was missed, so the next wait can start here.
    pub cursor: Cursor,
    /// What ended it.
    pub outcome: Outcome,
}

/// The ways in which a wait can end.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// An event ended it.
    Took(Take),
    /// Its deadline passed with no match.
    TimedOut,
    /// It was cancelled, for this reason.
    Cancelled(Cancellation),
    /// This message to its session interrupted it.
    Interrupted(MessageId),
}

/// An event that one of the branches took.
#[derive(Clone, Serialize, Deserialize)]
pub struct Take {
    /// The proof that the waiter was allowed to see the event.
    pub event: Receipt,
    /// The index of the branch that took it.
    pub branch: usize,
    /// What the wait's mapping made of it.
    pub result: Mapped,
}

/// The result of applying a wait's mapping to the event that ended it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mapped {
    /// There is no mapping, so the result is read from the log.
    Envelope,
    /// The mapping produced this value, which is small enough to store.
    Value(Document),
    /// The result is large, or the event has been amended, so the mapping is applied whenever the result is read.
    OnReading,
    /// The mapping failed, for this reason.
    Failed(String),
    /// The event ended the question that the branch is on, but the filter rejected it. This is its payload.
    TurnedDown(String),
}

/// The reason why a wait was cancelled.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cancellation {
    /// A caller asked for it.
    Requested,
    /// Its integration was deleted, or the right to watch that was taken away.
    GrantRevoked,
    /// Its account, agent or session was deleted, or its agent was handed over.
    WaiterGone,
    /// The run that it belongs to ended.
    RunEnded,
    /// The worker that made it lost the run, and the next will not know of it.
    LeaseEnded,
}

/// Whether a wait is still pending, or how it ended.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = WaitStatus)]
pub enum Status {
    // The numbers are keys in the store.
    /// The wait has not ended yet.
    Pending = 0,
    /// An event matched, and is the result.
    Matched = 1,
    /// The deadline passed with no match.
    TimedOut = 2,
    /// The wait was cancelled, by request or because its waiter, run or access went away.
    Cancelled = 3,
    /// A person's message to its session ended the wait.
    Interrupted = 4,
    /// The mapping failed, or the question ended in a way that the filter rejects.
    Failed = 5,
}

wakeline_base::text::any_case!(Status);

impl Take {
    fn has_failed(&self) -> bool {
        matches!(self.result, Mapped::Failed(_) | Mapped::TurnedDown(_))
    }
}

impl Wait {
    /// Summarises the wait's ending as the status that the API shows.
    pub fn status(&self) -> Status {
        match self.ending.as_ref().map(|ending| &ending.outcome) {
            None => Status::Pending,
            Some(Outcome::Took(take)) if take.has_failed() => Status::Failed,
            Some(Outcome::Took(_)) => Status::Matched,
            Some(Outcome::TimedOut) => Status::TimedOut,
            Some(Outcome::Cancelled(_)) => Status::Cancelled,
            Some(Outcome::Interrupted(_)) => Status::Interrupted,
        }
    }

    fn take(&self) -> Option<&Take> {
        if let Some(Ending { outcome: Outcome::Took(take), .. }) = &self.ending { Some(take) } else { None }
    }

    fn is_visible_to(&self, rows: &dyn Rows, directory: &Directory, caller: &Caller) -> Result<bool> {
        Ok(match self.terms.session.map(|id| sessions::get(rows, id)).transpose()?.flatten() {
            Some(session) => session.is_visible_to(caller, directory),
            None => {
                caller.acts_for(directory, self.terms.principal, self.terms.session)
                    && caller.inherits(directory, self.terms.principal, self.id)
            }
        })
    }
}

/// Finds a wait, if the caller may see it.
pub fn visible(rows: &dyn Rows, directory: &Directory, caller: &Caller, id: WaitId) -> Result<Wait> {
    match WAITS.get(rows, &id)? {
        Some(wait) if wait.is_visible_to(rows, directory, caller)? => Ok(wait),
        _ => Err(id.not_found()),
    }
}
