//! The MCP edge: the tools, waits as Tasks, and Events, over streamable HTTP.
//!
//! Nothing outlasts a request but what is in the store, so there are no sessions to lose in a restart.

mod errors;
mod events;
mod handler;
mod stream;
mod tasks;
mod webhooks;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use wakeline_base::crypto::MasterKey;
use wakeline_core::engine::Engine;
use wakeline_sandbox::outbound::Outbound;

pub(crate) use self::errors::rpc_error;
use self::events::Schemas;
use self::handler::Handler;
use crate::couriers::Challenges;
use crate::tools::{Tools, User};

pub(crate) struct Mcp {
    engine: Engine,
    tools: Arc<Tools>,
    outbound: Arc<Outbound>,
    master_key: Arc<MasterKey>,
    schemas: Schemas,
    challenges: Challenges,
    stopping: CancellationToken,
}

impl Mcp {
    pub(crate) fn new(
        engine: Engine,
        tools: Arc<Tools>,
        openapi: &Value,
        (outbound, master_key): (Arc<Outbound>, Arc<MasterKey>),
        stopping: CancellationToken,
    ) -> Self {
        Self {
            engine,
            tools,
            outbound,
            master_key,
            schemas: Schemas::new(openapi),
            challenges: Challenges::new(),
            stopping,
        }
    }

    pub(crate) async fn serve(self: Arc<Self>, user: User, request: Request) -> Response {
        // Any name may lead here, since each request needs a key. No web page has a reason to.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .enforce_origin_validation()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_sse_keep_alive(None);
        let handler = move || Ok(Handler { mcp: self.clone(), user: user.clone() });
        let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
        service.handle(request).await.map(Body::new)
    }
}
