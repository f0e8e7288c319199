//! Keeps the Prometheus metrics. A label is a route, a status, a provider, an outcome or one of the first
//! damaged records, so their number is bounded.

use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::time::Time;
use wakeline_core::access::agents::AgentState;
use wakeline_core::consumers::explain::word;
use wakeline_core::engine::{Engine, Snapshot};
use wakeline_core::events::log;
use wakeline_core::intake::integrations::deliveries::Outcome;
use wakeline_core::intake::sources::ConnectionState;
use wakeline_core::work::runs;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    requests: Family<Labels<3>, Counter>,
    deliveries: Family<Labels<2>, Counter>,
    ingest_seconds: Histogram,
    adapter_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        Self {
            requests: Family::default(),
            deliveries: Family::default(),
            ingest_seconds: Histogram::new(exponential_buckets(0.0005, 2.0, 15)),
            adapter_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000125, 2.0, 17))
            }),
        }
    }

    pub(crate) fn count_request(&self, method: &str, route: &str, status: u16) {
        let labels = [("method", method.into()), ("route", route.into()), ("status", status.to_string())];
        self.requests.get_or_create(&labels).inc();
    }

    pub(crate) fn count_delivery(&self, provider: &str, outcome: Outcome, took: Duration) {
        self.deliveries.get_or_create(&[("provider", provider.into()), ("outcome", word(outcome))]).inc();
        self.ingest_seconds.observe(took.as_secs_f64());
    }

    pub(crate) fn time_adapter(&self, provider: &str, took: Duration) {
        self.adapter_seconds.get_or_create(&[("provider", provider.into())]).observe(took.as_secs_f64());
    }

    /// Renders every metric in the OpenMetrics text format.
    pub(crate) async fn render(&self, engine: &Engine) -> Result<String> {
        let mut registry = Registry::with_prefix("wakeline");
        registry.register(
            "requests",
            "Requests that were answered, less those of workers",
            self.requests.clone(),
        );
        registry.register(
            "deliveries",
            "Requests to integrations that were recorded",
            self.deliveries.clone(),
        );
        registry.register(
            "ingest_seconds",
            "From a webhook's arrival to its commit",
            self.ingest_seconds.clone(),
        );
        registry.register(
            "adapter_seconds",
            "How long each provider's adapter takes over a request",
            self.adapter_seconds.clone(),
        );

        let ready = ("ready", "Whether this node can record events", engine.is_healthy().into());
        // A failing store is not read, because the other metrics matter most at such a time.
        let stored = match engine.is_healthy() {
            true => engine.read(stored_figures).await.or_else(wakeline_store::or_default_if_damaged)?,
            false => Vec::new(),
        };
        let damaged = Family::<Labels<1>, Gauge>::default();
        for record in engine.damaged_records() {
            damaged.get_or_create(&[("record", record)]).set(1);
        }
        registry.register("damaged_record", "Each stored record that has failed its check", damaged);
        for (name, help, value) in stored.into_iter().chain([ready]) {
            registry.register(name, help, ConstGauge::<f64>::new(value));
        }
        let mut rendered = String::new();
        text::encode(&mut rendered, &registry).map(|()| rendered).map_err(Error::internal)
    }
}

fn stored_figures(at: &Snapshot) -> Result<Vec<(&'static str, &'static str, f64)>> {
    let (rows, age) =
        (&*at.rows, |since: Option<Time>| since.map_or(0.0, |it| at.now.since(it).as_secs_f64()));
    let (event, run) =
        (log::oldest(rows)?.map(Id::created_at), runs::oldest_unfinished(at)?.map(Id::created_at));
    let deployed = at.directory.agents.values().filter(|agent| agent.state == AgentState::Deployed);
    let failing = deployed.filter_map(|agent| agent.model.as_ref()?.endpoint_failure.as_ref()).count();
    let connections = at.directory.integrations.values().filter_map(|it| at.directory.connection_of(it));
    let down = connections
        .filter(|it| matches!(it.state, ConnectionState::Retrying | ConnectionState::Failed))
        .count();
    Ok(vec![
        ("agents_with_endpoint_failure", "Deployed agents whose model's endpoint fails them", failing as f64),
        ("connections_down", "Connections to providers that are retrying or have failed", down as f64),
        ("events_stored", "Events in the log", log::head(rows)?.events_since(log::tail(rows)?) as f64),
        ("oldest_event_age_seconds", "Past the retention, something is holding the log", age(event)),
        ("oldest_unfinished_run_age_seconds", "Of those that an administrator may see", age(run)),
    ])
}
