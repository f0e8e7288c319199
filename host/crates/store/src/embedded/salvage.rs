//! Reads all that can be read of a store, whatever is damaged.
//!
//! A table is read through the index if that has all of it. Any other is put together again from its records in
//! the segments, in the order in which they were written. So damage to the index alone loses nothing.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use wakeline_base::error::Result;

use super::files;
use super::index::{Index, IndexSnapshot};
use super::journal::{self, Position};
use super::record::{self, Address, Kind, Place, Record, Unreadable};
use super::segments::{self, Segments};
use super::snapshot::CheckpointRows;
use crate::health::record_name;
use crate::{format, or_default_if_damaged};

/// The damage that was found in a store, as one line for each fault.
#[derive(Default)]
pub struct Findings {
    /// These records cannot be read, and there is no other copy.
    pub lost: Vec<String>,
    /// A new store has all that these faults touch.
    pub mendable: Vec<String>,
}

struct Salvage<'a, F> {
    segments: Arc<Segments>,
    progress: &'a mut dyn FnMut(usize),
    keep: F,
    findings: Findings,
    /// The tables that the index has all of, up to `indexed_to`.
    whole_tables: BTreeSet<String>,
    indexed_to: Address,
    is_index_whole: bool,
    /// The records that the index has shown to be lost, which the segments will show again.
    lost_places: BTreeSet<Address>,
}

/// Hands `keep` each row, as a table, a key and a value or a deletion. A later one replaces an earlier one.
pub(super) fn read_all(
    folder: &Path,
    progress: &mut dyn FnMut(usize),
    keep: impl FnMut(&str, Bytes, Option<Bytes>) -> Result<()>,
) -> Result<Findings> {
    let mut salvage = Salvage {
        segments: Segments::at(folder).into(),
        progress,
        keep,
        findings: Findings::default(),
        whole_tables: BTreeSet::new(),
        indexed_to: Address::default(),
        is_index_whole: true,
        lost_places: BTreeSet::new(),
    };
    let open = |index: Index| {
        let snapshot = index.read()?;
        Ok((snapshot.position()?, snapshot.tables()?, snapshot, index))
    };
    match Index::untouched(folder).and_then(open) {
        Ok((position, tables, snapshot, index)) => {
            salvage.read_index(snapshot, position.at, tables)?;
            if let Some(cause) = index.check_every_page().err().filter(|_| salvage.is_index_whole) {
                salvage.findings.mendable.push(format!("the index: {cause}"));
            }
        }
        Err(cause) => salvage.note_index_damage("the index", cause),
    }
    salvage.read_segments(folder)?;
    Ok(salvage.findings)
}

