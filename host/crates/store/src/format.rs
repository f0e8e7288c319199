//! The version of the store's format, and how far an older store has been brought toward it.

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};

use crate::{PrefetchSet, Rows, Store, Table, Transaction};

/// Raise this, with steps in the core's `migration`, when a release and the last cannot read what the other writes.
pub(super) const VERSION: u32 = 2;

pub(super) const TABLE: &str = "format";
const FORMAT: Table<(), u32> = Table::new(TABLE);
/// It has its row from when an older store is stamped until its last step is done. A back-up includes it.
pub const MIGRATION: Table<(), Migration> = Table::new("migration");

#[derive(Serialize, Deserialize)]
pub struct Migration {
    /// The format whose steps are being taken.
    pub from: u32,
    pub step: usize,
    /// The last key that this step has dealt with.
    pub after: Option<Vec<u8>>,
}

/// Stamps a store with the format's version, and refuses a newer one. An older one is stamped before it is
/// migrated, so that a node of the older release stops writing to it.
pub(crate) fn check_format(store: &dyn Store) -> Result<()> {
    let mut transaction = Transaction::begin(store)?;
    let found = stamp_of(&transaction)?;
    if found != Some(VERSION) {
        FORMAT.put(&mut transaction, &(), &VERSION);
        note_rows_of(&mut transaction, found.unwrap_or(VERSION))?;
    }
    transaction.commit()
}

/// Leaves a migration to be done if the store's rows are of an older format, unless one is under way.
pub(super) fn note_rows_of(transaction: &mut Transaction, format: u32) -> Result<()> {
    if format < VERSION && MIGRATION.get(transaction, &())?.is_none() {
        MIGRATION.put(transaction, &(), &Migration { from: format, step: 0, after: None });
    }
    Ok(())
}

pub fn prefetch_format(wanted: &mut PrefetchSet) {
    FORMAT.prefetch(wanted, &());
}

/// In a cluster, a newer node may have migrated the store since this one opened it.
pub fn recheck_format(rows: &dyn Rows) -> Result<()> {
    stamp_of(rows).map(drop).map_err(|error| Error { kind: Kind::Unavailable, ..error })
}

pub(super) fn stamp_of(rows: &dyn Rows) -> Result<Option<u32>> {
    match FORMAT.get(rows, &())? {
        known @ (None | Some(..=VERSION)) => Ok(known),
        Some(found) => {
            let message = format!(
                "the store has format {found}, and this Wakeline reads format {VERSION}; use a newer release"
            );
            Err(Error::conflict("unknown_format", message))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EmbeddedStore;

    #[test]
    fn a_newer_format_is_refused_and_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let store = EmbeddedStore::open(folder.path()).unwrap();
        let mut transaction = Transaction::begin(&store).unwrap();
        assert_eq!(FORMAT.get(&transaction, &()).unwrap(), Some(VERSION));
        FORMAT.put(&mut transaction, &(), &(VERSION + 1));
        transaction.commit().unwrap();
        drop(store);

        let tree = || std::fs::read(folder.path().join("store.redb")).unwrap();
        let before = tree();
        assert_eq!(EmbeddedStore::open(folder.path()).err().unwrap().code, "unknown_format");
        assert!(tree() == before);
    }
}
