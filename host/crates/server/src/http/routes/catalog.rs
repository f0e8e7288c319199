//! The route that lists the known event names.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;
use wakeline_base::error::At;
use wakeline_core::events::catalog::{
    Entry, {self},
};
use wakeline_store::page::{Page, Position};

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::Call;
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(list_catalog))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    provider: Option<String>,
}

/// List the known event names
#[utoipa::path(get, path = "/v1/catalog", tag = "events", params(Listing, PageQuery),
    responses((status = 200, body = Page<Entry>)))]
async fn list_catalog(List(paging, listing): List<Position, Listing>, call: Call) -> ApiResult<Response> {
    let directory = call.directory();
    let plugin = listing.provider.map(|provider| directory.plugin(&provider)).transpose().at("provider")?;
    let is_wanted = |entry: &Entry| plugin.is_none_or(|plugin| entry.provider == Some(&plugin.provider));
    Ok(Json(paging.of_all(catalog::entries(&directory).filter(is_wanted))?).into_response())
}
