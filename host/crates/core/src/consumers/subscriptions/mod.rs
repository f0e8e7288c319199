//! Following the log by MCP's Events: the feed that a poll or a stream reads, and webhook subscriptions.
//!
//! A subscription is a cursor and no queue. Its events are read from the log when their turn comes, with
//! the permissions of that moment, so it costs ingest nothing and can never deliver what was revoked.

mod changes;
mod feed;
mod next;
#[cfg(test)]
mod tests;
mod watch;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, KeyId, PrincipalId, SubscriptionId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

pub(crate) use self::changes::lapse;
pub use self::changes::{Advance, RecordProgress, Subscribe, Unsubscribe};
pub use self::feed::{Arguments, Feed, Start, UNKNOWN_EVENT};
pub use self::next::{Next, plan};
pub use self::watch::Watch;
use crate::access::{Caller, Directory, DirectoryRecord, Records, Viewer};
use crate::engine::Snapshot;
use crate::work::outbox::Subscriber;

/// Apart from the directory, since it changes with every event.
const PROGRESS: Table<SubscriptionId, Progress> = Table::new("subscription_progress");

#[derive(Clone, Serialize, Deserialize)]
pub struct Subscription {
    /// A keyed digest of the principal, the address, the name and the arguments.
    pub id: SubscriptionId,
    pub principal: PrincipalId,
    /// That last refreshed it. Revoking the key ends it.
    key: KeyId,
    pub feed: Feed,
    pub subscriber: Subscriber,
    /// Tells a new secret from the same one again.
    secret_print: u128,
    /// With its last secret, and until when that signs too.
    pub former: Option<(Subscriber, Time)>,
    /// Makes the ids of its messages random, and yet the same at each attempt.
    pub nonce: u128,
    pub created_at: Time,
    pub expires_at: Time,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    /// Every match up to here was acknowledged or abandoned.
    pub cursor: Cursor,
    /// Of the next message.
    failures: usize,
    pub is_suspended: bool,
    pub delivered_at: Option<Time>,
    /// The latest mishap, and when the present run of them began.
    pub failing: Option<(DeliveryError, Time)>,
}

/// All that a subscriber's owner is told of a failure, since more would let them read other servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SubscriptionError)]
pub enum DeliveryError {
    ConnectionRefused,
    Timeout,
    TlsError,
    #[serde(rename = "http_4xx")]
    Http4xx,
    #[serde(rename = "http_5xx")]
    Http5xx,
    ChallengeFailed,
}

impl DeliveryError {
    /// Not if the subscriber never saw the event.
    pub(crate) fn may_be_the_events_fault(self) -> bool {
        !matches!(self, Self::ConnectionRefused | Self::TlsError)
    }
}

/// The earliest cursor from which a subscriber that is not suspended has yet to be sent events.
pub(crate) fn needed_after(rows: &dyn Rows) -> Result<Option<Cursor>> {
    itertools::process_results(PROGRESS.scan(rows, .., Order::Asc), |all| {
        all.filter(|(_, progress)| !progress.is_suspended).map(|(_, progress)| progress.cursor).min()
    })
}

impl DirectoryRecord for Subscription {
    type Key = SubscriptionId;
    const TABLE: Table<SubscriptionId, Self> = Table::new("subscriptions");

    fn key(&self) -> SubscriptionId {
        self.id
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.subscriptions
    }
}

impl Subscription {
    pub fn progress(&self, rows: &dyn Rows) -> Result<Progress> {
        PROGRESS.get(rows, &self.id)?.ok_or_else(|| self.id.not_found())
    }

    pub fn is_visible_to(&self, caller: &Caller, directory: &Directory) -> bool {
        caller.speaks_for(directory, self.principal)
    }

    /// Fails with why it must end.
    fn viewer(&self, at: &Snapshot) -> Result<Viewer> {
        self.feed.viewer(at, &at.directory.caller(self.key)?)
    }
}

impl Progress {
    /// In the present round. A message has two, with a suspension between them.
    fn recent_failures(self) -> usize {
        self.failures % limits::SUBSCRIPTION_FAILURES
    }
}

pub fn visible<'a>(
    directory: &'a Directory,
    caller: &Caller,
    id: SubscriptionId,
) -> Result<&'a Subscription> {
    let subscription = directory.subscriptions.get(&id).filter(|it| it.is_visible_to(caller, directory));
    subscription.map(|it| &**it).ok_or_else(|| id.not_found())
}

/// Whether the principal has proved that this address wants what they subscribe it to.
pub fn is_verified(directory: &Directory, principal: PrincipalId, url: &str) -> bool {
    directory.subscriptions.values().any(|it| it.principal == principal && it.subscriber.url == url)
}
