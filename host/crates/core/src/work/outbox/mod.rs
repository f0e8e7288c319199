//! A callback carries an event to an HTTP subscriber.
//!
//! A callback is written in the same commit as its event, and stays due until an attempt at it is recorded. A
//! crash can therefore repeat one, under the same id, but never lose it.

mod attempts;
mod send_queue;
mod subscriber;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use wakeline_base::error::Result;
use wakeline_base::ids::{CallbackId, EventId, Id, InteractionId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Table};

pub(crate) use self::attempts::fall_due;
pub use self::attempts::{Attempt, EndAttempt, RetryCallback};
pub(crate) use self::send_queue::SendQueue;
pub use self::send_queue::pause_after;
pub(crate) use self::send_queue::with_jitter;
pub use self::subscriber::{Signed, Subscriber};
use crate::access::{Caller, Directory, Viewer};
use crate::engine::{Context, Snapshot, Topic};
use crate::events::log;
use crate::retention::{
    Expiring, {self},
};
use crate::work::sessions::Session;

const CALLBACKS: Table<CallbackId, Callback> = Table::new("callbacks");
/// The callbacks that are waiting for the courier.
pub static DUE: SendQueue<CallbackId> =
    SendQueue::new("due_callbacks", "due_callbacks_by_target", Topic::DueCallbacks);

/// The delivery of a question's outcome to an HTTP subscriber.
#[derive(Clone, Serialize, Deserialize)]
pub struct Callback {
    /// The id, which stays the same over all attempts so that the subscriber can drop repeats.
    pub id: CallbackId,
    session: Session,
    /// The question whose outcome is being delivered.
    pub question: InteractionId,
    /// The event whose envelope is the request's body.
    pub event: EventId,
    /// Where the request goes, and the secret that signs it.
    pub subscriber: Subscriber,
    /// Whether the callback is pending, has been delivered or has failed.
    pub status: Status,
    /// When the next attempt is due, while the callback is pending.
    pub next_attempt_at: Option<Time>,
    /// How often it has failed since it was made, or last retried by hand.
    failures: usize,
    /// The latest attempts, oldest first.
    pub attempts: Vec<Attempt>,
}

/// How far a callback's delivery has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = CallbackStatus)]
pub enum Status {
    /// An attempt is under way or due.
    Pending,
    /// The subscriber accepted it.
    Delivered,
    /// The server has given up, but it can be retried by hand.
    Failed,
}

wakeline_base::text::any_case!(Status);

impl Expiring for Callback {
    type Key = CallbackId;
    const TABLE: Table<CallbackId, Self> = CALLBACKS;

    fn expire(self, cx: &mut Context, horizon: Time) -> Result<()> {
        let is_recent =
            self.attempts.last().is_some_and(|last| retention::is_recent(last.at, horizon, cx.now));
        if self.status != Status::Pending && !is_recent {
            CALLBACKS.delete(cx.rows, &self.id);
        }
        Ok(())
    }
}

/// Returns a callback's subscriber, and the body to send there.
pub fn message(at: &Snapshot, id: CallbackId) -> Result<(Subscriber, String)> {
    let callback = get(&*at.rows, id)?;
    let event = log::get(&*at.rows, callback.event)?;
    let envelope =
        event.map(|event| Viewer::open_for_subscriber(&*at.rows, &callback.session, event)).transpose()?;
    let envelope = envelope.flatten().ok_or_else(|| callback.event.not_found())?;
    Ok((callback.subscriber, Document::of(&envelope).text().to_owned()))
}

pub(crate) fn is_kept(rows: &dyn Rows, id: CallbackId) -> Result<bool> {
    Ok(CALLBACKS.get(rows, &id)?.is_some())
}

fn get(rows: &dyn Rows, id: CallbackId) -> Result<Callback> {
    CALLBACKS.get(rows, &id)?.ok_or_else(|| id.not_found())
}

/// Returns a callback, or "not found" unless the caller may act in its session.
pub fn visible(rows: &dyn Rows, directory: &Directory, caller: &Caller, id: CallbackId) -> Result<Callback> {
    let callback = get(rows, id)?;
    if callback.session.is_usable_by(caller, directory) { Ok(callback) } else { Err(id.not_found()) }
}

/// Which callbacks a list is narrowed to.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    interaction_id: Option<InteractionId>,
    status: Option<Status>,
}

/// Lists the callbacks that match the listing and that the caller may see.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    listing: &Listing,
    paging: Paging<CallbackId>,
) -> Result<Page<Callback>> {
    let is_wanted = |callback: &Callback| {
        listing.interaction_id.is_none_or(|question| question == callback.question)
            && listing.status.is_none_or(|status| status == callback.status)
            && callback.session.is_usable_by(caller, &at.directory)
    };
    paging.take_wanted(CALLBACKS.scan(&*at.rows, paging.ids(), paging.order), is_wanted)
}
