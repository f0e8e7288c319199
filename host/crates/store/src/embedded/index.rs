//! The index, a redb file that gives the place of each row's record. All that it holds can be found again from
//! the segments.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use parking_lot::RwLock;
use redb::backends::FileBackend;
use redb::{
    Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, StorageBackend,
    TableDefinition, TableError, TableHandle, WriteTransaction,
};
use wakeline_base::order::Order;

use super::files::{self, INDEX, INDEX_SUMS, damage};
use super::journal::Position;
use super::pages::{self, CheckedPages};
use super::record::{Address, Place, Record};
use super::segments::Segments;
use super::untouched::UntouchedFile;
use crate::KeyRange;

const CACHE_BYTES: usize = 64 << 20;
/// The index has a copy of a value up to this size, which is room for a cursor or a count. It can have no more,
/// because nothing erases its free pages.
const COPIED_BYTES: usize = 16;
const ENTRIES_PER_READ: usize = 1024;

/// The names of the index's own tables start with this, and those of the store's never do.
const OWN_TABLES: char = '#';
/// The end of the last commit that the index has, and its link.
const POSITION: TableDefinition<(), (u64, u64)> = TableDefinition::new("#position");

type Raw = &'static [u8];

/// What the index has for one row.
pub(super) struct Entry {
    pub(super) place: Place,
    copy: Option<Bytes>,
}

impl Entry {
    /// A copy comes first, where a release that knows no places reads it as the value.
    pub(super) fn encode(Record { value, place, .. }: &Record, bytes: &mut Vec<u8>) {
        bytes.clear();
        bytes.extend(if value.len() <= COPIED_BYTES { *value } else { &[] });
        bytes.extend(place.at.to_bits().to_be_bytes());
        bytes.extend(place.bytes.to_be_bytes());
    }

    pub(super) fn decode(stored: &[u8]) -> io::Result<Self> {
        let parts =
            stored.split_last_chunk().and_then(|(rest, bytes)| Some((rest.split_last_chunk()?, bytes)));
        let ((copy, at), bytes) =
            parts.ok_or_else(|| damage(format!("{INDEX} has an entry with no place")))?;
        let place =
            Place { at: Address::from_bits(u64::from_be_bytes(*at)), bytes: u32::from_be_bytes(*bytes) };
        Ok(Self { place, copy: (!copy.is_empty()).then(|| Bytes::copy_from_slice(copy)) })
    }

    pub(super) fn value(self, segments: &Segments, table: &str, key: &[u8]) -> io::Result<Bytes> {
        self.copy.map_or_else(|| segments.value(self.place, table, key), Ok)
    }
}

pub(super) struct Index {
    folder: PathBuf,
    /// This is `None` after a failed write, since redb then refuses everything until it is opened again.
    database: RwLock<Option<Database>>,
}

impl Index {
    /// Refers to a folder's index, which is opened when it is first used.
    pub(super) fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), database: RwLock::default() }
    }

    /// Makes an index that has no rows, for a journal that starts here.
    pub(super) fn create(folder: &Path, start: Position) -> io::Result<()> {
        [INDEX_SUMS, INDEX].into_iter().try_for_each(|name| files::create(&folder.join(name)).map(drop))?;
        Self::at(folder).write(|transaction| set_position(transaction, start))
    }

    /// Opens a folder's index so that nothing reaches its files.
    pub(super) fn untouched(folder: &Path) -> io::Result<Self> {
        let database = open(|name| UntouchedFile::open(folder, name))?;
        Ok(Self { folder: folder.into(), database: Some(database).into() })
    }

    /// Reads every page that is in use, including those in which redb keeps account of the others.
    pub(super) fn check_every_page(self) -> io::Result<()> {
        let Some(mut database) = self.database.into_inner() else { return Ok(()) };
        pages::contain(|| database.check_integrity().map(drop).map_err(to_io))
    }

    fn with<T>(&self, work: impl FnOnce(&Database) -> Result<T, redb::Error>) -> io::Result<T> {
        loop {
            if let Some(database) = &*self.database.read() {
                return work(database).map_err(to_io);
            }
            let mut database = self.database.write();
            if database.is_none() {
                let file = |name: &str| File::options().read(true).write(true).open(self.folder.join(name));
                *database = Some(open(|name| file(name).map(FileBackend::new))?);
            }
        }
    }

    pub(super) fn read(&self) -> io::Result<IndexSnapshot> {
        let transaction =
            self.with(|database| Ok(pages::isolate(|| database.begin_read().map_err(to_io))?))?;
        Ok(IndexSnapshot { transaction, tables: RefCell::default() })
    }

    /// Commits what `write` does, and returns once that is on disk.
    pub(super) fn write(
        &self,
        write: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>,
    ) -> io::Result<()> {
        let written = pages::contain(|| {
            self.with(|database| {
                let mut transaction = database.begin_write()?;
                // Without this, opening after a crash reads the whole file.
                transaction.set_quick_repair(true);
                write(&transaction)?;
                Ok(transaction.commit()?)
            })
        });
        // Closing it also ends its snapshots, whose pages the next handle would know nothing of.
        written.inspect_err(|_| *self.database.write() = None)
    }
}

