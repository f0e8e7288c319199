//! A transaction: writes that are gathered under the write lock, and can be undone in part before the commit.

use std::cell::Cell;

use bytes::Bytes;
use wakeline_base::error::Result;
use wakeline_base::order::Order;

use crate::{KeyRange, PrefetchSet, Row, Rows, Store, WriteLock, Writes};

/// Writes gathered in memory over a snapshot, which reads see at once.
pub struct Transaction {
    lock: Box<dyn WriteLock>,
    writes: Writes,
    /// What each write since the last [`Self::keep`] replaced.
    undo: Vec<Replaced>,
    work: Cell<Work>,
}

/// What a transaction has asked of the store so far, including writes that were taken back.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// The reads, each of which may be a round trip.
    pub lookups: u64,
    /// The rows that those returned.
    pub rows_read: u64,
    /// The size of those rows' values.
    pub bytes_read: u64,
    /// The rows that were put or deleted.
    pub rows_written: u64,
    /// The size of the values that were put.
    pub bytes_written: u64,
}

struct Replaced {
    table: &'static str,
    key: Bytes,
    write: Option<Option<Bytes>>,
}

impl Transaction {
    /// Starts a transaction under a write lock that is already held.
    pub fn new(lock: Box<dyn WriteLock>) -> Self {
        Self { lock, writes: Writes::default(), undo: Vec::new(), work: Cell::default() }
    }

    /// Takes the store's write lock, with no prefetch, and starts a transaction.
    pub fn begin(store: &dyn Store) -> Result<Self> {
        Self::resume(store, Writes::default())
    }

    pub(super) fn resume(store: &dyn Store, writes: Writes) -> Result<Self> {
        Ok(Self { writes, ..Self::new(store.begin(&PrefetchSet::new())?) })
    }

    pub(super) fn write(&mut self, table: &'static str, key: Bytes, value: Option<Bytes>) {
        let work = self.work.get_mut();
        work.rows_written += 1;
        work.bytes_written += value.as_ref().map_or(0, Bytes::len) as u64;
        let write = self.writes.table_mut(table).insert(key.clone(), value);
        self.undo.push(Replaced { table, key, write });
    }

    /// Adds writes that cannot be taken back.
    pub(super) fn write_all(&mut self, writes: &Writes) {
        self.writes.absorb(writes);
    }

    /// Makes the writes so far safe from [`Self::discard`].
    pub fn keep(&mut self) {
        self.undo.clear();
    }

    /// Takes back the writes since the last [`Self::keep`].
    pub fn discard(&mut self) {
        while let Some(Replaced { table, key, write }) = self.undo.pop() {
            let table = self.writes.table_mut(table);
            match write {
                Some(write) => table.insert(key, write),
                None => table.remove(&key),
            };
        }
    }

    /// The writes that a commit would make now.
    pub fn writes(&self) -> &Writes {
        &self.writes
    }

    /// Lets the engine hold each command to a budget.
    pub fn work(&self) -> Work {
        self.work.get()
    }

    fn count_lookup<'a>(&self, values: impl IntoIterator<Item = &'a Bytes>) {
        let mut work = self.work.get();
        work.lookups += 1;
        for value in values {
            work.rows_read += 1;
            work.bytes_read += value.len() as u64;
        }
        self.work.set(work);
    }

    /// Makes all of the writes durable, or none, and releases the write lock.
    pub fn commit(self) -> Result<()> {
        self.lock.commit(&self.writes)
    }
}

impl Rows for Transaction {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        self.writes.get_over(self.lock.rows(), table, key).inspect(|value| self.count_lookup(value))
    }

    fn get_many(&self, table: &str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        let values = self.writes.get_many_over(self.lock.rows(), table, keys);
        values.inspect(|values| self.count_lookup(values.iter().flatten()))
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        let rows = self.writes.range_over(self.lock.rows(), table, keys, order, limit);
        rows.inspect(|rows| self.count_lookup(rows.iter().map(|(_, value)| value)))
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.writes.tables_over(self.lock.rows())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{EmbeddedStore, Table};

    const NUMBERS: Table<u8, u32> = Table::new("numbers");

    #[test]
    fn reads_agree_with_a_map_through_writes_discards_and_commits() {
        let folder = tempfile::tempdir().unwrap();
        let store = EmbeddedStore::open(folder.path()).unwrap();
        let mut random = StdRng::seed_from_u64(1);
        let mut transaction = Transaction::begin(&store).unwrap();
        let (mut model, mut kept) = (BTreeMap::new(), BTreeMap::new());

        for step in 0..3000 {
            let (key, other) = (random.random_range(0..60), random.random_range(0..60));
            match random.random_range(0..100) {
                0..55 => {
                    NUMBERS.put(&mut transaction, &key, &step);
                    model.insert(key, step);
                }
                55..85 => {
                    NUMBERS.delete(&mut transaction, &key);
                    model.remove(&key);
                }
                85..90 => {
                    transaction.discard();
                    model = kept.clone();
                }
                choice => {
                    transaction.keep();
                    kept = model.clone();
                    if choice >= 98 {
                        transaction.commit().unwrap();
                        transaction = Transaction::begin(&store).unwrap();
                    }
                }
            }

            assert_eq!(NUMBERS.get(&transaction, &other).unwrap(), model.get(&other).copied());
            let mut expected: Vec<_> =
                model.clone().into_iter().filter(|(k, _)| (key..other).contains(k)).collect();
            for order in [Order::Asc, Order::Desc] {
                let rows: Result<Vec<_>> = NUMBERS.scan(&transaction, key..other, order).collect();
                assert_eq!(rows.unwrap(), expected, "step {step}");
                expected.reverse();
            }
        }
    }
}
