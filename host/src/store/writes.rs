//! Writes held in memory, and the view of them laid over older rows.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{KeyRange, Row, Rows};
use crate::error::Result;
use crate::page::Order;

type TableName = Cow<'static, str>;
/// By key: the new value, or none to delete it.
pub type TableWrites = OrdMap<Bytes, Option<Bytes>>;

/// Cheap to copy, so a reader keeps the one that it started with.
#[derive(Clone, Default)]
pub struct Writes(Arc<BTreeMap<TableName, TableWrites>>);

impl Writes {
    pub fn is_empty(&self) -> bool {
        self.0.values().all(OrdMap::is_empty)
    }

    pub fn tables(&self) -> impl Iterator<Item = (&str, &TableWrites)> {
        self.0.iter().map(|(name, writes)| (&**name, writes))
    }

    pub(super) fn table_mut(&mut self, name: impl Into<TableName>) -> &mut TableWrites {
        Arc::make_mut(&mut self.0).entry(name.into()).or_default()
    }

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

/// Rows as they are once some writes have been made.
pub struct Overlay {
    pub writes: Writes,
    pub below: Box<dyn Rows>,
}

impl Rows for Overlay {
    fn get(&self, table: &'static str, key: &[u8]) -> Result<Option<Bytes>> {
        match self.writes.0.get(table).and_then(|writes| writes.get(key)) {
            Some(write) => Ok(write.clone()),
            None => self.below.get(table, key),
        }
    }

    fn get_many(&self, table: &'static str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        let Some(writes) = self.writes.0.get(table) else { return self.below.get_many(table, keys) };
        let written: Vec<_> = keys.iter().map(|key| writes.get(&key[..])).collect();
        let unwritten = keys.iter().zip(&written).filter(|(_, write)| write.is_none());
        let unwritten: Vec<_> = unwritten.map(|(key, _)| key.clone()).collect();
        let below = if unwritten.is_empty() { Vec::new() } else { self.below.get_many(table, &unwritten)? };
        let mut below = below.into_iter();
        Ok(written
            .into_iter()
            .map(|write| write.cloned().unwrap_or_else(|| below.next().flatten()))
            .collect())
    }

    fn range(&self, table: &'static str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        let Some(writes) = self.writes.0.get(table) else {
            return self.below.range(table, keys, order, limit);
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
            return self.below.range(table, keys, order, limit);
        }
        // Each deletion may hide a row.
        let below = self.below.range(table, keys, order, limit + near.len() - puts)?;
        let mut rows: BTreeMap<_, _> = below.into_iter().map(|(key, value)| (key, Some(value))).collect();
        rows.extend(near);
        Ok(order
            .arrange(rows.into_iter())
            .filter_map(|(key, value)| Some((key, value?)))
            .take(limit)
            .collect())
    }
}
