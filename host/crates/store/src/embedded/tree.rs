//! The tables in one redb file.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use redb::backends::FileBackend;
use redb::{
    Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition, TableError,
    TableHandle,
};
use wakeline_base::error::Result;
use wakeline_base::order::Order;

use super::heap::{self, Heap, PIECES};
use crate::{KeyRange, PrefetchSet, Row, Rows, SoleWriteLock, Store, WriteLock, Writes, unavailable};

const CACHE_BYTES: usize = 64 << 20;

type Raw = &'static [u8];

/// The redb file, as a store of its own. It is opened when it is first used.
#[derive(Clone)]
pub(super) struct Tree {
    path: PathBuf,
    /// This is reset to `None` after a failed write, since redb then refuses everything until it is reopened.
    database: Arc<Mutex<Option<Arc<Database>>>>,
}

impl Tree {
    pub(super) fn at(path: &Path) -> Self {
        Self { path: path.into(), database: Arc::default() }
    }

    fn database(&self) -> Result<Arc<Database>> {
        let mut database = self.database.lock();
        if let Some(open) = &*database {
            return Ok(open.clone());
        }
        let open = || {
            let file = super::open_file(&self.path)?;
            Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(FileBackend::new(file))
        };
        let opened = open().map_err(|cause| unavailable(format_args!("it cannot be opened: {cause}")))?;
        Ok(database.insert(opened.into()).clone())
    }

    pub(super) fn read(&self) -> Result<TreeSnapshot> {
        TreeSnapshot::of(&*self.database()?)
    }

    fn write(&self, writes: &Writes) -> Result<()> {
        let written = write(&*self.database()?, writes);
        written.map_err(unavailable).inspect_err(|_| *self.database.lock() = None)
    }
}

fn write(database: &Database, writes: &Writes) -> Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
    // Without this, opening after a crash reads the whole file.
    transaction.set_quick_repair(true);
    let mut heap = Heap::new(transaction.open_table(PIECES)?)?;
    for (name, rows) in writes.tables() {
        let mut table = transaction.open_table(definition(name))?;
        for (key, value) in rows {
            let replaced = match value {
                Some(value) => table.insert(&key[..], &*heap.store(value)?)?,
                None => table.remove(&key[..])?,
            };
            replaced.map_or(Ok(()), |stored| heap.free(stored.value()))?;
        }
    }
    drop(heap);
    Ok(transaction.commit()?)
}

fn definition(name: &str) -> TableDefinition<'_, Raw, Raw> {
    TableDefinition::new(name)
}

impl Store for Tree {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        Ok(Box::new(self.read()?))
    }

    fn begin(&self, _: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let tree = self.clone();
        Ok(Box::new(SoleWriteLock(self.snapshot()?, move |writes: &Writes| tree.write(writes))))
    }
}

/// A read transaction of redb's, which keeps each table open once it has been read.
pub(super) struct TreeSnapshot {
    transaction: ReadTransaction,
    tables: RefCell<BTreeMap<String, ReadOnlyTable<Raw, Raw>>>,
    pieces: OnceCell<ReadOnlyTable<u64, Raw>>,
}

impl TreeSnapshot {
    pub(super) fn of(database: &Database) -> Result<Self> {
        let transaction = database.begin_read().map_err(unavailable)?;
        Ok(Self { transaction, tables: RefCell::default(), pieces: OnceCell::new() })
    }

    /// Calls `read` on a table, or returns the default value if the table does not exist yet.
    fn read<T: Default>(
        &self,
        name: &str,
        read: impl FnOnce(&ReadOnlyTable<Raw, Raw>) -> Result<T, redb::Error>,
    ) -> Result<T> {
        let mut tables = self.tables.borrow_mut();
        if !tables.contains_key(name) {
            match self.transaction.open_table(definition(name)) {
                Err(TableError::TableDoesNotExist(_)) => return Ok(T::default()),
                opened => tables.insert(name.into(), opened.map_err(unavailable)?),
            };
        }
        read(&tables[name]).map_err(unavailable)
    }

    fn value(&self, stored: &[u8]) -> Result<Bytes, redb::Error> {
        let Some(numbers) = heap::pieces_of(stored) else { return Ok(Bytes::copy_from_slice(stored)) };
        let pieces = match self.pieces.get() {
            Some(open) => open,
            None => self.transaction.open_table(PIECES).map(|opened| self.pieces.get_or_init(|| opened))?,
        };
        Ok(heap::join(pieces, numbers)?.into())
    }
}

impl Rows for TreeSnapshot {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        self.read(table, |table| table.get(key)?.map(|stored| self.value(stored.value())).transpose())
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        self.read(table, |table| {
            let rows = order.arrange(table.range(keys)?).take(limit).map(|row| {
                let (key, stored) = row?;
                Ok((Bytes::copy_from_slice(key.value()), self.value(stored.value())?))
            });
            rows.collect()
        })
    }

    fn tables(&self) -> Result<Vec<String>> {
        let tables = self.transaction.list_tables().map_err(unavailable)?;
        Ok(tables.map(|table| table.name().to_owned()).filter(|name| name != PIECES.name()).collect())
    }
}
