//! The routes that read and write a table's rows.

use axum::Json;
use axum::response::NoContent;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, RowId, TableId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_core::work::tables::rows::{
    DeleteRow, InsertRow, RowData, UpdateRow, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::{Created, Encoded};
use crate::http::call::{Call, PathId, PathParams, parse_path_id};
use crate::http::query::{List, NoFields, PageQuery, Query};

/// A path that holds a table's id and a row's id.
type RowPath = PathParams<(String, String)>;

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(insert_row, list_rows)).routes(routes!(
        get_row,
        replace_row,
        patch_row,
        delete_row
    ))
}

#[derive(Serialize, ToSchema)]
struct Row {
    id: RowId,
    table_id: TableId,
    #[schema(value_type = Object)]
    data: Document,
    /// 1 at first, and one more with each change.
    version: u64,
    created_at: Time,
    updated_at: Time,
}

impl Row {
    fn of(rows::Row { id, table, data, version, updated_at }: rows::Row) -> Self {
        Self { id, table_id: table, data, version, created_at: id.created_at(), updated_at }
    }
}

fn key(PathParams((table, row)): &RowPath) -> Result<(TableId, RowId)> {
    Ok((parse_path_id(table)?, parse_path_id(row)?))
}

/// Add a row
#[utoipa::path(post, path = "/v1/tables/{id}/rows", tag = "tables", request_body = RowData,
    responses((status = 201, body = Row)))]
async fn insert_row(PathId(table): PathId<TableId>, call: Call) -> ApiResult<Created<Row>> {
    Ok(Created(Row::of(call.submit(InsertRow(table, call.body()?)).await?)))
}

/// List a table's rows
#[utoipa::path(get, path = "/v1/tables/{id}/rows", tag = "tables", params(PageQuery),
    responses((status = 200, body = Page<Row>)))]
async fn list_rows(
    PathId(table): PathId<TableId>,
    List(paging, _): List<RowId>,
    call: Call,
) -> ApiResult<Encoded<Page<Row>>> {
    call.answer(move |at, caller| Ok(rows::page(at, caller, table, paging)?.map(Row::of))).await
}

/// Get a row
#[utoipa::path(get, path = "/v1/tables/{id}/rows/{row}", tag = "tables", responses((status = 200, body = Row)))]
async fn get_row(path: RowPath, call: Call) -> ApiResult<Encoded<Row>> {
    let (table, row) = key(&path)?;
    call.answer(move |at, caller| rows::get(at, caller, table, row).map(Row::of)).await
}

/// Replace a row's data
///
/// Saving what is already there changes no version and gives no event.
#[utoipa::path(put, path = "/v1/tables/{id}/rows/{row}", tag = "tables", request_body = RowData,
    responses((status = 200, body = Row)))]
async fn replace_row(path: RowPath, _: Query<NoFields>, call: Call) -> ApiResult<Json<Row>> {
    Ok(Json(Row::of(call.submit(UpdateRow { change: call.body()?, key: key(&path)?, merges: false }).await?)))
}

/// Change a part of a row's data
///
/// `data` is a JSON merge patch: objects are merged at any depth, and null removes a field.
#[utoipa::path(patch, path = "/v1/tables/{id}/rows/{row}", tag = "tables", request_body = RowData,
    responses((status = 200, body = Row)))]
async fn patch_row(path: RowPath, _: Query<NoFields>, call: Call) -> ApiResult<Json<Row>> {
    Ok(Json(Row::of(call.submit(UpdateRow { change: call.body()?, key: key(&path)?, merges: true }).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RowDeletion {
    /// The version that is meant. With any other there, it is a conflict.
    version: Option<u64>,
}

/// Delete a row
#[utoipa::path(delete, path = "/v1/tables/{id}/rows/{row}", tag = "tables", request_body = Option<RowDeletion>,
    responses((status = 204)))]
async fn delete_row(path: RowPath, _: Query<NoFields>, call: Call) -> ApiResult<NoContent> {
    let RowDeletion { version } = call.body()?;
    call.submit(DeleteRow { key: key(&path)?, version }).await?;
    Ok(NoContent)
}
