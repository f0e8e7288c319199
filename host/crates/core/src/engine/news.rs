//! What a commit means for what is kept in memory. In a cluster it is stored with the commit, for the other
//! nodes to read.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table, Transaction, Wanted, Writes};

const LATEST: Table<(), Mark> = Table::new("_latest_commit");
const NEWS: Table<u64, News> = Table::new("_news");

/// A node that has missed more commits than this loads everything again.
pub const KEPT: u64 = if cfg!(test) { 16 } else { 16_384 };

/// One commit of a cluster's. A server that is alone stays at the default.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub number: u64,
    /// Tells it from another node's try at the same number, and from a history that the database has lost.
    stamp: u64,
}

#[derive(Serialize, Deserialize)]
pub struct News {
    pub previous: Mark,
    pub mark: Mark,
    pub directory: Writes,
    pub noticed: Vec<u128>,
    pub has_laggards: bool,
    pub next_due: Option<Time>,
    /// Encoded, since only an engine reads them.
    pub moves: Bytes,
}

impl Mark {
    pub fn latest(rows: &dyn Rows) -> Result<Self> {
        Ok(LATEST.get(rows, &())?.unwrap_or_default())
    }

    pub fn foresee(wanted: &mut Wanted) {
        LATEST.foresee(wanted, &());
    }

    pub fn next(self) -> Self {
        Self { number: self.number + 1, stamp: rand::random() }
    }

    /// Oldest first. None if what is kept does not follow on from this commit.
    pub fn news_since(self, rows: &dyn Rows) -> Result<Option<Vec<News>>> {
        let latest = Self::latest(rows)?;
        let news = self.news_up_to(rows, latest.number)?;
        Ok(Some(news).filter(|news| news.last().map_or(self, |last| last.mark) == latest))
    }

    /// As much as follows on from this commit.
    pub fn news_up_to(self, rows: &dyn Rows, last: u64) -> Result<Vec<News>> {
        let mut all: Vec<News> = Vec::new();
        for row in NEWS.scan(rows, self.number + 1..=last, Order::Asc) {
            let (_, news) = row?;
            if news.previous != all.last().map_or(self, |before| before.mark) {
                break;
            }
            all.push(news);
        }
        Ok(all)
    }

    /// Ask with the lease held, so that the commit cannot still be on its way.
    pub fn has_landed(self, rows: &dyn Rows) -> Result<bool> {
        match NEWS.get(rows, &self.number)? {
            Some(news) => Ok(news.mark == self),
            None if Self::latest(rows)?.number < self.number => Ok(false),
            None => Err(outcome_unknown()),
        }
    }
}

pub fn outcome_unknown() -> Error {
    let message = "the database was lost during the commit, which may or may not have been made";
    Error::new(Kind::Unavailable, "store_unavailable", message)
}

impl News {
    pub fn store(&self, rows: &mut Transaction) {
        LATEST.put(rows, &(), &self.mark);
        NEWS.put(rows, &self.mark.number, self);
        if let Some(oldest) = self.mark.number.checked_sub(KEPT) {
            NEWS.delete(rows, &oldest);
        }
    }
}
