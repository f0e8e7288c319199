//! Following the log by MCP's Events: the feed that a poll or a stream reads, and webhook subscriptions.
//!
//! A subscription is a cursor and no queue. Its events are read from the log when their turn comes, with
//! the permissions of that moment, so it costs ingest nothing and can never deliver what was revoked.

mod changes;
mod courier;
mod feed;
mod post;
#[cfg(test)]
mod tests;
mod watch;

use serde::{Deserialize, Serialize};

pub use self::changes::{Subscribe, Unsubscribe, lapse};
pub use self::courier::deliver;
pub use self::feed::{Arguments, Feed, Start, UNKNOWN_EVENT};
pub use self::post::{Challenges, Mishap};
use crate::access::{Caller, Directory, Listed, Roster, Viewer};
use crate::engine::Snapshot;
use crate::error::Result;
use crate::events::Cursor;
use crate::ids::{Id, KeyId, PrincipalId, SubscriptionId};
use crate::limits;
use crate::outbox::Subscriber;
use crate::page::Order;
use crate::store::{Rows, Table};
use crate::time::Time;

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
    former: Option<(Subscriber, Time)>,
    /// Makes the ids of its messages random, and yet the same at each attempt.
    nonce: u128,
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
    pub failing: Option<(Mishap, Time)>,
}

/// The earliest cursor from which a subscriber that is not suspended has yet to be sent events.
pub fn needed_after(rows: &dyn Rows) -> Result<Option<Cursor>> {
    itertools::process_results(PROGRESS.scan(rows, .., Order::Asc), |all| {
        all.filter(|(_, progress)| !progress.is_suspended).map(|(_, progress)| progress.cursor).min()
    })
}

impl Listed for Subscription {
    type Key = SubscriptionId;
    const TABLE: Table<SubscriptionId, Self> = Table::new("subscriptions");

    fn key(&self) -> SubscriptionId {
        self.id
    }

    fn roster(directory: &mut Directory) -> &mut Roster<Self> {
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
