//! Ordered tables of bytes, with snapshots and atomic commits. Nothing here knows what they hold.

#![warn(missing_docs, unreachable_pub)]

pub mod backup;
mod embedded;
mod format;
mod health;
pub mod page;
mod postgres;
mod progress;
mod table;
mod transaction;
mod writes;

use std::fmt::Display;
use std::ops::Bound;

use bytes::Bytes;
use tokio::sync::watch;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::order::Order;

pub use self::embedded::{EmbeddedStore, Findings};
use self::format::check_format;
pub use self::format::{MIGRATION, Migration, prefetch_format, recheck_format};
pub use self::health::{DAMAGED, Health, or_default_if_damaged, record_name};
pub use self::postgres::{DatabaseUrl, PostgresStore};
pub use self::progress::Progress;
pub use self::table::{Table, decode, encode};
pub use self::transaction::{Transaction, Work};
pub use self::writes::Writes;

/// A key and its value, as they are stored.
pub type Row = (Bytes, Bytes);
/// The lower and upper bounds of a range of encoded keys.
pub type KeyRange<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);
/// The rows that a transaction is about to read, by table and key. A remote store fetches them in the round
/// trip that takes the write lock.
pub type PrefetchSet = Vec<(&'static str, Vec<u8>)>;
/// A function to call when another node may have committed. It must not block.
pub type CommitCallback = Box<dyn Fn() + Send + Sync>;

const UNREACHABLE: &str = "store_unreachable";

/// A durable store of ordered tables, with any number of readers and one writer at a time.
pub trait Store: Send + Sync {
    /// Opens a consistent view that later commits do not affect. It is fixed by the time of its first read.
    fn snapshot(&self) -> Result<Box<dyn Rows>>;

    /// Takes the write lock, waiting until no other node holds it. Within a node, the caller must make sure
    /// that there is only one writer.
    fn begin(&self, prefetch: &PrefetchSet) -> Result<Box<dyn WriteLock>>;

    /// The damage and the failures that its reads have met.
    fn health(&self) -> &Health;

    /// Whether it is so far behind with its upkeep that more writes could soon make a commit wait.
    fn is_congested(&self) -> bool {
        false
    }

    /// The store's support for several nodes, or `None` if only this process can open it.
    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }
}

/// The right to make the next commit.
pub trait WriteLock: Send {
    /// The rows as of the last commit, which cannot change while the lock is held.
    fn rows(&self) -> &dyn Rows;

    /// Applies all of the writes or none, and returns once they would survive a power cut.
    fn commit(self: Box<Self>, writes: &Writes) -> Result<()>;
}

/// The write lock of a store that no other process can open: a snapshot, and the function that commits.
pub struct SoleWriteLock<F>(pub Box<dyn Rows>, pub F);

impl<F: FnOnce(&Writes) -> Result<()> + Send> WriteLock for SoleWriteLock<F> {
    fn rows(&self) -> &dyn Rows {
        &*self.0
    }

    fn commit(self: Box<Self>, writes: &Writes) -> Result<()> {
        let Self(snapshot, commit) = *self;
        // An open snapshot would make the store copy what it could change in place.
        drop(snapshot);
        if writes.is_empty() { Ok(()) } else { commit(writes) }
    }
}

/// The extra operations of a store that several nodes share.
pub trait Cluster {
    /// Opens a view that is not a snapshot: each read sees all that has been committed by then.
    fn latest(&self) -> Result<Box<dyn Rows>>;

    /// Registers the function to call after another node's commit. Only the first that is registered counts.
    fn on_others_commits(&self, callback: CommitCallback);

    /// Watches this node's place in the cluster. A node can be in charge only while something watches it.
    fn membership(&self) -> watch::Receiver<Membership>;
}

/// A node's place in its cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Membership {
    /// The node has lost its connection to the database, and is trying to make another.
    CutOff,
    /// The node is connected, and can read and write.
    Member,
    /// The node is a member, and also does the maintenance that one node does for all. It may learn late that
    /// it has lost this role.
    InCharge,
}

/// A view of the tables. A table that was never written to is empty. A read that meets a record which fails its
/// check gives an error with the code [`DAMAGED`].
pub trait Rows: Send {
    /// Reads the value of one key, if it has one.
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>>;

    /// Reads the values of several keys, in their order. A remote store does so in one round trip.
    fn get_many(&self, table: &str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        keys.iter().map(|key| self.get(table, key)).collect()
    }

    /// Reads up to `limit` rows of a range, from the end that `order` starts at.
    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>>;

    /// Lists every table that has rows. The list may include empty tables too.
    fn tables(&self) -> Result<Vec<String>>;

    /// Asks for memory in which to unpack or copy what was read. A view whose memory is bounded may refuse.
    fn reserve(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }
}

/// The error for a failed connection to the database, where a new connection may work. A commit that fails
/// with it may still have been made.
pub fn unreachable(cause: impl Display) -> Error {
    Error::new(Kind::Unavailable, UNREACHABLE, format!("the database cannot be reached: {cause}"))
}

/// Whether [`unreachable()`] made this error.
pub fn is_unreachable(error: &Error) -> bool {
    error.code == UNREACHABLE
}

/// The error for any other failure of the store.
fn unavailable(cause: impl Display) -> Error {
    Error::new(Kind::Unavailable, "store_unavailable", format!("the store failed: {cause}"))
}
