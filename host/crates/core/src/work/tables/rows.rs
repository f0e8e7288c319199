//! A table's rows. Each change commits together with its event.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{Id, PrincipalId, RowId, TableId};
use wakeline_base::json::{
    Document, Node, {self},
};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::Rows;
use wakeline_store::page::{Page, Paging};

use crate::access::{Caller, Change};
use crate::engine::{Context, Snapshot, Walk};
use crate::events::{Facts, NewEvent, Origin, log};

const ROWS: wakeline_store::Table<(TableId, RowId), Row> = wakeline_store::Table::new("table_rows");

/// One JSON object in a table, with a version that detects concurrent changes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    /// The id, which orders the rows by when they were inserted.
    pub id: RowId,
    /// The table that the row is in.
    pub table: TableId,
    /// The row's contents, which are always an object.
    pub data: Document,
    /// The version starts at 1, and rises with each change.
    pub version: u64,
    /// When the row was inserted or last changed.
    pub updated_at: Time,
}

/// Returns one row of a table that the caller may read.
pub fn get(at: &Snapshot, caller: &Caller, table: TableId, id: RowId) -> Result<Row> {
    caller.table(&at.directory, table).and_then(|_| find(&*at.rows, table, id))
}

fn find(rows: &dyn Rows, table: TableId, id: RowId) -> Result<Row> {
    ROWS.get(rows, &(table, id))?.ok_or_else(|| id.not_found())
}

/// Lists the rows of a table that the caller may read.
pub fn page(at: &Snapshot, caller: &Caller, table: TableId, paging: Paging<RowId>) -> Result<Page<Row>> {
    caller.table(&at.directory, table)?;
    let rows = ROWS.scan(&*at.rows, paging.ids_under(table), paging.order);
    paging.take_sized(rows.map(|row| row.map(|((_, id), row)| (id, row))), |row| row.data.text().len())
}

/// The contents of a new or a changed row.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RowData {
    #[schema(value_type = Object)]
    data: Document,
    /// The version that the change is meant for. With any other there, it is a conflict.
    version: Option<u64>,
}

impl RowData {
    fn object(self) -> Result<(Document, Option<u64>)> {
        if !self.data.root().is_object() {
            return Err(Error::invalid("expected an object").at("data"));
        }
        Ok((self.data, self.version))
    }
}

/// Adds a row to a table, and records `table.row.inserted`.
#[derive(Clone)]
pub struct InsertRow(pub TableId, pub RowData);

impl Change for InsertRow {
    type Output = Row;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Row> {
        let (data, None) = self.1.object()? else {
            return Err(Error::invalid("a new row has no version yet").at("version"));
        };
        Row { id: cx.new_id(), table: self.0, data, version: 1, updated_at: cx.now }
            .save("inserted", caller, cx)
    }
}

/// Replaces or patches a row, and records `table.row.updated` if its data has changed.
#[derive(Clone)]
pub struct UpdateRow {
    /// The table, and the row in it to change.
    pub key: (TableId, RowId),
    /// The new data, and optionally the version that the row must have.
    pub change: RowData,
    /// Whether the data is a JSON merge patch, and not the whole row.
    pub merges: bool,
}

impl Change for UpdateRow {
    type Output = Row;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Row> {
        let (data, version) = self.change.object()?;
        let row = Row::at_version(cx, self.key, version)?;
        let data = if self.merges { json::merge(row.data.root(), data.root()) } else { data };
        if data.root().is_equal_to(row.data.root()) {
            return Ok(row);
        }
        Row { data, version: row.version + 1, updated_at: cx.now, ..row }.save("updated", caller, cx)
    }
}

/// Deletes a row, and records `table.row.deleted`.
#[derive(Clone)]
pub struct DeleteRow {
    /// The table, and the row in it to delete.
    pub key: (TableId, RowId),
    /// The version that the row must have, if the caller gave one.
    pub version: Option<u64>,
}

impl Change for DeleteRow {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let row = Row::at_version(cx, self.key, self.version)?;
        ROWS.delete(cx.rows, &self.key);
        row.announce("deleted", caller, cx)
    }
}

#[derive(Serialize)]
struct RowEvent<'a> {
    event: &'a str,
    data: Node<'a>,
    version: u64,
    updated_at: Time,
}

impl Row {
    fn at_version(cx: &Context, (table, id): (TableId, RowId), version: Option<u64>) -> Result<Self> {
        cx.directory.table(table)?;
        let row = find(cx.rows, table, id)?;
        match version.filter(|version| *version != row.version) {
            None => Ok(row),
            Some(stale) => {
                let message = format!("the row is at version {}, not {stale}; read it again", row.version);
                Err(Error::conflict("stale_version", message).at("version"))
            }
        }
    }

    fn save(self, event: &str, caller: &Caller, cx: &mut Context) -> Result<Self> {
        if self.data.text().len() > limits::ROW_BYTES {
            let message = format!("the row would be larger than {} KiB", limits::ROW_BYTES >> 10);
            return Err(Error::invalid(message).at("data"));
        }
        ROWS.put(cx.rows, &(self.table, self.id), &self);
        self.announce(event, caller, cx).map(|()| self)
    }

    fn announce(&self, event: &str, caller: &Caller, cx: &mut Context) -> Result<()> {
        let table = cx.directory.table(self.table)?;
        let mut meta = json!({ "table_name": table.name, "table_id": table.id, "row_id": self.id });
        if let PrincipalId::Agent(agent) = caller.id() {
            meta["agent_id"] = json!(agent);
        }
        let facts = Facts {
            name: format!("table.row.{event}").parse()?,
            origin: Origin::Table,
            source_id: table.id.to_string(),
            occurred_at: None,
            extra_meta: Some(Document::of(&meta)),
            echo_key: None,
        };
        let payload = RowEvent { event, data: self.data.root(), version: self.version, updated_at: cx.now };
        log::append(cx, NewEvent::new(facts, Document::of(&payload))).map(drop)
    }
}

/// Drops a deleted table's rows.
pub(crate) fn purge(cx: &mut Context, walk: &mut Walk, table: TableId) -> Result<()> {
    walk.each(cx, &ROWS, ((table, RowId::MIN)..=(table, RowId::MAX), Order::Asc), |cx, key, _| {
        ROWS.delete(cx.rows, &key);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use futures_util::future::try_join_all;

    use super::*;
    use crate::testing::World;
    use crate::work::tables::{CreateTable, DeleteTable, TableName};

    #[tokio::test]
    async fn a_deleted_tables_rows_leave_the_store_and_no_others_do() {
        let world = World::with_budget(1).await;
        let mut tables = Vec::new();
        for (name, rows) in [("kept", 1), ("deleted", 50)] {
            let table = world.ask(CreateTable(TableName { name: name.into() })).await.unwrap();
            let empty = || RowData { data: Document::parse("{}").unwrap(), version: None };
            try_join_all((0..rows).map(|_| world.ask(InsertRow(table, empty())))).await.unwrap();
            tables.push(table);
        }

        world.ask(DeleteTable(tables[1])).await.unwrap();
        world.settle().await;

        let left: Vec<_> =
            ROWS.scan(&*world.rows(), .., Order::Asc).map(|row| row.unwrap().1.table).collect();
        assert_eq!(left, [tables[0]]);
    }
}
