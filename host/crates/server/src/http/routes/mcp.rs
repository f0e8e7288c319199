//! The route that serves MCP. The protocol describes itself, so the OpenAPI document leaves it out.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use axum::routing::post;
use axum::{Extension, Router};

use crate::http::App;
use crate::http::call::Call;
use crate::mcp::Mcp;
use crate::tools::ToolCaller;

pub(crate) fn router(mcp: Mcp) -> Router<Arc<App>> {
    Router::new().route("/mcp", post(serve)).layer(Extension(Arc::new(mcp)))
}

async fn serve(Extension(mcp): Extension<Arc<Mcp>>, mut call: Call) -> Response {
    let mut request = Request::new(call.take_bytes().into());
    *request.method_mut() = axum::http::Method::POST;
    *request.headers_mut() = call.headers;
    mcp.serve(ToolCaller { token: call.token, credential: call.credential }, request).await
}
