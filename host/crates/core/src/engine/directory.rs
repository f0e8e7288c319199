//! Keeps the directory in step with the store. [`crate::wiring`] says which records it holds.

use std::sync::Arc;

use imbl::OrdMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::Result;
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table, Writes};

use super::Context;
use crate::wiring::{Directory, RECORD_KINDS};

/// The directory's records of one kind.
pub(crate) type Records<T> = OrdMap<<T as DirectoryRecord>::Key, Arc<T>>;

/// A kind of record in the directory.
pub trait DirectoryRecord: Clone + Serialize + DeserializeOwned {
    /// The type by which a record is found, in the store and in memory.
    type Key: Key + Ord + Clone;
    /// The table that stores records of this kind.
    const TABLE: Table<Self::Key, Self>;

    /// Returns the key under which this record is stored.
    fn key(&self) -> Self::Key;
    /// Returns the directory's map for this kind of record.
    fn records(directory: &mut Directory) -> &mut Records<Self>;

    /// Adds the record to the directory's secondary indexes.
    fn index(&self, _: &mut Directory) {}
    /// Removes the record from the directory's secondary indexes.
    fn unindex(&self, _: &mut Directory) {}

    /// Writes the record to both the store and the command's directory.
    fn save(self, cx: &mut Context) {
        Self::TABLE.put(cx.rows, &self.key(), &self);
        Arc::make_mut(&mut cx.directory).insert(self);
    }

    /// Removes the record from both the store and the command's directory.
    fn delete(&self, cx: &mut Context) {
        Self::TABLE.delete(cx.rows, &self.key());
        Arc::make_mut(&mut cx.directory).remove::<Self>(&self.key());
    }
}

/// The type-erased operations on one kind of record.
pub(crate) struct RecordKind {
    table: &'static str,
    load: fn(&mut Directory, &dyn Rows) -> Result<()>,
    follow: fn(&mut Directory, &Writes) -> Result<()>,
}

impl RecordKind {
    pub(crate) const fn of<T: DirectoryRecord>() -> Self {
        Self { table: T::TABLE.name(), load: Directory::load_all::<T>, follow: Directory::follow::<T> }
    }
}

impl Directory {
    /// Builds the directory by reading all of its records from the store.
    pub fn load(rows: &dyn Rows) -> Result<Self> {
        let mut directory = Self::default();
        RECORD_KINDS.iter().try_for_each(|kind| (kind.load)(&mut directory, rows)).map(|()| directory)
    }

    /// Returns the part of a commit that another node's directory needs.
    pub(crate) fn part_of(writes: &Writes) -> Writes {
        writes.only(&RECORD_KINDS.map(|kind| kind.table))
    }

    /// Returns the directory that results from applying a commit's writes to this one.
    pub fn after(self: &Arc<Self>, writes: &Writes) -> Result<Arc<Self>> {
        if writes.is_empty() {
            return Ok(self.clone());
        }
        let mut next = Self::clone(self);
        RECORD_KINDS.iter().try_for_each(|kind| (kind.follow)(&mut next, writes)).map(|()| next.into())
    }

    fn load_all<T: DirectoryRecord>(&mut self, rows: &dyn Rows) -> Result<()> {
        T::TABLE.scan(rows, .., Order::Asc).try_for_each(|row| row.map(|(_, record)| self.insert(record)))
    }

    fn follow<T: DirectoryRecord>(&mut self, writes: &Writes) -> Result<()> {
        let changes = T::TABLE.changes_in(writes)?;
        // All are removed first, since one record may have taken a name that another gave up.
        changes.iter().for_each(|(key, _)| self.remove::<T>(key));
        changes.into_iter().filter_map(|(_, record)| record).for_each(|record| self.insert(record));
        Ok(())
    }

    fn insert<T: DirectoryRecord>(&mut self, record: T) {
        self.remove::<T>(&record.key());
        record.index(self);
        T::records(self).insert(record.key(), Arc::new(record));
    }

    fn remove<T: DirectoryRecord>(&mut self, key: &T::Key) {
        if let Some(record) = T::records(self).remove(key) {
            record.unindex(self);
        }
    }
}
