//! Ordered tables of bytes, with snapshots and atomic commits. Nothing here knows what they hold.

mod embedded;
mod format;
mod key;
mod table;
mod transaction;
mod writes;

use std::fmt::Display;
use std::ops::Bound;

use bytes::Bytes;

pub use self::embedded::EmbeddedStore;
use self::format::check_format;
pub use self::key::Key;
pub use self::table::{Table, decode, encode};
pub use self::transaction::Transaction;
pub use self::writes::Writes;
use crate::error::{Error, Kind, Result};
use crate::page::Order;

pub type Row = (Bytes, Bytes);
pub type KeyRange<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);

pub trait Store: Send + Sync {
    /// Everything committed so far, unaffected by later commits.
    fn snapshot(&self) -> Result<Box<dyn Rows>>;

    /// Applies all of the writes or none, and returns once they would survive a power cut.
    fn commit(&self, writes: &Writes) -> Result<()>;
}

/// A consistent view of the tables. One that was never written to is empty.
pub trait Rows: Send {
    fn get(&self, table: &'static str, key: &[u8]) -> Result<Option<Bytes>>;

    /// One round trip, for a store that has those.
    fn get_many(&self, table: &'static str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        keys.iter().map(|key| self.get(table, key)).collect()
    }

    fn range(&self, table: &'static str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>>;
}

fn unavailable(cause: impl Display) -> Error {
    Error::new(Kind::Unavailable, "store_unavailable", format!("the store failed: {cause}"))
}
