//! Converts a store of format 1, which had whole rows in its redb file and a journal in two others.
//!
//! The old files are only read until the new index takes the place of the old, so a conversion that is cut off
//! leaves a store that the old release can still serve.

mod journal;

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytes::Bytes;
use redb::{
    Database, ReadOnlyTable, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition,
    TableHandle,
};
use wakeline_base::error::{Error, Result};

use self::journal::JOURNALS;
use super::files::{self, INDEX, damage};
use super::index::{definition, if_it_exists, to_io};
use super::pages::{self, HEADER_SUM_OFFSET, SECTOR_BYTES};
use super::staging;
use super::untouched::UntouchedFile;
use crate::progress::Progress;
use crate::{Writes, decode, unavailable};

/// Holds the place in the journal at which recovery starts. A store that was closed cleanly has none.
const CHECKPOINT: &str = "_checkpoint";
/// Holds the pieces that values of medium size were cut into.
const PIECES: TableDefinition<u64, &[u8]> = TableDefinition::new("_pieces");
/// A row that starts with this byte has the range of its pieces in place of its value.
const REFERENCE: u8 = 0xC1;
const CACHE_BYTES: usize = 16 << 20;

pub(super) fn has_traces_in(folder: &Path) -> bool {
    JOURNALS
        .into_iter()
        .chain([INDEX])
        .any(|name| folder.join(name).metadata().is_ok_and(|file| file.len() > 0))
}

pub(super) fn remove_journals(folder: &Path) -> io::Result<()> {
    JOURNALS.into_iter().try_for_each(|name| files::unless_gone(fs::remove_file(folder.join(name))))
}

pub(super) fn verify(folder: &Path) -> Result<()> {
    open(folder).map(drop)
}

pub(super) fn convert(folder: &Path) -> Result<()> {
    tracing::info!("checking every page of the store, before it is converted to this release's format");
    let (database, journal) = open(folder)?;
    let converted = staging::build(folder, |loader| {
        let copy = |table: &str, key, value| loader.write(table, key, Some(value)).map_err(io::Error::other);
        copy_rows(&database, copy).map_err(|cause| to_io(cause).downcast().unwrap_or_else(unavailable))?;
        for (table, rows) in journal.tables() {
            rows.iter().try_for_each(|(key, value)| loader.write(table, key.clone(), value.clone()))?;
        }
        Ok(())
    });
    converted.map_err(|error| {
        let advice =
            "converting it to this release's format takes room for a second copy, and can be begun again";
        Error { message: format!("{error}; {advice}"), ..error }
    })
}

/// Checks every page, so that no damage is passed on with a checksum of its own. Returns the database, and the
/// commits that only the journal has.
fn open(folder: &Path) -> Result<(Database, Writes)> {
    let opened = pages::contain(|| {
        let file = UntouchedFile::open(folder, INDEX)?;
        refuse_a_later_index(folder)?;
        let mut builder = Database::builder();
        builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
        let database = builder.create_with_backend(file).map_err(to_io)?;
        let journal = match checkpoint(&database).map_err(to_io)? {
            Some(start) => journal::recover(folder, decode(&start).map_err(|cause| damage(cause.message))?)?,
            None => Writes::default(),
        };
        Ok((database, journal))
    });
    opened.map_err(|cause| files::refusal(folder, "it was left as it is, so restore a back-up", cause))
}

/// An index that has lost its segments would otherwise pass for a store of format 1.
fn refuse_a_later_index(folder: &Path) -> io::Result<()> {
    let mut sector = [0; SECTOR_BYTES];
    File::open(folder.join(INDEX))?.read_exact_at(&mut sector, 0)?;
    match sector[HEADER_SUM_OFFSET..].iter().all(|&byte| byte == 0) {
        true => Ok(()),
        false => Err(damage(format!("{} is missing", files::SEGMENTS))),
    }
}

fn checkpoint(database: &Database) -> Result<Option<Vec<u8>>, redb::Error> {
    let Some(table) = if_it_exists(database.begin_read()?.open_table(definition(CHECKPOINT)))? else {
        return Ok(None);
    };
    Ok(table.get(&[][..])?.map(|stored| stored.value().to_vec()))
}

fn copy_rows(
    database: &Database,
    mut copy: impl FnMut(&str, Bytes, Bytes) -> io::Result<()>,
) -> Result<(), redb::Error> {
    let transaction = database.begin_read()?;
    let pieces = if_it_exists(transaction.open_table(PIECES))?;
    let names =
        transaction.list_tables()?.filter(|table| ![CHECKPOINT, PIECES.name()].contains(&table.name()));
    let open = |table: redb::UntypedTableHandle| transaction.open_table(definition(table.name()));
    let tables = names.map(open).collect::<Result<Vec<_>, _>>()?;
    let total = tables.iter().map(|table| table.len()).sum::<Result<_, _>>()?;

    let mut progress = Progress::new("converting the store to this release's format", Some(total));
    for table in tables {
        for row in table.iter()? {
            let (key, stored) = row?;
            let value = match pieces_of(stored.value()).zip(pieces.as_ref()) {
                Some((numbers, pieces)) => join(pieces, numbers)?,
                None => stored.value().to_vec(),
            };
            copy(table.name(), Bytes::copy_from_slice(key.value()), value.into())?;
            progress.advance(1);
        }
    }
    Ok(())
}

fn pieces_of(stored: &[u8]) -> Option<Range<u64>> {
    let (first, end) = stored.strip_prefix(&[REFERENCE])?.split_first_chunk()?;
    Some(u64::from_be_bytes(*first)..u64::from_be_bytes(end.try_into().ok()?))
}

fn join(pieces: &ReadOnlyTable<u64, &'static [u8]>, numbers: Range<u64>) -> Result<Vec<u8>, redb::Error> {
    let mut value = Vec::new();
    for piece in pieces.range(numbers)? {
        value.extend_from_slice(piece?.1.value());
    }
    Ok(value)
}
