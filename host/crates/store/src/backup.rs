//! A whole store as one stream, which restores into a store of either kind. `docs/backup.md` has the format.

use std::io::{self, BufRead, BufReader, Read, Write};

use bytes::Bytes;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::time::Time;

use crate::table::scan_raw;
use crate::{DAMAGED, Row, Rows, Store, Table, Transaction, Writes, encode, format};

const FORMAT: &str = "wakeline-backup";
const VERSION: u32 = 1;
/// The only tables that a server leaves if it refuses to start. A store with nothing else counts as empty.
const TABLES_MADE_AT_START: [&str; 2] = ["log_head", "log_tail"];
/// A back-up that met a damaged record ends with one row of this table, whose value says which.
const DAMAGE: &str = "_damage";
const DELETIONS_PER_COMMIT: usize = 10_000;
const BYTES_PER_COMMIT: usize = 4 << 20;

/// This table has a row from a restore's first commit to its last. The number identifies that restore.
const RESTORING: Table<(), u64> = Table::new("_restoring");

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    store_format: u32,
    taken_at: String,
}

/// Lists the tables that a back-up holds. The format's table, and those whose names start with `_`, describe
/// the store that they are in and mean nothing in another.
fn tables_with_data(rows: &dyn Rows) -> Result<impl Iterator<Item = String>> {
    Ok(rows.tables()?.into_iter().filter(|table| !table.starts_with('_') && table != format::TABLE))
}

/// Writes a back-up of `rows`. A failure leaves the zstd frame unfinished, so partial output cannot pass for
/// a back-up. If the cause is a damaged record, the output ends by naming it.
pub fn write(rows: &dyn Rows, now: Time, output: impl Write) -> Result<()> {
    let cut_off = |cause: io::Error| Error::internal(format!("a back-up was cut off: {cause}"));
    let mut output = zstd::Encoder::new(output, 1).map_err(cut_off)?;
    output.include_checksum(true).map_err(cut_off)?;
    let header = Header {
        format: FORMAT.into(),
        version: VERSION,
        store_format: format::VERSION,
        taken_at: now.to_string(),
    };
    output.write_all(&encode(&header)).map_err(cut_off)?;
    let mut write_row =
        |table: &str, row: Row| output.write_all(&encode(&(table, row.0, row.1))).map_err(cut_off);
    let written = tables_with_data(rows).and_then(|mut tables| {
        tables.try_for_each(|table| scan_raw(rows, &table).try_for_each(|row| write_row(&table, row?)))
    });
    if let Some(damage) = written.as_ref().err().filter(|error| error.code == DAMAGED) {
        write_row(DAMAGE, (Bytes::new(), damage.message.clone().into()))?;
        output.flush().map_err(cut_off)?;
    }
    written.and_then(|()| output.finish().map(drop).map_err(cut_off))
}

/// A back-up that is being read, to be verified or restored.
pub struct Backup<R> {
    input: BufReader<zstd::Decoder<'static, BufReader<R>>>,
    /// When the back-up was taken, in RFC 3339.
    pub taken_at: String,
    store_format: u32,
}

impl<R: Read> Backup<R> {
    /// Reads the header, and refuses input that is not a back-up or that a newer release made.
    pub fn open(input: R) -> Result<Self> {
        let mut input = BufReader::new(zstd::Decoder::new(input).map_err(damaged)?);
        let header = read_value::<Header>(&mut input).ok().filter(|header| header.format == FORMAT);
        match header
            .ok_or_else(|| Error::invalid("it is not a back-up of Wakeline's, or its start is damaged"))?
        {
            Header {
                version: VERSION, store_format: store_format @ ..=format::VERSION, taken_at, ..
            } => Ok(Self { input, taken_at, store_format }),
            _ => Err(Error::conflict(
                "unknown_format",
                "a newer Wakeline made it; restore it with that release",
            )),
        }
    }

    fn next_row(&mut self) -> Result<Option<(String, Bytes, Bytes)>> {
        let is_over = self.input.fill_buf().map_err(damaged)?.is_empty();
        match (!is_over).then(|| read_value::<(String, Bytes, Bytes)>(&mut self.input)).transpose()? {
            Some((table, _, why)) if table == DAMAGE => Err(Error::conflict(
                DAMAGED,
                format!("it is not whole, since {}", String::from_utf8_lossy(&why)),
            )),
            row => Ok(row),
        }
    }

    /// Reads the back-up to its end, which checks its checksum, and returns how many rows it has.
    pub fn verify(mut self) -> Result<u64> {
        std::iter::from_fn(|| self.next_row().transpose()).map(|row| row.map(|_| 1)).sum()
    }

