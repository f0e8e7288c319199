//! What has gone wrong with a store's reads: the records that were found damaged, and the last failure.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use ulid::Ulid;
use wakeline_base::error::{Error, Kind};

use crate::unavailable;

/// The code of the error for a record that fails its check.
pub const DAMAGED: &str = "store_damaged";

/// Only this many damaged records are remembered, since each is a series in the metrics.
const NAMED_RECORDS: usize = 100;
/// A store counts as failing for this long after a read has failed.
const FAILING_TIME: Duration = Duration::from_secs(2);

/// The troubles that a store has met since it was opened.
#[derive(Default)]
pub struct Health {
    damaged: Mutex<BTreeSet<String>>,
    failed_at: Mutex<Option<Instant>>,
    /// The reason why the store takes no more commits.
    halt: Mutex<Option<Error>>,
}

impl Health {
    /// Names the first damaged records that were met.
    pub fn damaged_records(&self) -> Vec<String> {
        self.damaged.lock().iter().cloned().collect()
    }

    /// Whether a read has just failed, or the store has stopped taking commits.
    pub fn is_failing(&self) -> bool {
        self.halt.lock().is_some() || self.failed_at.lock().is_some_and(|at| at.elapsed() < FAILING_TIME)
    }

    /// Logs a damaged record the first time that it is met, and returns the error for its reader. That is not
    /// [`Kind::Unavailable`], since trying again is no use and all other work can go on.
    pub(crate) fn found_damage(&self, record: String, cause: impl Display) -> Error {
        let message = format!("the stored record {record} is damaged ({cause})");
        let mut damaged = self.damaged.lock();
        if damaged.len() >= NAMED_RECORDS || damaged.insert(record.clone()) {
            tracing::error!(record, %cause, "a stored record is damaged");
        }
        Error::new(Kind::Internal, DAMAGED, message)
    }

    /// Logs a read that the disk refused, and returns the error for its reader.
    pub(crate) fn read_failed(&self, record: String, cause: impl Display) -> Error {
        tracing::error!(record, %cause, "a read from the store failed");
        *self.failed_at.lock() = Some(Instant::now());
        unavailable(format_args!("{record} cannot be read: {cause}"))
    }

    /// Refuses every later commit, because of damage that none could get past.
    pub(crate) fn halt(&self, damage: Error) {
        *self.halt.lock() = Some(Error { kind: Kind::Unavailable, ..damage });
    }

    pub(crate) fn check_not_halted(&self) -> Result<(), Error> {
        self.halt.lock().clone().map_or(Ok(()), Err)
    }
}

/// Goes on without a damaged record, which has been reported already. Any other error stays one.
pub fn or_default_if_damaged<T: Default>(error: Error) -> Result<T, Error> {
    if error.code == DAMAGED { Ok(T::default()) } else { Err(error) }
}

/// Names a record by its table and key. Most keys are a cursor or some ids, which are written as the API writes
/// them after their prefix.
pub fn record_name(table: &str, key: &[u8]) -> String {
    match (key.as_chunks(), key.try_into()) {
        (([], []), _) => table.into(),
        ((ids, []), _) => format!("{table}/{}", ids.iter().map(|id| Ulid::from_bytes(*id)).join("/")),
        (_, Ok(cursor)) => format!("{table}/{:012x}", u64::from_be_bytes(cursor)),
        _ => format!("{table}/{}", hex::encode(key)),
    }
}

#[cfg(test)]
mod tests {
    use wakeline_base::cursor::Cursor;
    use wakeline_base::ids::{Id, RowId, TableId};
    use wakeline_base::key::Key;

    use super::*;

    #[test]
    fn a_record_is_named_as_the_api_names_it() {
        let (cursor, table, row) =
            (Cursor::random_start(), TableId::from_bits(7), RowId::from_bits(1 << 100));

        assert_eq!(record_name("events", &cursor.to_bytes()), cursor.to_string().replace("cur_", "events/"));
        let expected = format!("rows/{table}/{row}").replace("tbl_", "").replace("row_", "");
        assert_eq!(record_name("rows", &(table, row).to_bytes()), expected);
        assert_eq!([record_name("one", &[]), record_name("other", b"ab")], ["one", "other/6162"]);
    }
}
