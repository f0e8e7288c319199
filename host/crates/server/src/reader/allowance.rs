//! Counts the bytes that one read fetches and unpacks, and stops the read when it has no room for more.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_core::engine::Snapshot;
use wakeline_store::{KeyRange, Row, Rows};

use crate::pool::Reservation;

/// This is the code of the error that abandons a read. No caller is shown it.
pub(super) const NO_ROOM: &str = "no_room";

/// A read that has this much is counted no further. It may scan more, but it keeps no more than a page.
pub(super) const LARGE_READ_BYTES: usize = 3 * limits::PAGE_BYTES;
/// A read may use this much with no reservation, so most reads never wait for the pool.
const FREE_BYTES: usize = 256 << 10;
/// What is read may be in memory twice: once decoded, and once encoded as the answer.
const COPIES: usize = 2;

pub(super) fn no_room() -> Error {
    Error::new(Kind::Unavailable, NO_ROOM, "there is no room for the answer")
}

/// The memory that one read may use.
pub(super) struct Allowance {
    reservation: Reservation,
    may_grow: bool,
    used: usize,
    is_exceeded: bool,
}

impl Allowance {
    pub(super) fn fixed(reservation: Reservation) -> Self {
        Self { reservation, may_grow: false, used: 0, is_exceeded: false }
    }

    pub(super) fn growing(reservation: Reservation) -> Self {
        Self { may_grow: true, ..Self::fixed(reservation) }
    }

    /// Makes every read of the snapshot draw on this allowance.
    pub(super) fn meter(self, mut snapshot: Snapshot) -> MeteredSnapshot {
        let allowance = Arc::new(Mutex::new(self));
        snapshot.rows = Box::new(MeteredRows { rows: snapshot.rows, allowance: allowance.clone() });
        MeteredSnapshot { snapshot, allowance }
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.used = self.used.saturating_add(bytes.saturating_mul(COPIES)).min(LARGE_READ_BYTES);
        // Growing must leave as much again free, so that there is always room for a smaller read.
        let is_covered = self.used <= FREE_BYTES.max(self.reservation.bytes())
            || self.may_grow && self.reservation.try_grow_to(self.used, self.used);
        self.is_exceeded |= !is_covered;
        if self.is_exceeded { Err(no_room()) } else { Ok(()) }
    }
}

pub(super) struct MeteredSnapshot {
    snapshot: Snapshot,
    allowance: Arc<Mutex<Allowance>>,
}

impl MeteredSnapshot {
    /// Fails if the allowance was exceeded, even if `read` made something else of that error.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
        let outcome = read(&self.snapshot);
        if self.allowance.lock().is_exceeded { Err(no_room()) } else { outcome }
    }
}

struct MeteredRows {
    rows: Box<dyn Rows>,
    allowance: Arc<Mutex<Allowance>>,
}

impl Rows for MeteredRows {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        let value = self.rows.get(table, key)?;
        self.reserve(value.as_ref().map_or(0, Bytes::len))?;
        Ok(value)
    }

    fn get_many(&self, table: &str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        let values = self.rows.get_many(table, keys)?;
        self.reserve(values.iter().flatten().map(Bytes::len).sum())?;
        Ok(values)
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        let rows = self.rows.range(table, keys, order, limit)?;
        self.reserve(rows.iter().map(|(_, value)| value.len()).sum())?;
        Ok(rows)
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.rows.tables()
    }

    fn reserve(&self, bytes: usize) -> Result<()> {
        self.allowance.lock().spend(bytes)
    }
}
