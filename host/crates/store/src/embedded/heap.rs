//! Values of middling size, cut into pieces that fill redb's pages.
//!
//! A page is 4 KiB, and a compressed webhook is often just over half of one. Pieces are always added at the
//! end of their table, where redb packs each page before it starts the next.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use redb::{ReadableTable, StorageError, Table, TableDefinition};

pub(crate) const PIECES: TableDefinition<u64, &[u8]> = TableDefinition::new("_pieces");

/// Eight fill a page.
const PIECE_BYTES: usize = 499;
const CUT_UP: RangeInclusive<usize> = 1025..=1 << 20;
/// Starts what a row holds in place of its value. MessagePack has no use for this byte.
const REFERENCE: u8 = 0xC1;

pub(crate) struct Heap<'t> {
    pieces: Table<'t, u64, &'static [u8]>,
    next: u64,
}

impl<'t> Heap<'t> {
    pub(super) fn new(pieces: Table<'t, u64, &'static [u8]>) -> Result<Self, StorageError> {
        let next = pieces.last()?.map_or(0, |(number, _)| number.value() + 1);
        Ok(Self { pieces, next })
    }

    /// Gives what the value's row is to hold.
    pub(super) fn keep<'v>(&mut self, value: &'v [u8]) -> Result<Cow<'v, [u8]>, StorageError> {
        if !CUT_UP.contains(&value.len()) && pieces_of(value).is_none() {
            return Ok(value.into());
        }
        let first = self.next;
        for piece in value.chunks(PIECE_BYTES) {
            self.pieces.insert(self.next, piece)?;
            self.next += 1;
        }
        Ok([&[REFERENCE][..], &first.to_be_bytes(), &self.next.to_be_bytes()].concat().into())
    }

    /// For what a row held before it was written again or deleted.
    pub(crate) fn free(&mut self, held: &[u8]) -> Result<(), StorageError> {
        pieces_of(held).into_iter().flatten().try_for_each(|number| self.pieces.remove(number).map(drop))
    }
}

pub(crate) fn pieces_of(held: &[u8]) -> Option<Range<u64>> {
    let (first, end) = held.strip_prefix(&[REFERENCE])?.split_first_chunk()?;
    Some(u64::from_be_bytes(*first)..u64::from_be_bytes(end.try_into().ok()?))
}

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
