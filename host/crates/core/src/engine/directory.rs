//! Keeps the directory in step with the store. [`crate::wiring`] says which records it holds.

use std::sync::Arc;

use imbl::OrdMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::Result;
use wakeline_base::ids::Id;
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_base::{crypto, text};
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

    /// Returns the entry by which [`Directory::namesakes`] finds the record, if it has a name.
    fn name_entry(&self) -> Option<NameEntry> {
        None
    }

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

/// Files a record under a digest of its name, in any letter case, and of whatever the name is unique within.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameEntry {
    digest: u128,
    id: u128,
}

impl NameEntry {
    pub(crate) fn new(within: Option<impl Id>, name: &str, id: impl Id) -> Self {
        let within = within.map_or(0, Id::bits).to_be_bytes();
        Self { digest: crypto::digest(&[&within, text::fold(name).as_bytes()]), id: id.bits() }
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

    /// Yields the ids that are filed under the same name as an entry, oldest first. Some may be of other kinds.
    pub(crate) fn namesakes<I: Id>(&self, NameEntry { digest, .. }: NameEntry) -> impl Iterator<Item = I> {
        let entries = self.names.range(NameEntry { digest, id: 0 }..=NameEntry { digest, id: u128::MAX });
        entries.map(|entry| I::from_bits(entry.id))
    }

    /// Refuses a record whose name one of `others` has, in any letter case.
    pub(crate) fn require_unique_name<T: DirectoryRecord<Key: Id>>(
        &self,
        record: &T,
        others: &Records<T>,
        name_of: fn(&T) -> &str,
    ) -> Result<()> {
        let ids = record.name_entry().into_iter().flat_map(|entry| self.namesakes::<T::Key>(entry));
        let peers = ids.filter_map(|id| Some((id, name_of(others.get(&id)?))));
        text::require_unique(record.key(), name_of(record), peers)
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
        self.names.extend(record.name_entry());
        T::records(self).insert(record.key(), Arc::new(record));
    }

    fn remove<T: DirectoryRecord>(&mut self, key: &T::Key) {
        if let Some(record) = T::records(self).remove(key) {
            record.unindex(self);
            record.name_entry().and_then(|entry| self.names.remove(&entry));
        }
    }
}
