//! Waits: a filter, parked until an event matches it or its time is up.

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
    abandon_with_run, adopt, any_pending_in, end_with_lease, end_with_run, interrupt, was_interrupted,
};
pub use self::view::WaitView;
use crate::access::grants::Mode;
use crate::access::{Caller, Directory, Receipt};
use crate::consumers::dispatch::Lag;
use crate::events::filters::{Filter, Mapping, Selector};
use crate::work::runs::LeaseId;
use crate::work::sessions;

const WAITS: Table<WaitId, Wait> = Table::new("waits");
/// All that the index needs, so that a restart parses no condition.
const PENDING: Table<(PrincipalId, WaitId), Vec<Selector>> = Table::new("pending_waits");
const LAGGING: Table<WaitId, Lag> = Table::new("lagging_waits");

#[derive(Clone, Serialize, Deserialize)]
pub struct Wait {
    pub id: WaitId,
    pub terms: Terms,
    /// It takes the first match after this.
    pub after: Cursor,
    /// The head of the log when it was made. It is later than `after` if the wait looked back.
    #[serde(default)]
    made_at: Cursor,
    pub(crate) expires_at: Time,
    pub(crate) interruptible: bool,
    pub warnings: Vec<String>,
    pub ending: Option<Ending>,
    /// Under which a reissue of its request finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<u128>,
}

/// Who is waiting, for what, and for which result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub principal: PrincipalId,
    pub session: Option<SessionId>,
    /// In a shared chat, where a message must be written to interrupt it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    pub mode: Mode,
    /// Of the run whose wait it is, when that made it or took it over.
    pub lease: Option<LeaseId>,
    /// It passes over the events that its run's other waits have taken.
    pub(crate) skips_received: bool,
    pub branches: Vec<Filter>,
    /// The branches were given as a list, even if of one.
    pub(crate) is_any_of: bool,
    pub mapping: Option<Mapping>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    pub at: Time,
    /// Nothing before this was missed, so the next wait can start here.
    pub cursor: Cursor,
    pub outcome: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Took(Take),
    TimedOut,
    Cancelled(Cancellation),
    /// By this message to its session.
    Interrupted(MessageId),
}

/// An event that one of the branches took.
#[derive(Clone, Serialize, Deserialize)]
pub struct Take {
    pub event: Receipt,
    pub branch: usize,
    pub result: Mapped,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mapped {
    /// There is no mapping, so the result is read from the log.
    Envelope,
    Value(Document),
    /// The result is large, or the event has been amended, so the mapping is applied whenever the result is read.
    OnReading,
    Failed(String),
    /// The event is the ending of the question that the branch is on, which the filter turned down. This is
    /// its payload.
    TurnedDown(String),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cancellation {
    Requested,
    GrantRevoked,
    /// Its account, agent or session was deleted, or its agent was handed over.
    WaiterGone,
    RunEnded,
    /// The worker that made it lost the run, and the next will not know of it.
    LeaseEnded,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = WaitStatus)]
pub enum Status {
    // The numbers are keys in the store.
    Pending = 0,
    Matched = 1,
    TimedOut = 2,
    Cancelled = 3,
    Interrupted = 4,
    Failed = 5,
}

wakeline_base::text::any_case!(Status);

impl Wait {
    pub fn status(&self) -> Status {
        match self.ending.as_ref().map(|ending| &ending.outcome) {
            None => Status::Pending,
            Some(Outcome::Took(Take { result: Mapped::Failed(_) | Mapped::TurnedDown(_), .. })) => {
                Status::Failed
            }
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

pub fn visible(rows: &dyn Rows, directory: &Directory, caller: &Caller, id: WaitId) -> Result<Wait> {
    match WAITS.get(rows, &id)? {
        Some(wait) if wait.is_visible_to(rows, directory, caller)? => Ok(wait),
        _ => Err(id.not_found()),
    }
}
