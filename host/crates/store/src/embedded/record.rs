//! The records that segments are made of. `docs/store.md` has their layout.
//!
//! A record's checksum covers where it is, so a copy of its bytes anywhere else is no record. No record starts
//! with a zero byte, so one that has been erased is simply passed over.

use std::ops::Range;
use std::{io, iter};

use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::health::record_name;

const HEADER_BYTES: usize = 8;
const CHECKSUM_BYTES: usize = size_of::<u64>();
/// The size of a record that begins or ends a commit, whose value is a link of the hash chain.
pub(super) const BOUNDARY_BYTES: usize = HEADER_BYTES + size_of::<u64>() + CHECKSUM_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Put = 1,
    Delete = 2,
    Begin = 3,
    End = 4,
}

/// A point in the journal. Later ones compare as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub(super) segment: u32,
    pub(super) offset: u32,
}

/// Where a record is, and how long.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub(super) at: Address,
    pub(super) bytes: u32,
}

pub(super) struct Record<'a> {
    pub(super) kind: Kind,
    pub(super) table: &'a str,
    pub(super) key: &'a [u8],
    pub(super) value: &'a [u8],
    pub(super) place: Place,
    pub(super) checksum: u64,
}

/// Bytes that are neither a record nor erased.
pub(super) struct Unreadable {
    pub(super) place: Place,
    /// The name of the row that they seem to have been.
    pub(super) resembles: Option<String>,
}

impl Address {
    pub(super) fn after(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as u32, ..self }
    }

    pub(super) fn to_bits(self) -> u64 {
        u64::from(self.segment) << u32::BITS | u64::from(self.offset)
    }

    pub(super) fn from_bits(bits: u64) -> Self {
        Self { segment: (bits >> u32::BITS) as u32, offset: bits as u32 }
    }
}

impl Place {
    pub(super) fn offsets(self) -> Range<u32> {
        self.at.offset..self.at.offset + self.bytes
    }
}

/// Adds a record to a buffer that will be written at `start`, and returns its checksum.
pub(super) fn write(
    (buffer, start): (&mut Vec<u8>, Address),
    kind: Kind,
    (table, key, value): (&str, &[u8], &[u8]),
) -> io::Result<u64> {
    let (offset, bytes) =
        (buffer.len(), HEADER_BYTES + table.len() + key.len() + value.len() + CHECKSUM_BYTES);
    let (Ok(table_bytes), Ok(key_bytes), Ok(_)) =
        (u8::try_from(table.len()), u16::try_from(key.len()), i32::try_from(offset + bytes))
    else {
        return Err(io::Error::other(format!("a record of `{table}` is too large")));
    };
    buffer.extend([kind as u8, table_bytes]);
    buffer.extend(key_bytes.to_be_bytes());
    buffer.extend((value.len() as u32).to_be_bytes());
    [table.as_bytes(), key, value].into_iter().for_each(|part| buffer.extend_from_slice(part));
    let checksum = xxh3_64_with_seed(&buffer[offset..], start.after(offset).to_bits());
    buffer.extend(checksum.to_be_bytes());
    Ok(checksum)
}

impl<'a> Record<'a> {
    /// Reads the record at the front of bytes that were found at this address, if it passes its check.
    pub(super) fn read(bytes: &'a [u8], at: Address) -> Option<Self> {
        Self::read_unchecked(bytes, at).filter(|record| {
            let covered = &bytes[..record.place.bytes as usize - CHECKSUM_BYTES];
            record.checksum == xxh3_64_with_seed(covered, at.to_bits())
        })
    }

    fn read_unchecked(bytes: &'a [u8], at: Address) -> Option<Self> {
        let (&[kind, table_bytes], rest) = bytes.split_first_chunk()?;
        let kind =
            [Kind::Put, Kind::Delete, Kind::Begin, Kind::End].into_iter().find(|it| *it as u8 == kind)?;
        let (key_bytes, rest) = rest.split_first_chunk()?;
        let (value_bytes, rest) = rest.split_first_chunk()?;
        let (table, rest) = rest.split_at_checked(table_bytes.into())?;
        let (key, rest) = rest.split_at_checked(u16::from_be_bytes(*key_bytes).into())?;
        let (value, rest) = rest.split_at_checked(u32::from_be_bytes(*value_bytes) as usize)?;
        let (checksum, rest) = rest.split_first_chunk()?;
        let place = Place { at, bytes: (bytes.len() - rest.len()) as u32 };
        let (table, checksum) = (str::from_utf8(table).ok()?, u64::from_be_bytes(*checksum));
        Some(Self { kind, table, key, value, place, checksum })
    }

    /// The row's new value, or `None` if the record deletes it.
    pub(super) fn new_value(&self) -> Option<&'a [u8]> {
        (self.kind == Kind::Put).then_some(self.value)
    }
}

/// Whether a commit begins anywhere in these bytes.
pub(super) fn has_a_beginning(bytes: &[u8], at: Address) -> bool {
    let header = [Kind::Begin as u8, 0, 0, 0, 0, 0, 0, size_of::<u64>() as u8];
    memmem::find_iter(bytes, &header).any(|offset| Record::read(&bytes[offset..], at.after(offset)).is_some())
}

/// Reads all of a segment, and finds its way back to the records that follow any damage.
pub(super) fn scan(segment: u32, bytes: &[u8]) -> impl Iterator<Item = Result<Record<'_>, Unreadable>> {
    let address = move |offset| Address { segment, offset: 0 }.after(offset);
    let read = move |offset: usize| Record::read(&bytes[offset..], address(offset));
    let mut offset = 0;
    iter::from_fn(move || {
        let start = offset + bytes[offset..].iter().position(|&byte| byte != 0)?;
        if let Some(record) = read(start) {
            offset = start + record.place.bytes as usize;
            return Some(Ok(record));
        }
        offset = (start + 1..bytes.len()).find(|&next| read(next).is_some()).unwrap_or(bytes.len());
        let resembles = Record::read_unchecked(&bytes[start..], address(start))
            .filter(|record| !record.table.is_empty())
            .map(|Record { table, key, .. }| record_name(&table.escape_debug().to_string(), key));
        Some(Err(Unreadable {
            place: Place { at: address(start), bytes: (offset - start) as u32 },
            resembles,
        }))
    })
}
