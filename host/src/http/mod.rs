//! The HTTP edge: connections, the table of who may call what, and a file of routes per resource.

mod body;
mod call;
mod connections;
pub mod cookie;
mod failure;
mod inside;
mod openapi;
mod policy;
mod query;
mod routes;
mod unread;

use std::sync::Arc;

use axum::http::Uri;
use axum::{Router, middleware};
use bytes::Bytes;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::body::Bodies;
pub use self::call::IDEMPOTENCY_KEY;
pub use self::failure::{Failure, Problem, status_of};
pub use self::inside::Inside;
pub use self::policy::is_open_to;
use crate::adapters::Adapters;
use crate::console::Console;
use crate::crypto::MasterKey;
use crate::engine::Engine;
use crate::error::Error;
use crate::integrations::traffic::Meter;
use crate::mcp::Mcp;
use crate::outbound::Outbound;
use crate::text::excerpt;
use crate::tools::{Prefix, Tools};

/// What every route can reach.
struct App {
    engine: Engine,
    adapters: Arc<Adapters>,
    outbound: Arc<Outbound>,
    master_key: Arc<MasterKey>,
    meter: Meter,
    bodies: Bodies,
    openapi: Bytes,
    /// Ends whatever would hold a connection open for long.
    stopping: CancellationToken,
}

pub struct Api {
    pub tools: Arc<Tools>,
    router: Router,
    app: Arc<App>,
}

impl Api {
    pub fn new(
        engine: Engine,
        adapters: Arc<Adapters>,
        outbound: Arc<Outbound>,
        master_key: Arc<MasterKey>,
        tool_prefix: Prefix,
    ) -> Self {
        let (routes, description) = routes::all().split_for_parts();
        let description = openapi::complete(&description);
        let stopping = CancellationToken::new();
        let app = Arc::new(App {
            engine: engine.clone(),
            adapters,
            outbound: outbound.clone(),
            master_key: master_key.clone(),
            meter: Meter::default(),
            bodies: Bodies::new(),
            openapi: format!("{description:#}\n").into(),
            stopping: stopping.clone(),
        });
        let guarded = |routes: Router<Arc<App>>| {
            routes
                .route_layer(middleware::from_fn_with_state(app.clone(), policy::enforce))
                .with_state(app.clone())
        };
        let api = guarded(routes);
        let tools = Arc::new(Tools::new(Inside(api.clone()), &description, engine.clone(), tool_prefix));
        let console =
            Console { api: Inside(api.clone()), engine: engine.clone(), master_key: master_key.clone() };
        let mcp = Mcp::new(engine, tools.clone(), &description, (outbound, master_key), stopping);
        let router = api
            .merge(guarded(routes::mcp::router(mcp)))
            .merge(console.router())
            .fallback(no_route)
            .layer(middleware::from_fn(unread::announce_close));
        Self { tools, router, app }
    }

    /// Serves until `shutdown`, and then until the requests in flight are answered.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let App { meter, engine, stopping, .. } = &*self.app;
        tokio::select! {
            () = connections::serve(listener, self.router, stopping.clone(), shutdown) => meter.store(engine).await,
            () = meter.keep_stored(engine) => {}
        }
    }
}

async fn no_route(uri: Uri) -> Error {
    Error::not_found("route", format_args!("`{}`; `/openapi.json` lists them", excerpt(uri.path())))
}
