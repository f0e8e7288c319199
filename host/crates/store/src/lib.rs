//! Ordered tables of bytes, with snapshots and atomic commits. Nothing here knows what they hold.

#![warn(unreachable_pub)]

pub mod backup;
mod embedded;
mod format;
pub mod page;
mod postgres;
mod table;
mod transaction;
mod writes;

use std::fmt::Display;
use std::ops::Bound;

use bytes::Bytes;
use tokio::sync::watch;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::order::Order;

pub use self::embedded::EmbeddedStore;
use self::format::check_format;
pub use self::format::{MIGRATION, Migration, prefetch_format, recheck_format};
pub use self::postgres::{DatabaseUrl, PostgresStore};
pub use self::table::{Table, decode, encode};
pub use self::transaction::Transaction;
pub use self::writes::Writes;

pub type Row = (Bytes, Bytes);
pub(crate) type KeyRange<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);
/// Rows that are about to be read, by table and key.
pub type PrefetchSet = Vec<(&'static str, Vec<u8>)>;
pub type CommitCallback = Box<dyn Fn() + Send + Sync>;

const UNREACHABLE: &str = "store_unreachable";

pub trait Store: Send + Sync {
    /// Everything committed by its first read at the latest, unaffected by later commits.
    fn snapshot(&self) -> Result<Box<dyn Rows>>;

    /// Waits until no other node is writing. Within a node, there must be one writer.
    fn begin(&self, wanted: &PrefetchSet) -> Result<Box<dyn WriteLock>>;

    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }
}

/// The right to make the next commit.
pub trait WriteLock: Send {
    fn rows(&self) -> &dyn Rows;

    /// Applies all of the writes or none, and returns once they would survive a power cut.
    fn commit(self: Box<Self>, writes: &Writes) -> Result<()>;
}

/// A turn at a store that no other process can open.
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

/// What a store has besides, if several nodes share it.
pub trait Cluster {
    /// The rows as they are at each read.
    fn latest(&self) -> Result<Box<dyn Rows>>;

    fn on_others_commits(&self, nudge: CommitCallback);

    fn membership(&self) -> watch::Receiver<Membership>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Membership {
    CutOff,
    Member,
    /// Of the chores that one node does for all. It may learn late that it no longer is.
    InCharge,
}

/// A consistent view of the tables. One that was never written to is empty.
pub trait Rows: Send {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>>;

    /// One round trip, for a store that has those.
    fn get_many(&self, table: &str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        keys.iter().map(|key| self.get(table, key)).collect()
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>>;

    /// The names of all that have rows, and perhaps of others.
    fn tables(&self) -> Result<Vec<String>>;
}

/// Another connection may work. A commit that fails so may have been made.
pub fn unreachable(cause: impl Display) -> Error {
    Error::new(Kind::Unavailable, UNREACHABLE, format!("the database cannot be reached: {cause}"))
}

pub fn is_unreachable(error: &Error) -> bool {
    error.code == UNREACHABLE
}

fn unavailable(cause: impl Display) -> Error {
    Error::new(Kind::Unavailable, "store_unavailable", format!("the store failed: {cause}"))
}
