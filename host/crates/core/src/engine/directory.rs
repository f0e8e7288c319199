//! How the directory follows the store. [`crate::wiring`] says which records it holds.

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
    type Key: Key + Ord + Clone;
    const TABLE: Table<Self::Key, Self>;

    fn key(&self) -> Self::Key;
    fn records(directory: &mut Directory) -> &mut Records<Self>;

    /// Enters it in the directory's look-ups.
    fn index(&self, _: &mut Directory) {}
    fn unindex(&self, _: &mut Directory) {}

    fn save(self, cx: &mut Context) {
        Self::TABLE.put(cx.rows, &self.key(), &self);
        Arc::make_mut(&mut cx.directory).insert(self);
    }

    fn delete(&self, cx: &mut Context) {
        Self::TABLE.delete(cx.rows, &self.key());
        Arc::make_mut(&mut cx.directory).remove::<Self>(&self.key());
    }
}

/// One kind of record, whatever its type.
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
    pub fn load(rows: &dyn Rows) -> Result<Self> {
        let mut directory = Self::default();
        RECORD_KINDS.iter().try_for_each(|kind| (kind.load)(&mut directory, rows)).map(|()| directory)
    }

    /// What another node's directory needs of a commit.
    pub(crate) fn part_of(writes: &Writes) -> Writes {
        writes.only(&RECORD_KINDS.map(|kind| kind.table))
    }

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
        // All first, since one may have taken a name that another gave up.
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
