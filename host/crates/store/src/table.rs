//! Typed tables, which encode keys and values and scan ranges in chunks.

use std::iter;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::{Error, Result};
use wakeline_base::key::Key;
use wakeline_base::order::Order;

use crate::{DAMAGED, PrefetchSet, Row, Rows, Transaction, Writes};

/// A scan reads few rows at first, since most callers want one page, and more as it goes on.
const FIRST_CHUNK_ROWS: usize = 8;
const MAX_CHUNK_ROWS: usize = 256;
/// After a chunk that is larger than this, the next one has fewer rows.
const CHUNK_BYTES: usize = 1 << 20;
/// Most records fit in a buffer of this size. Growing a buffer would cost more than writing the record.
const USUAL_RECORD_BYTES: usize = 1024;

/// A table's name and types. Values are MessagePack with named fields, so a record can gain one.
pub struct Table<K, V> {
    name: &'static str,
    types: PhantomData<fn() -> (K, V)>,
}

/// Encodes a value as it is stored: MessagePack with named fields.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_RECORD_BYTES);
    rmp_serde::encode::write_named(&mut bytes, value).expect("our own types are valid as MessagePack");
    bytes
}

/// Decodes what [`encode`] wrote. A failure is an internal error, since the bytes are our own.
pub fn decode<V: DeserializeOwned>(bytes: &[u8]) -> Result<V> {
    rmp_serde::from_slice(bytes).map_err(|cause| {
        Error::internal(format!("a stored {} cannot be read: {cause}", std::any::type_name::<V>()))
    })
}

/// Copies bytes into a buffer with no spare capacity, since writes stay in memory until a checkpoint.
fn exact_copy(bytes: &[u8]) -> Bytes {
    Bytes::copy_from_slice(bytes)
}

impl<K: Key, V: Serialize + DeserializeOwned> Table<K, V> {
    /// Declares a table. The name is stored, so it must be unique and must never change.
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }

    /// The name under which the rows are stored.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Adds a row to those that a transaction fetches as it begins.
    pub fn prefetch(&self, prefetch: &mut PrefetchSet, key: &K) {
        prefetch.push((self.name, key.to_bytes()));
    }

    /// Decodes the writes to this table: each key, with its new value or `None` if it was deleted.
    pub fn changes_in(&self, writes: &Writes) -> Result<Vec<(K, Option<V>)>> {
        let change = |(key, value): (&Bytes, &Option<Bytes>)| {
            Ok((Self::decode_key(key)?, value.as_deref().map(decode).transpose()?))
        };
        writes.table(self.name).map(change).collect()
    }

    /// Reads and decodes the value of one key, if it has one.
    pub fn get(&self, rows: &dyn Rows, key: &K) -> Result<Option<V>> {
        rows.get(self.name, &key.to_bytes())?.as_deref().map(decode).transpose()
    }

    /// Reads the values of several keys, in their order, in one round trip.
    pub fn get_many<'k>(
        &self,
        rows: &dyn Rows,
        keys: impl IntoIterator<Item = &'k K>,
    ) -> Result<Vec<Option<V>>>
    where
        K: 'k,
    {
        let keys: Vec<_> = keys.into_iter().map(Key::to_bytes).collect();
        rows.get_many(self.name, &keys)?
            .into_iter()
            .map(|value| value.as_deref().map(decode).transpose())
            .collect()
    }

    /// Reads the first row of a range in this order.
    pub fn first(&self, rows: &dyn Rows, keys: impl RangeBounds<K>, order: Order) -> Result<Option<(K, V)>> {
        RemainingRange::new(self.name, keys, order).take(rows, 1)?.pop().map(Self::decode_row).transpose()
    }

    /// Iterates over a range. Rows are read in chunks as they are needed, so stopping early is cheap.
    pub fn scan<'a, R: RangeBounds<K>>(
        &self,
        rows: &'a dyn Rows,
        keys: R,
        order: Order,
    ) -> impl Iterator<Item = Result<(K, V)>> + use<'a, K, V, R> {
        RemainingRange::new(self.name, keys, order).scan(rows).map(|row| Self::decode_row(row?))
    }

    /// Reads the first `most` rows of a range, or fewer if they come to several megabytes.
    pub fn some(&self, rows: &dyn Rows, keys: impl RangeBounds<K>, most: usize) -> Result<Vec<(K, V)>> {
        let mut bytes = 0;
        let has_room = |row: &Result<Row>| {
            let had_room = bytes < 4 * CHUNK_BYTES;
            bytes += row.as_ref().map_or(0, |(_, value)| value.len());
            had_room
        };
        let taken =
            RemainingRange::new(self.name, keys, Order::Asc).scan(rows).take(most).take_while(has_room);
        taken.map(|row| Self::decode_row(row?)).collect()
    }

    /// Inserts a row, or replaces the one that has this key.
    pub fn put(&self, transaction: &mut Transaction, key: &K, value: &V) {
        transaction.write(self.name, exact_copy(&key.to_bytes()), Some(exact_copy(&encode(value))));
    }

    /// Deletes a row. A key that has no row is not an error.
    pub fn delete(&self, transaction: &mut Transaction, key: &K) {
        transaction.write(self.name, exact_copy(&key.to_bytes()), None);
    }

    fn decode_row((key, value): Row) -> Result<(K, V)> {
        Ok((Self::decode_key(&key)?, decode(&value)?))
    }

    fn decode_key(mut key: &[u8]) -> Result<K> {
        K::read(&mut key).ok_or_else(|| Error::internal("a stored key cannot be read"))
    }
}

