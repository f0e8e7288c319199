//! Gives each row a checksum, since PostgreSQL checks its pages only if it was set up to.

use bytes::Bytes;
use wakeline_base::error::Result;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::table::scan_raw_after;
use crate::{Progress, Rows, Store, Table, Transaction, Writes};

/// Has a row until all rows of format 1 have a checksum. It holds the table and the key that the last commit
/// reached, if there has been one.
const UNCHECKED: Table<(), Option<(String, Option<Bytes>)>> = Table::new("_unchecked");

const ROWS_PER_COMMIT: usize = 1000;
const BYTES_PER_COMMIT: usize = 4 << 20;

pub(super) fn of(full_key: &[u8], value: &[u8]) -> i64 {
    xxh3_64_with_seed(value, xxh3_64(full_key)).cast_signed()
}

/// Writes each row of format 1 again, which gives it a checksum. It goes on from where it was after a crash, and
/// several nodes can do it at once.
pub(super) fn fill_in(store: &dyn Store) -> Result<()> {
    let mut progress = None;
    loop {
        let mut transaction = Transaction::begin(store)?;
        let Some(reached) = UNCHECKED.get(&transaction, &())? else { return Ok(()) };
        let (table, after) = reached.unwrap_or_default();
        let (mut writes, mut last, mut bytes) = (Writes::default(), None, 0);
        for row in scan_raw_after(&transaction, &table, after.as_deref()).take(ROWS_PER_COMMIT) {
            let (key, value) = row?;
            bytes += value.len();
            writes.table_mut(table.clone()).insert(last.insert(key).clone(), Some(value));
            if bytes >= BYTES_PER_COMMIT {
                break;
            }
        }
        let progress = progress.get_or_insert_with(|| Progress::new("adding checksums to the store", None));
        progress.advance(writes.table(&table).count() as u64);

        let next = match last {
            Some(key) => Some((table, Some(key))),
            None => transaction.tables()?.into_iter().find(|next| *next > table).map(|next| (next, None)),
        };
        transaction.write_all(&writes);
        match next {
            Some(_) => UNCHECKED.put(&mut transaction, &(), &next),
            None => UNCHECKED.delete(&mut transaction, &()),
        }
        transaction.commit()?;
    }
}
