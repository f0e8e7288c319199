//! The tables in one redb file.

use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;

use bytes::Bytes;
use redb::backends::FileBackend;
use redb::{Database, DatabaseError, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable};
use redb::{TableDefinition, TableError};

use crate::error::{Error, Result};
use crate::page::Order;
use crate::store::{KeyRange, Row, Rows, Store, Writes, unavailable};

const CACHE_BYTES: usize = 64 << 20;

type Raw = &'static [u8];

pub struct Tree(Database);

impl Tree {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let file = super::open_file(path)?;
            Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(FileBackend::new(file))
        };
        open().map(Self).map_err(|cause| match cause {
            DatabaseError::DatabaseAlreadyOpen => {
                Error::conflict("store_in_use", format!("another server is using {}", path.display()))
            }
            cause => unavailable(format_args!("{} cannot be opened: {cause}", path.display())),
        })
    }

    fn write(&self, writes: &Writes) -> Result<(), redb::Error> {
        let mut transaction = self.0.begin_write()?;
        // Without this, opening after a crash reads the whole file.
        transaction.set_quick_repair(true);
        for (name, rows) in writes.tables() {
            let mut table = transaction.open_table(definition(name))?;
            for (key, value) in rows {
                match value {
                    Some(value) => table.insert(&key[..], &value[..])?,
                    None => table.remove(&key[..])?,
                };
            }
        }
        Ok(transaction.commit()?)
    }
}

fn definition(name: &str) -> TableDefinition<'_, Raw, Raw> {
    TableDefinition::new(name)
}

impl Store for Tree {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        Ok(Box::new(Snapshot {
            transaction: self.0.begin_read().map_err(unavailable)?,
            tables: RefCell::default(),
        }))
    }

    fn commit(&self, writes: &Writes) -> Result<()> {
        self.write(writes).map_err(unavailable)
    }
}

struct Snapshot {
    transaction: ReadTransaction,
    tables: RefCell<BTreeMap<&'static str, ReadOnlyTable<Raw, Raw>>>,
}

impl Snapshot {
    /// Gives nothing if the table does not exist yet.
    fn read<T>(
        &self,
        name: &'static str,
        read: impl FnOnce(&ReadOnlyTable<Raw, Raw>) -> Result<T, redb::StorageError>,
    ) -> Result<Option<T>> {
        let mut tables = self.tables.borrow_mut();
        let table = match tables.entry(name) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(closed) => match self.transaction.open_table(definition(name)) {
                Err(TableError::TableDoesNotExist(_)) => return Ok(None),
                opened => closed.insert(opened.map_err(unavailable)?),
            },
        };
        read(table).map(Some).map_err(unavailable)
    }
}

impl Rows for Snapshot {
    fn get(&self, table: &'static str, key: &[u8]) -> Result<Option<Bytes>> {
        let value =
            self.read(table, |table| Ok(table.get(key)?.map(|it| Bytes::copy_from_slice(it.value()))));
        value.map(Option::flatten)
    }

    fn range(&self, table: &'static str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        let rows = self.read(table, |table| {
            (order.arrange(table.range(keys)?))
                .take(limit)
                .map(|row| {
                    row.map(|(key, value)| {
                        (Bytes::copy_from_slice(key.value()), Bytes::copy_from_slice(value.value()))
                    })
                })
                .collect()
        })?;
        Ok(rows.unwrap_or_default())
    }
}
