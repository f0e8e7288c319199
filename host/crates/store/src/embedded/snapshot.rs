//! The rows as of one checkpoint, each of which is checked as it is read.

use std::io;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use bytes::Bytes;
use wakeline_base::error::{Error, Result};
use wakeline_base::order::Order;

use super::files::is_damage;
use super::index::{Entry, IndexSnapshot};
use super::record::Address;
use super::segments::Segments;
use crate::health::record_name;
use crate::{Health, KeyRange, Row, Rows};

pub(super) struct CheckpointRows {
    pub(super) index: IndexSnapshot,
    pub(super) segments: Arc<Segments>,
    pub(super) health: Arc<Health>,
    /// No record that was replaced after this checkpoint is erased while this is held.
    pub(super) _pin: Arc<Address>,
}

/// Notes a record that cannot be read, and returns the error for its reader.
pub(super) fn report(health: &Health, record: String, cause: io::Error) -> Error {
    if is_damage(&cause) { health.found_damage(record, cause) } else { health.read_failed(record, cause) }
}

impl CheckpointRows {
    fn value(&self, table: &str, key: &[u8], entry: Entry) -> Result<Bytes> {
        entry
            .value(&self.segments, table, key)
            .map_err(|cause| report(&self.health, record_name(table, key), cause))
    }
}

impl Rows for CheckpointRows {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        let entry =
            self.index.get(table, key).map_err(|cause| report(&self.health, record_name(table, key), cause));
        entry?.map(|entry| self.value(table, key, entry)).transpose()
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        let entries = self.index.range(table, keys, order, limit).map_err(|cause| {
            let near = match if order == Order::Asc { keys.0 } else { keys.1 } {
                Included(key) | Excluded(key) => key,
                Unbounded => &[],
            };
            report(&self.health, format!("near {}", record_name(table, near)), cause)
        })?;
        entries.into_iter().map(|(key, entry)| Ok((key.clone(), self.value(table, &key, entry)?))).collect()
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.index.tables().map_err(|cause| report(&self.health, "that lists the tables".into(), cause))
    }
}