fn open<B: StorageBackend>(file: impl Fn(&str) -> io::Result<B>) -> io::Result<Database> {
    let backend = CheckedPages { pages: file(INDEX)?, sums: file(INDEX_SUMS)? };
    pages::contain(|| {
        Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(backend).map_err(to_io)
    })
}

pub(super) fn to_io(error: impl Into<redb::Error>) -> io::Error {
    match error.into() {
        redb::Error::Io(error) => error,
        redb::Error::Corrupted(why) => damage(format!("{INDEX}: {why}")),
        error => io::Error::other(error.to_string()),
    }
}

pub(super) fn definition(table: &str) -> TableDefinition<'_, Raw, Raw> {
    TableDefinition::new(table)
}

pub(super) fn set_position(
    transaction: &WriteTransaction,
    Position { at, link }: Position,
) -> Result<(), redb::Error> {
    transaction.open_table(POSITION)?.insert((), (at.to_bits(), link))?;
    Ok(())
}

/// A read transaction of redb's, which keeps each table open once it has been read.
pub(super) struct IndexSnapshot {
    transaction: ReadTransaction,
    tables: RefCell<BTreeMap<String, Option<ReadOnlyTable<Raw, Raw>>>>,
}

impl IndexSnapshot {
    /// Makes a read whose failure affects no other.
    pub(super) fn read<T>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, redb::Error>,
    ) -> io::Result<T> {
        pages::isolate(|| read(&self.transaction).map_err(to_io))
    }

    /// Calls `read` on a table, or returns the default value if the table does not exist yet.
    fn read_table<T: Default>(
        &self,
        name: &str,
        read: impl FnOnce(&ReadOnlyTable<Raw, Raw>) -> Result<T, redb::Error>,
    ) -> io::Result<T> {
        self.read(|transaction| {
            let mut tables = self.tables.borrow_mut();
            if !tables.contains_key(name) {
                tables.insert(name.into(), if_it_exists(transaction.open_table(definition(name)))?);
            }
            tables[name].as_ref().map_or_else(|| Ok(T::default()), read)
        })
    }

    pub(super) fn position(&self) -> io::Result<Position> {
        let stored =
            self.read(|transaction| Ok(transaction.open_table(POSITION)?.get(())?.map(|it| it.value())))?;
        let (at, link) = stored.ok_or_else(|| damage(format!("{INDEX} has no position")))?;
        Ok(Position { at: Address::from_bits(at), link })
    }

    pub(super) fn get(&self, table: &str, key: &[u8]) -> io::Result<Option<Entry>> {
        self.read_table(table, |table| Ok(table.get(key)?.map(|it| Entry::decode(it.value())).transpose()?))
    }

    pub(super) fn range(
        &self,
        table: &str,
        keys: KeyRange<'_>,
        order: Order,
        limit: usize,
    ) -> io::Result<Vec<(Bytes, Entry)>> {
        self.read_table(table, |table| {
            let entries = order.arrange(table.range(keys)?).take(limit).map(|entry| {
                let (key, stored) = entry?;
                Ok((Bytes::copy_from_slice(key.value()), Entry::decode(stored.value())?))
            });
            entries.collect()
        })
    }

    /// Visits all of a table's entries, in order.
    pub(super) fn walk(
        &self,
        table: &str,
        mut visit: impl FnMut(Bytes, Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut last: Option<Bytes> = None;
        loop {
            let rest = (last.as_deref().map_or(Unbounded, Excluded), Unbounded);
            let entries = self.range(table, rest, Order::Asc, ENTRIES_PER_READ)?;
            let Some((key, _)) = entries.last() else { return Ok(()) };
            last = Some(key.clone());
            entries.into_iter().try_for_each(|(key, entry)| visit(key, entry))?;
        }
    }

    pub(super) fn tables(&self) -> io::Result<Vec<String>> {
        self.read(|transaction| {
            let names = transaction.list_tables()?.map(|table| table.name().to_owned());
            Ok(names.filter(|name| !name.starts_with(OWN_TABLES)).collect())
        })
    }
}

pub(super) fn if_it_exists<T>(opened: Result<T, TableError>) -> Result<Option<T>, TableError> {
    match opened {
        Err(TableError::TableDoesNotExist(_)) => Ok(None),
        opened => opened.map(Some),
    }
}
