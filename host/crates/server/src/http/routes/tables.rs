//! The routes that manage tables.

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, PrincipalId, TableId};
use wakeline_base::time::Time;
use wakeline_core::work::tables::{
    CreateTable, DeleteTable, RenameTable, TableName, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(create_table, list_tables)).routes(routes!(
        get_table,
        rename_table,
        delete_table
    ))
}

#[derive(Serialize, ToSchema)]
struct Table {
    id: TableId,
    name: String,
    creator_id: PrincipalId,
    created_at: Time,
}

impl Table {
    fn of(table: &tables::Table) -> Self {
        Self {
            id: table.id,
            name: table.name.clone(),
            creator_id: table.creator,
            created_at: table.id.created_at(),
        }
    }

    fn find(call: &Call, id: TableId) -> Result<Self> {
        call.caller.table(&call.directory(), id).map(|table| Self::of(&table))
    }
}

/// Create a table, which everyone in the organisation can read and write
#[utoipa::path(post, path = "/v1/tables", tag = "tables", request_body = TableName,
    responses((status = 201, body = Table)))]
async fn create_table(call: Call) -> ApiResult<Created<Table>> {
    Ok(Created(Table::find(&call, call.submit(CreateTable(call.body()?)).await?)?))
}

/// List tables
#[utoipa::path(get, path = "/v1/tables", tag = "tables", params(PageQuery),
    responses((status = 200, body = Page<Table>)))]
async fn list_tables(List(paging, _): List<TableId>, call: Call) -> ApiResult<Json<Page<Table>>> {
    let directory = call.directory();
    Ok(Json(
        paging.of(&directory.tables, |table| call.caller.reads_table(&directory, table.id))?.map(Table::of),
    ))
}

/// Get a table
#[utoipa::path(get, path = "/v1/tables/{id}", tag = "tables", responses((status = 200, body = Table)))]
async fn get_table(PathId(id): PathId<TableId>, call: Call) -> ApiResult<Json<Table>> {
    Ok(Json(Table::find(&call, id)?))
}

/// Rename a table
#[utoipa::path(patch, path = "/v1/tables/{id}", tag = "tables", request_body = TableName,
    responses((status = 200, body = Table)))]
async fn rename_table(PathId(id): PathId<TableId>, call: Call) -> ApiResult<Json<Table>> {
    call.submit(RenameTable(id, call.body()?)).await?;
    Ok(Json(Table::find(&call, id)?))
}

/// Delete a table with its rows, which gives no events
#[utoipa::path(delete, path = "/v1/tables/{id}", tag = "tables", responses((status = 204)))]
async fn delete_table(PathId(id): PathId<TableId>, call: Call) -> ApiResult<NoContent> {
    call.submit(DeleteTable(id)).await?;
    Ok(NoContent)
}