/// The part of a range that a scan has not reached.
struct RemainingRange<'t> {
    table: &'t str,
    start: Bound<Vec<u8>>,
    end: Bound<Vec<u8>>,
    order: Order,
}

/// Iterates over every row of a table without decoding it.
pub(super) fn scan_raw<'a>(rows: &'a dyn Rows, table: &'a str) -> impl Iterator<Item = Result<Row>> {
    scan_raw_after(rows, table, None)
}

/// Like [`scan_raw`], for the rows that follow a key.
pub(super) fn scan_raw_after<'a>(
    rows: &'a dyn Rows,
    table: &'a str,
    key: Option<&[u8]>,
) -> impl Iterator<Item = Result<Row>> + use<'a> {
    let start = key.map_or(Bound::Unbounded, |key| Bound::Excluded(key.into()));
    RemainingRange { table, start, end: Bound::Unbounded, order: Order::Asc }.scan(rows)
}

impl<'t> RemainingRange<'t> {
    fn new<K: Key>(table: &'t str, keys: impl RangeBounds<K>, order: Order) -> Self {
        Self {
            table,
            start: keys.start_bound().map(Key::to_bytes),
            end: keys.end_bound().map(Key::to_bytes),
            order,
        }
    }

    fn scan(self, rows: &dyn Rows) -> impl Iterator<Item = Result<Row>> {
        let (mut remaining, mut chunk, mut chunk_rows) =
            (Some(self), Vec::new().into_iter(), FIRST_CHUNK_ROWS);
        iter::from_fn(move || {
            if chunk.len() == 0 {
                let mut keys = remaining.take()?;
                let mut taken = keys.take(rows, chunk_rows);
                // Reading ahead must not hide the rows that come before a damaged one.
                if taken.as_ref().is_err_and(|error| error.code == DAMAGED) && chunk_rows > 1 {
                    chunk_rows = 1;
                    taken = keys.take(rows, chunk_rows);
                }
                chunk = match taken {
                    Ok(rows) => rows.into_iter(),
                    Err(error) => return Some(Err(error)),
                };
                remaining = (chunk.len() == chunk_rows).then_some(keys);
                let bytes: usize = chunk.as_slice().iter().map(|(_, value)| value.len()).sum();
                chunk_rows = if bytes > CHUNK_BYTES {
                    chunk_rows.div_ceil(2)
                } else {
                    MAX_CHUNK_ROWS.min(chunk_rows * 2)
                };
            }
            chunk.next().map(Ok)
        })
    }

    fn take(&mut self, rows: &dyn Rows, limit: usize) -> Result<Vec<Row>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        let keys = (self.start.as_ref().map(Vec::as_slice), self.end.as_ref().map(Vec::as_slice));
        let taken = rows.range(self.table, keys, self.order, limit)?;
        if let Some((last, _)) = taken.last() {
            let near_end = if self.order == Order::Asc { &mut self.start } else { &mut self.end };
            *near_end = Bound::Excluded(last.to_vec());
        }
        Ok(taken)
    }

    /// Whether the bounds leave no key. Ordered maps panic on a range that ends before it starts.
    fn is_empty(&self) -> bool {
        match (&self.start, &self.end) {
            (Bound::Unbounded, _) | (_, Bound::Unbounded) => false,
            (Bound::Included(start), Bound::Included(end)) => start > end,
            (
                Bound::Included(start) | Bound::Excluded(start),
                Bound::Included(end) | Bound::Excluded(end),
            ) => start >= end,
        }
    }
}
