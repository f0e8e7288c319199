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
use crate::http::call::{Call, Created, Segment, Target, parse_target};
use crate::http::query::{List, Nothing, PageQuery, Query};

/// A table's id, and a row's.
type Ids = Segment<(String, String)>;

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

fn key(Segment((table, row)): &Ids) -> Result<(TableId, RowId)> {
    Ok((parse_target(table)?, parse_target(row)?))
}

/// Add a row
#[utoipa::path(post, path = "/v1/tables/{id}/rows", tag = "tables", request_body = RowData,
    responses((status = 201, body = Row)))]
async fn insert_row(Target(table): Target<TableId>, call: Call) -> ApiResult<Created<Row>> {
    Ok(Created(call.ask(InsertRow(table, call.body()?)).await.map(Row::of)?))
}

/// List a table's rows
#[utoipa::path(get, path = "/v1/tables/{id}/rows", tag = "tables", params(PageQuery),
    responses((status = 200, body = Page<Row>)))]
async fn list_rows(
    Target(table): Target<TableId>,
    List(paging, _): List<RowId>,
    call: Call,
) -> ApiResult<Json<Page<Row>>> {
    Ok(Json(call.read(move |at, caller| rows::page(at, caller, table, paging)).await?.map(Row::of)))
}

/// Get a row
#[utoipa::path(get, path = "/v1/tables/{id}/rows/{row}", tag = "tables", responses((status = 200, body = Row)))]
async fn get_row(ids: Ids, call: Call) -> ApiResult<Json<Row>> {
    let (table, row) = key(&ids)?;
    Ok(Json(call.read(move |at, caller| rows::get(at, caller, table, row)).await.map(Row::of)?))
}

/// Replace a row's data
///
/// Saving what is already there changes no version and gives no event.
#[utoipa::path(put, path = "/v1/tables/{id}/rows/{row}", tag = "tables", request_body = RowData,
    responses((status = 200, body = Row)))]
async fn replace_row(ids: Ids, _: Query<Nothing>, call: Call) -> ApiResult<Json<Row>> {
    Ok(Json(call.ask(UpdateRow { change: call.body()?, key: key(&ids)?, merges: false }).await.map(Row::of)?))
}

/// Change a part of a row's data
///
/// `data` is a JSON merge patch: objects are merged at any depth, and null removes a field.
#[utoipa::path(patch, path = "/v1/tables/{id}/rows/{row}", tag = "tables", request_body = RowData,
    responses((status = 200, body = Row)))]
async fn patch_row(ids: Ids, _: Query<Nothing>, call: Call) -> ApiResult<Json<Row>> {
    Ok(Json(call.ask(UpdateRow { change: call.body()?, key: key(&ids)?, merges: true }).await.map(Row::of)?))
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
async fn delete_row(ids: Ids, _: Query<Nothing>, call: Call) -> ApiResult<NoContent> {
    let RowDeletion { version } = call.body()?;
    call.ask(DeleteRow { key: key(&ids)?, version }).await?;
    Ok(NoContent)
}
