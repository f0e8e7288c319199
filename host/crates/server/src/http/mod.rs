//! The HTTP edge: connections, the table of who may call what, and a file of routes per resource.

mod body;
mod call;
mod connections;
pub(crate) mod cookie;
mod failure;
mod inside;
mod openapi;
mod policy;
mod query;
mod rates;
mod routes;
mod unread;

use std::sync::Arc;

use axum::http::Uri;
use axum::{Router, middleware};
use bytes::Bytes;
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use wakeline_base::crypto::MasterKey;
use wakeline_base::error::Error;
use wakeline_base::ids::IntegrationId;
use wakeline_base::rate::Rate;
use wakeline_base::text::excerpt;
use wakeline_core::engine::Engine;
use wakeline_core::intake::integrations::traffic::Meter;
use wakeline_sandbox::Adapters;
use wakeline_sandbox::outbound::Outbound;

use self::body::Bodies;
pub(crate) use self::call::IDEMPOTENCY_KEY;
pub use self::failure::status_of;
pub(crate) use self::failure::{ApiError, ApiResult, Failure, Problem};
pub(crate) use self::inside::Inside;
pub(crate) use self::policy::is_open_to;
use self::rates::Throttle;
use crate::console::Console;
use crate::mcp::Mcp;
use crate::telemetry::{Metrics, Traces};
use crate::tools::{Prefix, Tools};

/// What every route can reach.
struct App {
    engine: Engine,
    adapters: Arc<Adapters>,
    outbound: Arc<Outbound>,
    master_key: Arc<MasterKey>,
    meter: Meter,
    metrics: Metrics,
    traces: Option<Arc<Traces>>,
    /// By the id of a key, or of a run for its token.
    callers: Throttle<u128>,
    providers: Throttle<IntegrationId>,
    bodies: Bodies,
    /// Held by the one back-up that is under way, since each keeps a snapshot for as long as its reader takes.
    backing_up: Arc<Mutex<()>>,
    openapi: Bytes,
    /// Ends whatever would hold a connection open for long.
    stopping: CancellationToken,
}

#[derive(Default)]
pub struct Settings {
    pub tool_prefix: Prefix,
    pub key_rate: Option<Rate>,
    pub integration_rate: Option<Rate>,
    pub traces: Option<Arc<Traces>>,
}

pub(crate) struct Api {
    pub(crate) tools: Arc<Tools>,
    router: Router,
    app: Arc<App>,
}

impl Api {
    pub(crate) fn new(
        engine: Engine,
        adapters: Arc<Adapters>,
        outbound: Arc<Outbound>,
        master_key: Arc<MasterKey>,
        settings: Settings,
    ) -> Self {
        let Settings { tool_prefix, key_rate, integration_rate, traces } = settings;
        let (routes, description) = routes::all().split_for_parts();
        let description = openapi::complete(&description);
        let stopping = CancellationToken::new();
        let app = Arc::new(App {
            engine: engine.clone(),
            adapters,
            outbound: outbound.clone(),
            master_key: master_key.clone(),
            meter: Meter::default(),
            metrics: Metrics::new(),
            traces,
            callers: Throttle::new("a key", key_rate),
            providers: Throttle::new("an integration", integration_rate),
            bodies: Bodies::new(),
            backing_up: Arc::default(),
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
    pub(crate) async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let App { meter, engine, stopping, .. } = &*self.app;
        tokio::select! {
            () = connections::serve(listener, self.router, stopping.clone(), shutdown) => meter.store(engine).await,
            () = meter.keep_stored(engine) => {}
        }
    }
}

async fn no_route(uri: Uri) -> ApiError {
    Error::not_found("route", format_args!("`{}`; `/openapi.json` lists them", excerpt(uri.path()))).into()
}
