//! Stores values of medium size as pieces that fill redb's pages.
//!
//! A page is 4 KiB, and a compressed webhook is often just over half of one. Pieces are always added at the
//! end of their table, where redb packs each page before it starts the next.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use redb::{ReadableTable, StorageError, Table, TableDefinition};

pub(super) const PIECES: TableDefinition<u64, &[u8]> = TableDefinition::new("_pieces");

/// Eight pieces of this size fill a page.
const PIECE_BYTES: usize = 499;
const SPLIT_SIZES: RangeInclusive<usize> = 1025..=1 << 20;
/// The first byte of a reference to pieces, which a row holds in place of its value. MessagePack never uses
/// this byte.
const REFERENCE: u8 = 0xC1;

/// The table of pieces, open for writing.
pub(super) struct Heap<'t> {
    pieces: Table<'t, u64, &'static [u8]>,
    next: u64,
}

impl<'t> Heap<'t> {
    pub(super) fn new(pieces: Table<'t, u64, &'static [u8]>) -> Result<Self, StorageError> {
        let next = pieces.last()?.map_or(0, |(number, _)| number.value() + 1);
        Ok(Self { pieces, next })
    }

    /// Returns what the value's row should hold: the value itself, or a reference to its new pieces.
    pub(super) fn store<'v>(&mut self, value: &'v [u8]) -> Result<Cow<'v, [u8]>, StorageError> {
        if !SPLIT_SIZES.contains(&value.len()) && pieces_of(value).is_none() {
            return Ok(value.into());
        }
        let first = self.next;
        for piece in value.chunks(PIECE_BYTES) {
            self.pieces.insert(self.next, piece)?;
            self.next += 1;
        }
        Ok([&[REFERENCE][..], &first.to_be_bytes(), &self.next.to_be_bytes()].concat().into())
    }

    /// Deletes the pieces, if any, of a row that has been replaced or deleted.
    pub(super) fn free(&mut self, stored: &[u8]) -> Result<(), StorageError> {
        pieces_of(stored).into_iter().flatten().try_for_each(|number| self.pieces.remove(number).map(drop))
    }
}

/// The numbers of the pieces that a row refers to, or `None` if the row holds its value itself.
pub(super) fn pieces_of(stored: &[u8]) -> Option<Range<u64>> {
    let (first, end) = stored.strip_prefix(&[REFERENCE])?.split_first_chunk()?;
    Some(u64::from_be_bytes(*first)..u64::from_be_bytes(end.try_into().ok()?))
}

/// Puts a value back together from its pieces.
pub(super) fn join(
    pieces: &impl ReadableTable<u64, &'static [u8]>,
    numbers: Range<u64>,
) -> Result<Vec<u8>, StorageError> {
    let mut value = Vec::new();
    for piece in pieces.range(numbers)? {
        value.extend_from_slice(piece?.1.value());
    }
    Ok(value)
}
