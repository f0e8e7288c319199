//! The version of the store's format, and the progress of a migration from an older one.

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};

use crate::{PrefetchSet, Rows, Store, Table, Transaction};

/// The format that this release writes. Raise it, and add steps to the core's `migration`, when a release and
/// the one before cannot read what the other writes.
pub(super) const VERSION: u32 = 2;

pub(super) const TABLE: &str = "format";
const FORMAT: Table<(), u32> = Table::new(TABLE);
/// This table has a row from when an older store gets the new version until the last step of its migration is
/// done. A back-up includes it.
pub const MIGRATION: Table<(), Migration> = Table::new("migration");

/// How far a migration has come, so that it can resume after a crash.
#[derive(Serialize, Deserialize)]
pub struct Migration {
    /// The format that the current steps migrate from.
    pub from: u32,
    /// The index of the current step among those of that format.
    pub step: usize,
    /// The last key that this step has dealt with.
    pub after: Option<Vec<u8>>,
}

/// Writes this release's format version to the store, or refuses a store that has a newer one. An older store
/// gets the version before it is migrated, so that nodes of the older release stop writing to it.
pub(crate) fn check_format(store: &dyn Store) -> Result<()> {
    let mut transaction = Transaction::begin(store)?;
    let found = stored_version(&transaction)?;
    if found != Some(VERSION) {
        FORMAT.put(&mut transaction, &(), &VERSION);
        schedule_migration(&mut transaction, found.unwrap_or(VERSION))?;
    }
    transaction.commit()
}

/// Records that a migration is due if `format` is older than this release's, unless one is under way.
pub(super) fn schedule_migration(transaction: &mut Transaction, format: u32) -> Result<()> {
    if format < VERSION && MIGRATION.get(transaction, &())?.is_none() {
        MIGRATION.put(transaction, &(), &Migration { from: format, step: 0, after: None });
    }
    Ok(())
}

/// Adds the row that [`recheck_format`] reads, so that the check costs no round trip.
pub fn prefetch_format(prefetch: &mut PrefetchSet) {
    FORMAT.prefetch(prefetch, &());
}

/// Fails if the store's format is now newer than this release's. In a cluster, a newer node may have migrated
/// the store since this one opened it.
pub fn recheck_format(rows: &dyn Rows) -> Result<()> {
    stored_version(rows).map(drop).map_err(|error| Error { kind: Kind::Unavailable, ..error })
}

/// Reads the store's format version, and refuses a newer one. A new store has none.
pub(super) fn stored_version(rows: &dyn Rows) -> Result<Option<u32>> {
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

        let index = || std::fs::read(folder.path().join("store.redb")).unwrap();
        let before = index();
        assert_eq!(EmbeddedStore::open(folder.path()).err().unwrap().code, "unknown_format");
        assert!(index() == before);
    }
}
