//! Writes held in memory, and the view of them laid over older rows.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wakeline_base::error::Result;
use wakeline_base::order::Order;

use crate::{KeyRange, Row, Rows};

type TableName = Cow<'static, str>;
/// The writes to one table: for each key, its new value, or `None` to delete it.
pub(crate) type TableWrites = OrdMap<Bytes, Option<Bytes>>;

/// A set of puts and deletions over any tables. It is cheap to clone, so a reader keeps the version that it
/// started with.
#[derive(Clone, Default)]
pub struct Writes(Arc<BTreeMap<TableName, TableWrites>>);

impl Writes {
    /// Whether there is nothing to commit.
    pub fn is_empty(&self) -> bool {
        self.0.values().all(OrdMap::is_empty)
    }

    /// Iterates over the tables by name, each with its writes.
    pub fn tables(&self) -> impl Iterator<Item = (&str, &TableWrites)> {
        self.0.iter().map(|(name, writes)| (&**name, writes))
    }

    /// The total size of the keys and values that are put. Deletions count for nothing.
    pub fn bytes(&self) -> usize {
        self.0.values().flatten().filter_map(|(key, value)| Some(key.len() + value.as_ref()?.len())).sum()
    }

    /// A copy that has only the writes to these tables.
    pub fn only(&self, tables: &[&str]) -> Self {
        let kept = self.0.iter().filter(|(name, _)| tables.contains(&&***name));
        Self(Arc::new(kept.map(|(name, writes)| (name.clone(), writes.clone())).collect()))
    }

    /// Whether it puts or deletes this row.
    pub(super) fn has(&self, table: &str, key: &[u8]) -> bool {
        self.0.get(table).is_some_and(|writes| writes.contains_key(key))
    }

    pub(super) fn table(&self, name: &str) -> impl Iterator<Item = (&Bytes, &Option<Bytes>)> {
        self.0.get(name).into_iter().flatten()
    }

    pub(super) fn table_mut(&mut self, name: impl Into<TableName>) -> &mut TableWrites {
        Arc::make_mut(&mut self.0).entry(name.into()).or_default()
    }

    /// Adds later writes, which replace any earlier ones to the same keys.
    pub(super) fn absorb(&mut self, later: &Self) {
        for (name, writes) in &*later.0 {
            self.table_mut(name.clone())
                .extend(writes.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
    }
}

impl Serialize for Writes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, writes)| (name, Vec::from_iter(writes))))
    }
}

impl<'de> Deserialize<'de> for Writes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tables = BTreeMap::<TableName, Vec<(Bytes, Option<Bytes>)>>::deserialize(deserializer)?;
        Ok(Self(Arc::new(tables.into_iter().map(|(name, writes)| (name, writes.into())).collect())))
    }
}

/// These methods read as if the writes had been applied to the rows `below`.
impl Writes {
    pub(super) fn get_over(&self, below: &dyn Rows, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        match self.0.get(table).and_then(|writes| writes.get(key)) {
            Some(write) => Ok(write.clone()),
            None => below.get(table, key),
        }
    }

    pub(super) fn get_many_over(
        &self,
        below: &dyn Rows,
        table: &str,
        keys: &[Vec<u8>],
    ) -> Result<Vec<Option<Bytes>>> {
        let Some(writes) = self.0.get(table) else { return below.get_many(table, keys) };
        let written: Vec<_> = keys.iter().map(|key| writes.get(&key[..])).collect();
        let unwritten = keys.iter().zip(&written).filter(|(_, write)| write.is_none());
        let unwritten: Vec<_> = unwritten.map(|(key, _)| key.clone()).collect();
        let below = if unwritten.is_empty() { Vec::new() } else { below.get_many(table, &unwritten)? };
        let mut below = below.into_iter();
        Ok(written
            .into_iter()
            .map(|write| write.cloned().unwrap_or_else(|| below.next().flatten()))
            .collect())
    }

    pub(super) fn range_over(
        &self,
        below: &dyn Rows,
        table: &str,
        keys: KeyRange<'_>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let Some(writes) = self.0.get(table) else {
            return below.range(table, keys, order, limit);
        };
        let (mut near, mut puts) = (Vec::new(), 0);
        for (key, value) in order.arrange(writes.range::<_, [u8]>(keys)) {
            near.push((key.clone(), value.clone()));
            puts += usize::from(value.is_some());
            if puts == limit {
                break;
            }
        }
        if near.is_empty() {
            return below.range(table, keys, order, limit);
        }
        // Each deletion may hide a row, so one more row is read for each.
        let below = below.range(table, keys, order, limit + near.len() - puts)?;
        let mut rows: BTreeMap<_, _> = below.into_iter().map(|(key, value)| (key, Some(value))).collect();
        rows.extend(near);
        Ok(order
            .arrange(rows.into_iter())
            .filter_map(|(key, value)| Some((key, value?)))
            .take(limit)
            .collect())
    }

    pub(super) fn tables_over(&self, below: &dyn Rows) -> Result<Vec<String>> {
        let written = self.0.keys().map(|name| name.to_string());
        Ok(below.tables()?.into_iter().chain(written).sorted().dedup().collect())
    }
}

/// A view of the rows `below` with some writes applied.
pub(crate) struct Overlay<B> {
    pub(crate) writes: Writes,
    pub(crate) below: B,
}

impl<B: Rows> Rows for Overlay<B> {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        self.writes.get_over(&self.below, table, key)
    }

    fn get_many(&self, table: &str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        self.writes.get_many_over(&self.below, table, keys)
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        self.writes.range_over(&self.below, table, keys, order, limit)
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.writes.tables_over(&self.below)
    }
}
