//! Serves MCP over streamable HTTP: the tools, waits as Tasks, and Events.
//!
//! All state that outlasts a request is in the store, so a restart loses no session.

mod blocking;
mod errors;
mod events;
mod handler;
mod stream;
mod tasks;
mod unsent;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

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
use self::unsent::Unsent;
use crate::couriers::Challenges;
use crate::reader::Reader;
use crate::server::Services;
use crate::tools::{ToolCaller, Tools};

pub(crate) struct Mcp {
    engine: Engine,
    reader: Arc<Reader>,
    tools: Arc<Tools>,
    outbound: Arc<Outbound>,
    master_key: Arc<MasterKey>,
    schemas: Schemas,
    challenges: Challenges,
    stopping: CancellationToken,
}

impl Mcp {
    pub(crate) fn new(
        services: &Services,
        tools: Arc<Tools>,
        openapi: &Value,
        stopping: CancellationToken,
    ) -> Self {
        let Services { engine, reader, outbound, master_key, .. } = services.clone();
        Self {
            engine,
            reader,
            tools,
            outbound,
            master_key,
            schemas: Schemas::new(openapi),
            challenges: Challenges::new(),
            stopping,
        }
    }

    pub(crate) async fn serve(
        self: Arc<Self>,
        user: ToolCaller,
        block: Option<Duration>,
        request: Request,
    ) -> Response {
        // Any `Host` is allowed, since each request needs a key. Requests from web pages are refused.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .enforce_origin_validation()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_sse_keep_alive(None);
        let unsent = Unsent::default();
        let handler = Handler { mcp: self, user, block, unsent: unsent.clone() };
        let handler = move || Ok(handler.clone());
        let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
        service.handle(request).await.map(|body| unsent.release_through(Body::new(body)))
    }
}
