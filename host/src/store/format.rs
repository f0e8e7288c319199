use super::{Rows, Store, Table, Transaction, Wanted};
use crate::error::{Error, Kind, Result};

/// Raise this, with a migration below, when a release and the last cannot read what the other writes.
pub(super) const VERSION: u32 = 1;

pub(super) const TABLE: &str = "format";
const FORMAT: Table<(), u32> = Table::new(TABLE);

/// Stamps a new store with the format's version, and refuses a store of another.
pub fn check_format(store: &dyn Store) -> Result<()> {
    let mut transaction = Transaction::begin(store)?;
    if !is_stamped(&transaction)? {
        FORMAT.put(&mut transaction, &(), &VERSION);
    }
    transaction.commit()
}

pub fn foresee_format(wanted: &mut Wanted) {
    FORMAT.foresee(wanted, &());
}

/// In a cluster, a newer node may have migrated the store since this one opened it.
pub fn recheck_format(rows: &dyn Rows) -> Result<()> {
    is_stamped(rows).map(drop).map_err(|error| Error { kind: Kind::Unavailable, ..error })
}

pub(super) fn is_stamped(rows: &dyn Rows) -> Result<bool> {
    match FORMAT.get(rows, &())? {
        None => Ok(false),
        Some(VERSION) => Ok(true),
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
    use crate::store::EmbeddedStore;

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
