//! Tables of JSON rows, which belong to the whole organisation.

pub mod rows;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Kind, Result};
use wakeline_base::ids::{Id, PrincipalId, TableId};
use wakeline_base::{limits, text};

use crate::access::{Caller, Change, Directory, DirectoryRecord, Records};
use crate::engine::{Context, NameEntry};
use crate::wiring::Cascade;

/// A named collection of JSON rows that people and agents share.
#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    /// The id by which the API names the table.
    pub id: TableId,
    /// The name, which is unique in any letter case.
    pub name: String,
    /// The person or agent who made the table, and who may rename or delete it.
    pub creator: PrincipalId,
}

impl DirectoryRecord for Table {
    type Key = TableId;
    const TABLE: wakeline_store::Table<TableId, Self> = wakeline_store::Table::new("tables");

    fn key(&self) -> TableId {
        self.id
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.tables
    }

    fn name_entry(&self) -> Option<NameEntry> {
        Some(NameEntry::new(None::<TableId>, &self.name, self.id))
    }
}

impl Directory {
    fn table(&self, id: TableId) -> Result<Arc<Table>> {
        self.tables.get(&id).cloned().ok_or_else(|| id.not_found())
    }

    /// Finds a table by id or name.
    pub(crate) fn table_called(&self, typed: &str) -> Result<TableId> {
        let (id, name) = (typed.parse().ok(), text::fold(typed.trim()));
        let table = self.tables.values().find(|it| Some(it.id) == id || text::fold(&it.name) == name);
        table
            .map(|table| table.id)
            .ok_or_else(|| Error::invalid(format!("there is no table `{}`", text::excerpt(typed))))
    }
}

impl Caller {
    /// Whether the caller may read a table. Everyone may, except that a closed run reads only the tables that
    /// its binding lists.
    pub fn reads_table(&self, directory: &Directory, id: TableId) -> bool {
        let Some(run) = self.running().ok().filter(|_| self.is_closed()) else { return true };
        let binding = run.session.room().and_then(|room| directory.binding_of(room));
        binding.is_some_and(|binding| binding.agent == run.agent.id && binding.tables.contains(&id))
    }

    /// Returns a table, or "not found" if the caller may not read it.
    pub fn table(&self, directory: &Directory, id: TableId) -> Result<Arc<Table>> {
        if self.reads_table(directory, id) { directory.table(id) } else { Err(id.not_found()) }
    }
}

impl Table {
    fn managed(caller: &Caller, directory: &Directory, id: TableId) -> Result<Arc<Self>> {
        let table = directory.table(id)?;
        if !caller.speaks_for(directory, table.creator) {
            let message = "only its creator, their owner or an administrator may rename or delete a table";
            return Err(Error::forbidden(message));
        }
        Ok(table)
    }

    fn save_as(self, typed: &str, cx: &mut Context) -> Result<()> {
        let table = Self { name: text::label(typed).at("name")?, ..self };
        cx.directory.require_unique_name(&table, &cx.directory.tables, |table| &table.name)?;
        table.save(cx);
        Ok(())
    }
}

/// The name for a new or a renamed table.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TableName {
    /// No two tables have the same, in any letter case.
    name: String,
}

/// Creates an empty table, unless the limit on tables has been reached.
#[derive(Clone)]
pub struct CreateTable(pub TableName);

impl Change for CreateTable {
    type Output = TableId;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<TableId> {
        if cx.directory.tables.len() >= limits::TABLES {
            let message = format!("there may be {} tables; delete one first", limits::TABLES);
            return Err(Error::new(Kind::OverQuota, "too_many_tables", message));
        }
        let id = cx.new_id();
        Table { id, name: String::new(), creator: caller.id() }.save_as(&self.0.name, cx).map(|()| id)
    }
}

/// Gives a new name to a table that the caller manages.
#[derive(Clone)]
pub struct RenameTable(pub TableId, pub TableName);

impl Change for RenameTable {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        Arc::unwrap_or_clone(Table::managed(caller, &cx.directory, self.0)?).save_as(&self.1.name, cx)
    }
}

/// Deletes a table and its rows, and records no events for those rows.
#[derive(Clone)]
pub struct DeleteTable(pub TableId);

impl Change for DeleteTable {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        Table::managed(caller, &cx.directory, self.0)?.delete(cx);
        cx.cascade(Cascade::TableDeleted(self.0))
    }
}