impl<F: FnMut(&str, Bytes, Option<Bytes>) -> Result<()>> Salvage<'_, F> {
    fn note_index_damage(&mut self, what: &str, cause: io::Error) {
        self.is_index_whole = false;
        self.findings.mendable.push(format!("{what}: {cause}"));
    }

    fn read_index(&mut self, index: IndexSnapshot, indexed_to: Address, tables: Vec<String>) -> Result<()> {
        let segments = self.segments.clone();
        let rows = CheckpointRows { index, segments, health: Arc::default(), _pin: Arc::default() };
        format::stored_version(&rows).or_else(or_default_if_damaged)?;
        let index = &rows.index;
        self.indexed_to = indexed_to;
        for table in tables {
            match index.walk(&table, |_, _| Ok(())) {
                Ok(()) => self.read_table(index, table)?,
                Err(cause) => self.note_index_damage(&format!("the index of {table}"), cause),
            }
        }
        Ok(())
    }

    fn read_table(&mut self, index: &IndexSnapshot, table: String) -> Result<()> {
        let walked = index.walk(&table, |key, entry| {
            let place = entry.place;
            (self.progress)(place.bytes as usize);
            match entry.value(&self.segments, &table, &key) {
                Ok(value) => (self.keep)(&table, key, Some(value)).map_err(io::Error::other)?,
                Err(cause) => {
                    self.lost_places.insert(place.at);
                    self.findings.lost.push(format!("{}: {cause}", record_name(&table, &key)));
                }
            }
            Ok(())
        });
        self.whole_tables.insert(table);
        walked.map_err(|cause| cause.downcast().unwrap_or_else(crate::unavailable))
    }

    fn read_segments(&mut self, folder: &Path) -> Result<()> {
        let found =
            self.segments.list().map_err(|cause| files::refusal(folder, "restore a back-up", cause))?;
        let newest = found.last().copied().unwrap_or_default().max(self.indexed_to.segment);
        // None is removed from the index's position on, so there a gap in the numbers is a loss.
        let expected = (self.indexed_to.segment..=newest).filter(|_| self.indexed_to != Address::default());
        for segment in BTreeSet::from_iter(found.into_iter().chain(expected)) {
            let start = Address { segment, offset: 0 };
            match self.segments.read(start, None) {
                Ok(bytes)
                    if start.after(bytes.len()) < self.indexed_to && segment == self.indexed_to.segment =>
                {
                    self.findings.lost.push(format!("{}: it is cut short", segments::name(segment)));
                    self.read_segment(segment, &bytes, false)?;
                }
                Ok(bytes) => self.read_segment(segment, &bytes, segment == newest)?,
                Err(cause) if self.is_index_whole && segment < self.indexed_to.segment => {
                    self.findings.mendable.push(cause.to_string());
                }
                Err(cause) => self.findings.lost.push(cause.to_string()),
            }
        }
        Ok(())
    }

    fn read_segment(&mut self, segment: u32, bytes: &[u8], is_newest: bool) -> Result<()> {
        (self.progress)(bytes.len());
        let mut found = Vec::from_iter(record::scan(segment, bytes));
        if is_newest {
            // Nothing shows that the last commit was ever synced, so it counts only if it is whole.
            let is_beginning =
                |it: &Result<Record, _>| it.as_ref().is_ok_and(|record| record.kind == Kind::Begin);
            let last = found.split_off(found.iter().rposition(is_beginning).unwrap_or_default());
            let rows = last.first().and_then(|first| whole_commit(bytes, first.as_ref().ok()?));
            found.extend(rows.into_iter().flatten().map(Ok));
        }
        for item in found {
            match item {
                Ok(record) => self.take(&record)?,
                Err(unreadable) => self.note_unreadable(unreadable),
            }
        }
        Ok(())
    }

    fn take(&mut self, record @ Record { table, key, place, .. }: &Record) -> Result<()> {
        let is_row = matches!(record.kind, Kind::Put | Kind::Delete);
        if !is_row || place.at < self.indexed_to && self.whole_tables.contains(*table) {
            return Ok(());
        }
        (self.keep)(table, Bytes::copy_from_slice(key), record.new_value().map(Bytes::copy_from_slice))
    }

    fn note_unreadable(&mut self, Unreadable { place, resembles }: Unreadable) {
        let Place { at, bytes } = place;
        let end = at.after(bytes as usize);
        if self.lost_places.range(at..end).next().is_some() && self.is_index_whole && end <= self.indexed_to {
            return;
        }
        let what =
            format!("{bytes} bytes at byte {} of {} fail their check", at.offset, segments::name(at.segment));
        let line = resembles.map_or(what.clone(), |name| format!("probably {name}: {what}"));
        let is_covered = self.is_index_whole && at < self.indexed_to;
        if is_covered { &mut self.findings.mendable } else { &mut self.findings.lost }.push(line);
    }
}

fn whole_commit<'a>(segment: &'a [u8], begin: &Record) -> Option<Vec<Record<'a>>> {
    let start = Position { at: begin.place.at, link: u64::from_be_bytes(begin.value.try_into().ok()?) };
    journal::read_commit(&segment[start.at.offset as usize..], start).map(|(rows, _)| rows)
}
