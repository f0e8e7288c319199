//! Describes how a commit changes the state in memory. In a cluster, this record is stored with the commit
//! for the other nodes to read.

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

/// Identifies one commit in a cluster. A standalone server keeps the default value.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommitId {
    pub(crate) number: u64,
    /// This distinguishes the commit from another node's attempt at the same number, and from a history that
    /// the database has lost.
    stamp: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ChangeRecord {
    pub(crate) previous: CommitId,
    #[serde(rename = "mark")]
    pub(crate) commit_id: CommitId,
    pub(crate) directory: Writes,
    pub(crate) noticed: Vec<u128>,
    pub(crate) next_due: Option<Time>,
    /// The changes to the writer's state. They stay encoded, since only the writer reads them.
    pub(crate) moves: Bytes,
}

impl CommitId {
    pub(super) fn latest(rows: &dyn Rows) -> Result<Self> {
        Ok(LATEST.get(rows, &())?.unwrap_or_default())
    }

    pub(crate) fn prefetch(prefetch: &mut PrefetchSet) {
        LATEST.prefetch(prefetch, &());
    }

    pub(super) fn next(self) -> Self {
        Self { number: self.number + 1, stamp: rand::random() }
    }

    /// Returns the later commits, oldest first, or `None` if the kept records do not follow on from this commit.
    pub(crate) fn changes_since(self, rows: &dyn Rows) -> Result<Option<Vec<ChangeRecord>>> {
        let latest = Self::latest(rows)?;
        let changes = self.changes_up_to(rows, latest.number)?;
        Ok(Some(changes).filter(|changes| changes.last().map_or(self, |last| last.commit_id) == latest))
    }

    /// Returns the records up to number `last` that follow on from this commit without a gap.
    pub(crate) fn changes_up_to(self, rows: &dyn Rows, last: u64) -> Result<Vec<ChangeRecord>> {
        let mut all: Vec<ChangeRecord> = Vec::new();
        for row in CHANGE_RECORDS.scan(rows, self.number + 1..=last, Order::Asc) {
            let (_, changes) = row?;
            if changes.previous != all.last().map_or(self, |before| before.commit_id) {
                break;
            }
            all.push(changes);
        }
        Ok(all)
    }

    /// Returns whether this commit was made. Call it with the write lock held, so that the commit cannot
    /// still be on its way.
    pub(crate) fn has_landed(self, rows: &dyn Rows) -> Result<bool> {
        match CHANGE_RECORDS.get(rows, &self.number)? {
            Some(changes) => Ok(changes.commit_id == self),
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
        LATEST.put(rows, &(), &self.commit_id);
        CHANGE_RECORDS.put(rows, &self.commit_id.number, self);
        if let Some(oldest) = self.commit_id.number.checked_sub(KEPT) {
            CHANGE_RECORDS.delete(rows, &oldest);
        }
    }
}
