//! The tables in one redb file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use redb::backends::FileBackend;
use redb::{Database, DatabaseError, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable};
use redb::{TableDefinition, TableError, TableHandle};

use crate::error::{Error, Result};
use crate::page::Order;
use crate::store::{KeyRange, Row, Rows, SoleTurn, Store, Turn, Wanted, Writes, unavailable};

const CACHE_BYTES: usize = 64 << 20;

type Raw = &'static [u8];

#[derive(Clone)]
pub struct Tree(Arc<Database>);

impl Tree {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let file = super::open_file(path)?;
            Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(FileBackend::new(file))
        };
        open().map(|database| Self(database.into())).map_err(|cause| match cause {
            DatabaseError::DatabaseAlreadyOpen => {
                Error::conflict("store_in_use", format!("another server is using {}", path.display()))
            }
            cause => unavailable(format_args!("{} cannot be opened: {cause}", path.display())),
        })
    }

    pub fn read(&self) -> Result<Snapshot> {
        Ok(Snapshot { transaction: self.0.begin_read().map_err(unavailable)?, tables: RefCell::default() })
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
        Ok(Box::new(self.read()?))
    }

    fn begin(&self, _: &Wanted) -> Result<Box<dyn Turn>> {
        let tree = self.clone();
        Ok(Box::new(SoleTurn(self.snapshot()?, move |writes: &Writes| {
            tree.write(writes).map_err(unavailable)
        })))
    }
}

pub struct Snapshot {
    transaction: ReadTransaction,
    tables: RefCell<BTreeMap<String, ReadOnlyTable<Raw, Raw>>>,
}

impl Snapshot {
    /// Gives nothing if the table does not exist yet.
    fn read<T>(
        &self,
        name: &str,
        read: impl FnOnce(&ReadOnlyTable<Raw, Raw>) -> Result<T, redb::StorageError>,
    ) -> Result<Option<T>> {
        let mut tables = self.tables.borrow_mut();
        if !tables.contains_key(name) {
            match self.transaction.open_table(definition(name)) {
                Err(TableError::TableDoesNotExist(_)) => return Ok(None),
                opened => tables.insert(name.into(), opened.map_err(unavailable)?),
            };
        }
        read(&tables[name]).map(Some).map_err(unavailable)
    }
}

impl Rows for Snapshot {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        let value =
            self.read(table, |table| Ok(table.get(key)?.map(|it| Bytes::copy_from_slice(it.value()))));
        value.map(Option::flatten)
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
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

    fn tables(&self) -> Result<Vec<String>> {
        Ok(self.transaction.list_tables().map_err(unavailable)?.map(|table| table.name().into()).collect())
    }
}
