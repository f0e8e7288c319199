//! What a commit means for what is kept in memory. In a cluster it is stored with the commit, for the other
//! nodes to read.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{PrefetchSet, Rows, Table, Transaction, Writes};

const LATEST: Table<(), CommitId> = Table::new("_latest_commit");
const CHANGE_RECORDS: Table<u64, ChangeRecord> = Table::new("_news");

/// A node that has missed more commits than this loads everything again.
pub(crate) const KEPT: u64 = if cfg!(test) { 16 } else { 16_384 };

/// One commit of a cluster's. A server that is alone stays at the default.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommitId {
    pub number: u64,
    /// Tells it from another node's try at the same number, and from a history that the database has lost.
    stamp: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ChangeRecord {
    pub previous: CommitId,
    pub mark: CommitId,
    pub directory: Writes,
    pub noticed: Vec<u128>,
    pub(crate) next_due: Option<Time>,
    /// Encoded, since only an engine reads them.
    pub(crate) moves: Bytes,
}

impl CommitId {
    pub(super) fn latest(rows: &dyn Rows) -> Result<Self> {
        Ok(LATEST.get(rows, &())?.unwrap_or_default())
    }

    pub(crate) fn prefetch(wanted: &mut PrefetchSet) {
        LATEST.prefetch(wanted, &());
    }

    pub(super) fn next(self) -> Self {
        Self { number: self.number + 1, stamp: rand::random() }
    }

    /// Oldest first. None if what is kept does not follow on from this commit.
    pub(crate) fn changes_since(self, rows: &dyn Rows) -> Result<Option<Vec<ChangeRecord>>> {
        let latest = Self::latest(rows)?;
        let changes = self.changes_up_to(rows, latest.number)?;
        Ok(Some(changes).filter(|changes| changes.last().map_or(self, |last| last.mark) == latest))
    }

    /// As much as follows on from this commit.
    pub(crate) fn changes_up_to(self, rows: &dyn Rows, last: u64) -> Result<Vec<ChangeRecord>> {
        let mut all: Vec<ChangeRecord> = Vec::new();
        for row in CHANGE_RECORDS.scan(rows, self.number + 1..=last, Order::Asc) {
            let (_, changes) = row?;
            if changes.previous != all.last().map_or(self, |before| before.mark) {
                break;
            }
            all.push(changes);
        }
        Ok(all)
    }

    /// Ask with the lease held, so that the commit cannot still be on its way.
    pub(crate) fn has_landed(self, rows: &dyn Rows) -> Result<bool> {
        match CHANGE_RECORDS.get(rows, &self.number)? {
            Some(changes) => Ok(changes.mark == self),
            None if Self::latest(rows)?.number < self.number => Ok(false),
            None => Err(outcome_unknown()),
        }
    }
}

pub(crate) fn outcome_unknown() -> Error {
    let message = "the database was lost during the commit, which may or may not have been made";
    Error::new(Kind::Unavailable, "store_unavailable", message)
}

impl ChangeRecord {
    pub(super) fn store(&self, rows: &mut Transaction) {
        LATEST.put(rows, &(), &self.mark);
        CHANGE_RECORDS.put(rows, &self.mark.number, self);
        if let Some(oldest) = self.mark.number.checked_sub(KEPT) {
            CHANGE_RECORDS.delete(rows, &oldest);
        }
    }
}
