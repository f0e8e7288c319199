//! The route that serves MCP. The protocol describes itself, so the OpenAPI document leaves it out.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use axum::routing::post;
use axum::{Extension, Router};
use serde::Deserialize;
use wakeline_base::time::Span;

use crate::http::App;
use crate::http::call::Call;
use crate::http::query::Query;
use crate::mcp::Mcp;
use crate::tools::ToolCaller;

pub(crate) fn router(mcp: Mcp) -> Router<Arc<App>> {
    Router::new().route("/mcp", post(serve)).layer(Extension(Arc::new(mcp)))
}

/// A client's settings are in its URL, which is the one thing that every client lets its user choose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct McpQuery {
    block: Option<Span>,
}

async fn serve(
    Extension(mcp): Extension<Arc<Mcp>>,
    Query(query): Query<McpQuery>,
    mut call: Call,
) -> Response {
    let mut request = Request::new(call.take_bytes().into());
    *request.method_mut() = axum::http::Method::POST;
    *request.headers_mut() = call.headers;
    let user = ToolCaller { token: call.token, credential: call.credential };
    mcp.serve(user, query.block.map(|Span(block)| block), request).await
}
