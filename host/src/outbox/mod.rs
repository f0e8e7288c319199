//! Callbacks: events on their way to an HTTP subscriber.
//!
//! One is written in the same commit as its event, and stays due until an attempt at it is on
//! record. So a crash can repeat one, under the same id, but never lose it.

mod attempts;
mod courier;
mod subscriber;
#[cfg(test)]
mod tests;
mod tray;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::attempts::{Attempt, RetryCallback, fall_due};
pub use self::courier::deliver;
pub use self::subscriber::Subscriber;
pub use self::tray::{Tray, pause_after};
use crate::access::{Caller, Directory};
use crate::engine::{Context, Snapshot, Topic};
use crate::error::Result;
use crate::ids::{CallbackId, EventId, Id, InteractionId};
use crate::page::{Page, Paging};
use crate::retention::{self, Perishable};
use crate::sessions::Session;
use crate::store::{Rows, Table};
use crate::time::Time;

const CALLBACKS: Table<CallbackId, Callback> = Table::new("callbacks");
static DUE: Tray<CallbackId> = Tray::new("due_callbacks", Topic::DueCallbacks);

#[derive(Clone, Serialize, Deserialize)]
pub struct Callback {
    pub id: CallbackId,
    session: Session,
    pub question: InteractionId,
    pub event: EventId,
    pub subscriber: Subscriber,
    pub status: Status,
    pub next_attempt_at: Option<Time>,
    /// Since it was made, or last retried by hand.
    failures: usize,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = CallbackStatus)]
pub enum Status {
    Pending,
    Delivered,
    Failed,
}

crate::text::any_case!(Status);

impl Perishable for Callback {
    type Key = CallbackId;
    const TABLE: Table<CallbackId, Self> = CALLBACKS;

    fn perish(self, cx: &mut Context, horizon: Time) -> Result<()> {
        let is_recent =
            self.attempts.last().is_some_and(|last| retention::is_recent(last.at, horizon, cx.now));
        if self.status != Status::Pending && !is_recent {
            CALLBACKS.delete(cx.rows, &self.id);
        }
        Ok(())
    }
}

pub fn is_kept(rows: &dyn Rows, id: CallbackId) -> Result<bool> {
    Ok(CALLBACKS.get(rows, &id)?.is_some())
}

fn get(rows: &dyn Rows, id: CallbackId) -> Result<Callback> {
    CALLBACKS.get(rows, &id)?.ok_or_else(|| id.not_found())
}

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
