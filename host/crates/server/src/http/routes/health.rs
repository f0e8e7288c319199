//! The routes that describe the server itself: its health, its metrics and its OpenAPI document.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::FutureExt;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::{Error, Kind};

use super::Routes;
use crate::http::{ApiResult, App};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(check_alive))
        .routes(routes!(check_ready))
        .routes(routes!(get_metrics))
        .routes(routes!(get_openapi))
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "server", responses((status = 200, body = Health)))]
async fn check_alive(State(app): State<Arc<App>>) -> ApiResult<Json<Health>> {
    if app.engine.stopped().now_or_never().is_some() {
        return Err(Error::stopping().into());
    }
    Ok(Json(Health { status: "ok" }))
}

/// Whether the server can record events
#[utoipa::path(get, path = "/readyz", tag = "server", responses((status = 200, body = Health)))]
async fn check_ready(State(app): State<Arc<App>>) -> ApiResult<Json<Health>> {
    if app.stopping.is_cancelled() {
        return Err(Error::stopping().into());
    }
    if !app.engine.is_healthy() {
        let message = "the store is failing; the log says why";
        return Err(Error::new(Kind::Unavailable, "store_unavailable", message).into());
    }
    check_alive(State(app)).await
}

/// This node's metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "server",
    responses((status = 200, content_type = "application/openmetrics-text")))]
async fn get_metrics(State(app): State<Arc<App>>) -> ApiResult<impl IntoResponse> {
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, kind)], app.metrics.render(&app.engine).await?))
}

/// This document
#[utoipa::path(get, path = "/openapi.json", tag = "server", responses((status = 200, body = Object)))]
async fn get_openapi(State(app): State<Arc<App>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], app.openapi.clone())
}