    /// Writes every row into `store`, over several commits. The store must be empty, or hold only what an
    /// earlier restore left unfinished.
    pub fn restore(mut self, store: &dyn Store) -> Result<()> {
        let (mut start, restore) = (Transaction::begin(store)?, Restore { store, number: rand::random() });
        if RESTORING.get(&start, &())?.is_none()
            && tables_with_data(&start)?.any(|table| !TABLES_MADE_AT_START.contains(&&*table))
        {
            let message =
                "the store is not empty; restore into a new folder or database, before any server uses it";
            return Err(Error::conflict("store_not_empty", message));
        }
        RESTORING.put(&mut start, &(), &restore.number);
        start.commit()?;
        restore.delete_leftovers()?;

        let (mut writes, mut bytes) = (Writes::default(), 0);
        while let Some((table, key, value)) = self.next_row()? {
            bytes += key.len() + value.len();
            writes.table_mut(table).insert(key, Some(value));
            if bytes >= BYTES_PER_COMMIT {
                restore.begin(std::mem::take(&mut writes))?.commit()?;
                bytes = 0;
            }
        }
        let mut end = restore.begin(writes)?;
        format::schedule_migration(&mut end, self.store_format)?;
        RESTORING.delete(&mut end, &());
        end.commit()
    }
}

/// A restore in progress. Each of its commits first checks that no later restore has replaced it.
struct Restore<'a> {
    store: &'a dyn Store,
    number: u64,
}

impl Restore<'_> {
    fn begin(&self, writes: Writes) -> Result<Transaction> {
        let transaction = Transaction::resume(self.store, writes)?;
        if RESTORING.get(&transaction, &())? != Some(self.number) {
            return Err(Error::conflict(
                "restore_replaced",
                "another restore has begun there, and takes this one's place",
            ));
        }
        Ok(transaction)
    }

    fn delete_leftovers(&self) -> Result<()> {
        let leftovers = self.store.snapshot()?;
        for table in tables_with_data(&*leftovers)? {
            for chunk in &scan_raw(&*leftovers, &table).chunks(DELETIONS_PER_COMMIT) {
                let mut writes = Writes::default();
                for row in chunk {
                    writes.table_mut(table.clone()).insert(row?.0, None);
                }
                self.begin(writes)?.commit()?;
            }
        }
        Ok(())
    }
}

/// Fails if a restore into this store has begun and not finished, so that no server runs on part of the data.
pub fn refuse_half_restored(rows: &dyn Rows) -> Result<()> {
    let message = "a restore into this store has not finished; wait for it, or run `wakeline restore` again";
    RESTORING.get(rows, &())?.map_or(Ok(()), |_| Err(Error::conflict("restore_unfinished", message)))
}

fn read_value<T: DeserializeOwned>(input: impl Read) -> Result<T> {
    rmp_serde::from_read(input).map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("it is cut short or damaged: {cause}"))
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;
    use wakeline_base::order::Order;

    use super::*;
    use crate::EmbeddedStore;

    const NOISE: Table<u32, Bytes> = Table::new("noise");

    fn backup_of(keys: std::ops::Range<u32>) -> Vec<u8> {
        let (folder, mut file) = (TempDir::new().unwrap(), Vec::new());
        let store = EmbeddedStore::open(folder.path()).unwrap();
        let mut transaction = Transaction::begin(&store).unwrap();
        keys.for_each(|key| NOISE.put(&mut transaction, &key, &vec![key as u8; 10_000].into()));
        transaction.commit().unwrap();
        write(&*store.snapshot().unwrap(), Time::from_millis(0), &mut file).unwrap();
        file
    }

    #[test]
    fn no_cut_and_no_changed_byte_passes_for_another_backup() {
        let whole = backup_of(0..3);
        let verify = |bytes: &[u8]| Backup::open(bytes).and_then(Backup::verify).ok();
        assert_eq!(verify(&whole), Some(3));
        for place in 0..whole.len() {
            assert_eq!(verify(&whole[..place]), None, "cut at {place}");
            let mut changed = whole.clone();
            changed[place] ^= 1;
            let is_the_same =
                || zstd::decode_all(&changed[..]).unwrap() == zstd::decode_all(&whole[..]).unwrap();
            assert!(verify(&changed).is_none() || is_the_same(), "changed at {place}");
        }
    }

    #[test]
    fn a_restore_that_was_cut_off_serves_nothing_and_leaves_nothing_in_the_next() {
        let folder = TempDir::new().unwrap();
        let (store, first) = (EmbeddedStore::open(folder.path()).unwrap(), backup_of(0..1000));
        let keys = || {
            Vec::from_iter(NOISE.scan(&*store.snapshot().unwrap(), .., Order::Asc).map(|it| it.unwrap().0))
        };

        Backup::open(&first[..first.len() - 9]).unwrap().restore(&store).unwrap_err();
        assert!(!keys().is_empty() && refuse_half_restored(&*store.snapshot().unwrap()).is_err());

        Backup::open(&backup_of(2000..2002)[..]).unwrap().restore(&store).unwrap();
        assert_eq!(keys(), [2000, 2001]);
        refuse_half_restored(&*store.snapshot().unwrap()).unwrap();
    }
}
