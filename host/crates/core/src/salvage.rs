//! Removes from a salvaged store the rows that are of no use without a record that it lost, and would get in the
//! way of the rest.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::Result;
use wakeline_base::ids::Id;
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Store, Table, Transaction, record_name};

use crate::wiring;

/// Removes the orphans, and names the events that went for want of their payloads.
pub fn drop_orphans(store: &dyn Store) -> Result<Vec<String>> {
    wiring::drop_orphans(&Orphans { store })
}

/// Removes rows from a store that no engine is using.
pub(crate) struct Orphans<'a> {
    pub(crate) store: &'a dyn Store,
}

impl Orphans<'_> {
    /// Removes the rows of a table that are not whole, and returns their names.
    pub(crate) fn unless<K: Key, V: Serialize + DeserializeOwned>(
        &self,
        table: &Table<K, V>,
        mut is_whole: impl FnMut(&dyn Rows, &K, V) -> Result<bool>,
    ) -> Result<Vec<String>> {
        let (rows, mut transaction, mut names) =
            (self.store.snapshot()?, Transaction::begin(self.store)?, Vec::new());
        for row in table.scan(&*rows, .., Order::Asc) {
            let (key, value) = row?;
            if !is_whole(&*rows, &key, value)? {
                table.delete(&mut transaction, &key);
                names.push(record_name(table.name(), &key.to_bytes()));
            }
        }
        transaction.commit().map(|()| names)
    }

    /// Removes the entries of an index whose records are gone.
    pub(crate) fn of_index<
        P: Key,
        I: Id,
        V: Serialize + DeserializeOwned,
        R: Serialize + DeserializeOwned,
    >(
        &self,
        index: &Table<(P, I), V>,
        records: &Table<I, R>,
    ) -> Result<()> {
        self.unless(index, |rows, (_, id), _| Ok(records.get(rows, id)?.is_some())).map(drop)
    }
}
