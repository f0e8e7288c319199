//! Records how much was written when, which turns a size limit into a time. Neither store can cheaply report
//! its size.

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::Moment;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table, Transaction};

use super::Expiring;
use crate::engine::Context;

const BYTES_PER_NOTE: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Growth {
    /// The key is the moment, and a random number that tells apart two records of the same moment.
    key: (Moment, u64),
    bytes: u64,
}

impl Expiring for Growth {
    type Key = (Moment, u64);
    const TABLE: Table<Self::Key, Self> = Table::new("growth");

    fn expire(self, cx: &mut Context, _: Time) -> Result<()> {
        Self::TABLE.delete(cx.rows, &self.key);
        Ok(())
    }
}

/// Counts the bytes of a transaction that is about to be committed. `unnoted` carries over from one transaction
/// to the next.
pub(crate) fn note_growth(rows: &mut Transaction, unnoted: &mut u64, now: Moment) {
    *unnoted += rows.writes().bytes() as u64;
    if *unnoted >= BYTES_PER_NOTE {
        let growth = Growth { key: (now, rand::random()), bytes: std::mem::take(unnoted) };
        Growth::TABLE.put(rows, &growth.key, &growth);
    }
}

/// Returns the moment since which this many bytes have been written, or `None` if fewer ever were.
pub(super) fn start_of_latest(rows: &dyn Rows, mut bytes: u64) -> Result<Option<Moment>> {
    for row in Growth::TABLE.scan(rows, .., Order::Desc) {
        let ((at, _), growth) = row?;
        let Some(left) = bytes.checked_sub(growth.bytes) else { return Ok(Some(at)) };
        bytes = left;
    }
    Ok(None)
}
