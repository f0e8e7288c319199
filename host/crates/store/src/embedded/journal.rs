//! Appends commits to the newest segment, and reads back those that the index does not have.
//!
//! A commit is a `Begin` record, its rows, and an `End` record. Those two hold the hash chain as it was before and
//! after the rows, so a commit that is torn, or mixed with one that failed, does not continue the chain.
//!
//! The next `Begin` is written as soon as a commit has been synced. It shows that what comes before was whole,
//! which tells damage to the last commit from a crash in the middle of it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::files::damage;
use super::record::{self, Address, BOUNDARY_BYTES, Kind, Record};
use super::segments::{self, Segments};
use crate::Writes;

/// A segment grows ahead of its records, since syncing a new length costs a second write.
const GROWTH_BYTES: usize = 256 << 10;

/// The end of a commit, and the link that the next one chains from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Position {
    pub(super) at: Address,
    pub(super) link: u64,
}

/// The newest segment, open for appending.
pub(super) struct Journal {
    segments: Arc<Segments>,
    segment_bytes: u32,
    file: File,
    file_bytes: usize,
    end: Position,
}

impl Journal {
    /// Goes on from the last whole commit. It syncs that commit, which a process that was killed may not have.
    pub(super) fn resume(segments: Arc<Segments>, end: Position, segment_bytes: u32) -> io::Result<Self> {
        let file = segments.create(end.at.segment)?;
        let mut journal = Self { segments, segment_bytes, file, file_bytes: 0, end };
        journal.file.sync_data()?;
        journal.trim().map(|()| journal)
    }

    pub(super) fn end(&self) -> Position {
        self.end
    }

    /// Cuts off the room that was made ahead, along with whatever a failed commit left there.
    pub(super) fn trim(&mut self) -> io::Result<()> {
        self.file_bytes = self.end.at.offset as usize + BOUNDARY_BYTES;
        self.file.set_len(self.file_bytes as u64)?;
        self.begin_next()?;
        self.file.sync_data()
    }

    fn begin_next(&self) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(BOUNDARY_BYTES);
        write_boundary((&mut bytes, self.end.at), Kind::Begin, self.end.link)?;
        self.file.write_all_at(&bytes, self.end.at.offset.into())
    }

    /// Returns the commit's size once it would survive a power cut. If it fails, the next overwrites it.
    pub(super) fn append(&mut self, writes: &Writes) -> io::Result<usize> {
        if self.end.at.offset >= self.segment_bytes {
            self.trim()?;
            let at = Address { segment: self.end.at.segment + 1, offset: 0 };
            (self.file, self.file_bytes, self.end.at) = (self.segments.create(at.segment)?, 0, at);
        }
        let (mut bytes, end) = encode(writes, self.end)?;
        let (size, start) = (bytes.len(), self.end.at.offset as usize);
        let needed = start + size + BOUNDARY_BYTES;
        let mut file_bytes = self.file_bytes;
        if needed > file_bytes {
            file_bytes = needed.next_multiple_of(GROWTH_BYTES.min(self.segment_bytes as usize));
            bytes.resize(file_bytes - start, 0);
        }
        // After a failed sync, the system may show bytes that it will never write. A later start must not find them.
        let written = self.file.write_all_at(&bytes, start as u64).and_then(|()| self.file.sync_data());
        written.inspect_err(|_| _ = self.trim())?;
        (self.end, self.file_bytes) = (end, file_bytes);
        // The commit is safe whatever becomes of this, and the next one writes the same bytes again.
        _ = self.begin_next();
        Ok(size)
    }
}

fn encode(writes: &Writes, Position { at, mut link }: Position) -> io::Result<(Vec<u8>, Position)> {
    let mut bytes = Vec::with_capacity(2 * writes.bytes());
    write_boundary((&mut bytes, at), Kind::Begin, link)?;
    for (table, rows) in writes.tables() {
        for (key, value) in rows {
            let (kind, value) = value.as_deref().map_or((Kind::Delete, &[][..]), |value| (Kind::Put, value));
            link = chain(link, record::write((&mut bytes, at), kind, (table, key, value))?);
        }
    }
    write_boundary((&mut bytes, at), Kind::End, link)?;
    let at = at.after(bytes.len());
    Ok((bytes, Position { at, link }))
}

fn write_boundary(buffer: (&mut Vec<u8>, Address), kind: Kind, link: u64) -> io::Result<()> {
    record::write(buffer, kind, ("", &[], &link.to_be_bytes())).map(drop)
}

fn chain(link: u64, checksum: u64) -> u64 {
    xxh3_64_with_seed(&checksum.to_be_bytes(), link)
}

/// Reads the rows of the commit at the front of `bytes`, and where it ends, if it is whole and continues the chain.
pub(super) fn read_commit(bytes: &[u8], start: Position) -> Option<(Vec<Record<'_>>, Position)> {
    let (mut rows, mut end) = (Vec::new(), start);
    loop {
        let record = Record::read(&bytes[(end.at.offset - start.at.offset) as usize..], end.at)?;
        let (is_first, has_link) = (end == start, record.value == end.link.to_be_bytes());
        end.at = end.at.after(record.place.bytes as usize);
        match record.kind {
            Kind::Begin if is_first && has_link => {}
            Kind::End if !is_first && has_link => return Some((rows, end)),
            Kind::Put | Kind::Delete if !is_first => {
                end.link = chain(end.link, record.checksum);
                rows.push(record);
            }
            _ => return None,
        }
    }
}

/// The part of the journal that follows some commit.
pub(super) struct Tail {
    start: Position,
    /// The bytes of each segment, from `start` on.
    parts: Vec<Vec<u8>>,
    /// Where the last commit is known to end.
    end: Option<Position>,
}

impl Tail {
    /// Reads up to a known end, or else to the end of the newest segment.
    pub(super) fn read(segments: &Segments, start: Position, end: Option<Position>) -> io::Result<Self> {
        let last = match end {
            Some(end) => end.at.segment,
            None => segments.list()?.pop().unwrap_or_default().max(start.at.segment),
        };
        let part = |segment| {
            let until = end.filter(|_| segment == last).map(|end| end.at.offset);
            segments.read(start.at.max(Address { segment, offset: 0 }), until)
        };
        Ok(Self { start, parts: (start.at.segment..=last).map(part).collect::<io::Result<_>>()?, end })
    }

    /// Returns the rows of all of its commits in order, and where the last one ends.
    pub(super) fn rows(&self) -> io::Result<(Vec<Record<'_>>, Position)> {
        let (mut all, mut end) = (Vec::new(), self.start);
        for (number, part) in self.parts.iter().enumerate() {
            if number > 0 {
                end.at = Address { segment: end.at.segment + 1, offset: 0 };
            }
            let mut rest = &part[..];
            while let Some((rows, next)) = read_commit(rest, end) {
                all.extend(rows);
                (rest, end) = (&rest[(next.at.offset - end.at.offset) as usize..], next);
            }
            let has_lost_a_commit = match self.end {
                _ if number + 1 < self.parts.len() => rest.len() != BOUNDARY_BYTES,
                Some(known) => known != end,
                None => record::has_a_beginning(rest.get(1..).unwrap_or_default(), end.at.after(1)),
            };
            if has_lost_a_commit {
                let Address { segment, offset } = end.at;
                return Err(damage(format!(
                    "the commit at byte {offset} of {} fails its check",
                    segments::name(segment)
                )));
            }
        }
        Ok((all, end))
    }
}
