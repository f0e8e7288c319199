//! The statements that read and write rows.
//!
//! All tables share one table in PostgreSQL. A *full key* there is the table's name, a zero byte and the
//! row's key.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{try_join, try_join4};
use tokio_postgres::Statement;
use wakeline_base::error::{Error, Result};
use wakeline_base::order::Order;

use super::checksums;
use super::connection::Connection;
use super::pool::Pooled;
use super::presence::CHANNEL;
use crate::health::record_name;
use crate::{Health, KeyRange, Row, Rows, Writes};

const GET: &str = "SELECT key, value, checksum FROM wakeline.rows WHERE key = ANY($1)";
const RANGE: &str =
    "SELECT key, value, checksum FROM wakeline.rows WHERE key >= $1 AND key < $2 ORDER BY key";
const WRITE: &str = "
    WITH deleted AS (DELETE FROM wakeline.rows WHERE key = ANY($1))
    INSERT INTO wakeline.rows SELECT * FROM unnest($2::bytea[], $3::bytea[], $4::bigint[])
    ON CONFLICT (key) DO UPDATE SET value = excluded.value, checksum = excluded.checksum";

/// A connection on which the store's statements have been prepared.
pub(super) struct PreparedConnection {
    pub(super) connection: Connection,
    health: Arc<Health>,
    get: Statement,
    ascending: Statement,
    descending: Statement,
    write: Statement,
    is_in_transaction: Cell<bool>,
}

fn full_key(table: &str, key: &[u8]) -> Vec<u8> {
    [table.as_bytes(), &[0], key].concat()
}

fn just_after(table: &str, key: &[u8]) -> Vec<u8> {
    [table.as_bytes(), &[0], key, &[0]].concat()
}

fn end_of(table: &str) -> Vec<u8> {
    [table.as_bytes(), &[1]].concat()
}

impl PreparedConnection {
    pub(super) fn prepare(connection: Connection, health: Arc<Health>) -> Result<Self> {
        let (client, ranges) =
            (&connection.client, ["ASC", "DESC"].map(|it| format!("{RANGE} {it} LIMIT $3")));
        let prepare = |statement| client.prepare(statement);
        let (get, ascending, descending, write) = connection.run(try_join4(
            prepare(GET),
            prepare(&ranges[0]),
            prepare(&ranges[1]),
            prepare(WRITE),
        ))?;
        Ok(Self { connection, health, get, ascending, descending, write, is_in_transaction: false.into() })
    }

    pub(super) fn begin(&self, statements: &'static str) {
        self.connection.defer_begin(statements);
        self.is_in_transaction.set(true);
    }

    pub(super) fn commit(&self, writes: &Writes) -> Result<()> {
        if writes.is_empty() {
            return self.roll_back();
        }
        let (mut deleted, mut keys, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (table, rows) in writes.tables() {
            for (key, value) in rows {
                if value.is_some() { &mut keys } else { &mut deleted }.push(full_key(table, key));
                values.extend(value.as_deref());
            }
        }
        let sums = Vec::from_iter(keys.iter().zip(&values).map(|(key, value)| checksums::of(key, value)));
        let Connection { client, incarnation, .. } = &self.connection;
        let ending = format!("NOTIFY {CHANNEL}, '{}'; COMMIT", incarnation.name);
        self.is_in_transaction.set(false);
        let write = async { client.execute(&self.write, &[&deleted, &keys, &values, &sums]).await };
        self.connection.run(try_join(write, client.batch_execute(&ending))).map(drop)
    }

    pub(super) fn roll_back(&self) -> Result<()> {
        if self.is_in_transaction.replace(false) { self.connection.execute("ROLLBACK") } else { Ok(()) }
    }

    /// Reads rows from any tables in one round trip.
    pub(super) fn get_all<'a>(
        &self,
        keys: impl Iterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<Vec<Option<Bytes>>> {
        let keys: Vec<_> = keys.map(|(table, key)| full_key(table, key)).collect();
        let rows = self.connection.run(self.connection.client.query(&self.get, &[&keys]))?;
        let found = rows.iter().map(|row| self.checked(row)).collect::<Result<HashMap<_, _>>>()?;
        Ok(keys.iter().map(|key| found.get(&key[..]).map(|value| Bytes::copy_from_slice(value))).collect())
    }

    /// Reads the rows from the full key `start` up to, but not including, the full key `end`.
    fn between(&self, [start, end]: [Vec<u8>; 2], order: Order, limit: usize) -> Result<Vec<Row>> {
        let statement = if order == Order::Asc { &self.ascending } else { &self.descending };
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let rows = self.connection.run(self.connection.client.query(statement, &[&start, &end, &limit]))?;
        let copy = |(key, value)| (Bytes::copy_from_slice(key), Bytes::copy_from_slice(value));
        rows.iter().map(|row| self.checked(row).map(copy)).collect()
    }

    /// Returns a row's full key and its value. A row has no checksum only while the store is being migrated.
    fn checked<'a>(&self, row: &'a tokio_postgres::Row) -> Result<(&'a [u8], &'a [u8])> {
        let (full_key, value): (&[u8], _) = (row.get(0), row.get(1));
        if row.get::<_, Option<i64>>(2).is_none_or(|stored| stored == checksums::of(full_key, value)) {
            return Ok((full_key, value));
        }
        let mut parts = full_key.splitn(2, |&byte| byte == 0);
        let table = String::from_utf8_lossy(parts.next().unwrap_or_default());
        let record = record_name(&table, parts.next().unwrap_or_default());
        Err(self.health.found_damage(record, "it fails its check"))
    }
}

impl Rows for Pooled {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        Ok(self.get_all([(table, key)].into_iter())?.pop().flatten())
    }

    fn get_many(&self, table: &str, keys: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        self.get_all(keys.iter().map(|key| (table, &key[..])))
    }

    fn range(&self, table: &str, (start, end): KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        let start = match start {
            Included(key) => full_key(table, key),
            Excluded(key) => just_after(table, key),
            Unbounded => full_key(table, &[]),
        };
        let end = match end {
            Included(key) => just_after(table, key),
            Excluded(key) => full_key(table, key),
            Unbounded => end_of(table),
        };
        let rows = self.between([start, end], order, limit)?;
        Ok(rows.into_iter().map(|(key, value)| (key.slice(table.len() + 1..), value)).collect())
    }

    fn tables(&self) -> Result<Vec<String>> {
        let mut tables: Vec<String> = Vec::new();
        loop {
            let start = tables.last().map(|last| end_of(last)).unwrap_or_default();
            let Some((key, _)) = self.between([start, vec![u8::MAX]], Order::Asc, 1)?.pop() else {
                return Ok(tables);
            };
            let name = key.split(|&byte| byte == 0).next().unwrap_or_default();
            tables.push(str::from_utf8(name).map_err(Error::internal)?.into());
        }
    }
}
