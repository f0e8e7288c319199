//! Where providers send their webhooks.

mod posts;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{EventId, Id, IntegrationId};
use wakeline_base::limits;
use wakeline_base::time::Time;
use wakeline_core::intake::integrations::deliveries::Outcome;
use wakeline_core::intake::integrations::{Arrival, Integration, Receive, TranslationResult};
use wakeline_core::places::mobs::webhooks::Address;
use wakeline_sandbox::{Answer, Inbound, Translated};

use super::Routes;
use crate::http::body::Received;
use crate::http::call::{Segment, parse_target};
use crate::http::failure::status_of;
use crate::http::{ApiResult, App};

const EVENT_ID: HeaderName = HeaderName::from_static("wakeline-event-id");

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(ingest, ingest_put, ingest_get))
}

pub(crate) fn path_of(target: impl Display) -> String {
    format!("/ingest/{target}")
}

/// Take a provider's webhook
///
/// `id` is an integration's, or the secret of a mob's webhook. The adapter checks the request and chooses the
/// answer. A 2xx means that its events are on disk.
#[utoipa::path(post, path = "/ingest/{id}", tag = "ingest", request_body(content_type = "*/*"), responses(
    (status = 200, headers(("Wakeline-Event-Id" = String, description = "The events' ids, joined by commas"))),
))]
async fn ingest(
    State(app): State<Arc<App>>,
    Segment(target): Segment,
    request: Request,
) -> ApiResult<Response> {
    if let Some(address) = Address::parse(&target) {
        return Ok(posts::take(app, address, request).await?);
    }
    let id: IntegrationId = parse_target(&target)?;
    let integration = app.engine.directory().integrations.get(&id).cloned().ok_or_else(|| id.not_found())?;
    let (parts, body) = request.into_parts();
    let (received_at, mut received) = (app.engine.now(), Received::default());
    let started = Instant::now();
    let read = app.bodies.read(body, limits::WEBHOOK_BODY_BYTES, &mut received).await;

    // On a task of its own, so that a request that has arrived is recorded even if its sender hangs up.
    let delivery = Delivery { app, integration, received_at, started };
    Ok(tokio::spawn(async move { delivery.record(read.map(|()| parts), received).await })
        .await
        .map_err(Error::internal)??)
}

/// Take a webhook from a provider that uses PUT
#[utoipa::path(put, path = "/ingest/{id}", tag = "ingest", request_body(content_type = "*/*"), responses((status = 200)))]
async fn ingest_put(app: State<Arc<App>>, id: Segment, request: Request) -> ApiResult<Response> {
    ingest(app, id, request).await
}

/// Answer a provider that checks the address with a GET
#[utoipa::path(get, path = "/ingest/{id}", tag = "ingest", responses((status = 200)))]
async fn ingest_get(app: State<Arc<App>>, id: Segment, request: Request) -> ApiResult<Response> {
    ingest(app, id, request).await
}

struct Delivery {
    app: Arc<App>,
    integration: Arc<Integration>,
    received_at: Time,
    started: Instant,
}

impl Delivery {
    async fn record(self, head: Result<Parts>, mut received: Received) -> Result<Response> {
        let body_bytes = received.bytes.len();
        let translated = match head {
            Ok(head) => {
                let inbound = inbound(head, std::mem::take(&mut received.bytes), self.received_at);
                self.app.adapters.translate(self.integration.id, inbound).await
            }
            Err(unread) => Err(unread),
        };
        let (mut finding, mut request, mut answer) = match translated {
            Ok(Translated { finding, request, answer }) => (finding, Some(request), answer),
            Err(error) => (TranslationResult::Rejected(error.message.clone()), None, Err(error)),
        };
        if let TranslationResult::AdapterFailed(reason) = &finding {
            tracing::warn!(integration = %self.integration.id, reason, "an adapter failed");
        }

        // Only what verified is counted, or anyone could use up a provider's allowance.
        if let TranslationResult::Events(arrivals) = &finding
            && let Err(refusal) = self.app.providers.admit(&self.integration.id)
        {
            if arrivals.iter().any(Arrival::is_private) {
                return Err(refusal);
            }
            // Kept as a crash is, since the sender may never try again.
            request.iter_mut().for_each(|request| request.keep_own_body(arrivals));
            (finding, answer) = (TranslationResult::AdapterFailed(refusal.message.clone()), Err(refusal));
        }
        let is_traced = matches!(&finding, TranslationResult::Events(arrivals) if !arrivals.iter().any(Arrival::is_private));

        let status = answer.as_ref().map_or_else(status_of, |answer| answer.status).as_u16();
        let receive = Receive {
            integration: self.integration.id,
            received_at: self.received_at,
            status,
            body_bytes,
            request,
            finding,
        };
        let (outcome, events) = self.app.engine.submit(receive).await?;
        self.report(outcome, if is_traced { &events } else { &[] });
        tracing::debug!(integration = %self.integration.id, status, events = events.len(), "recorded a delivery");
        Ok(respond(answer?, &events))
    }

    fn report(&self, outcome: Outcome, traced: &[EventId]) {
        let (Self { app, integration, received_at, .. }, took) = (self, self.started.elapsed());
        app.meter.count(integration.id, *received_at, outcome, took);
        app.metrics.count_delivery(&integration.provider, outcome, took);
        if let Some(traces) = app.traces.as_ref().filter(|_| outcome == Outcome::Accepted) {
            let times = [*received_at, *received_at + took];
            traced.iter().for_each(|event| traces.note_webhook(*event, integration, times));
        }
    }
}

fn inbound(Parts { method, uri, headers, .. }: Parts, body: Vec<u8>, received_at: Time) -> Inbound {
    let query = uri.query().unwrap_or_default().to_owned();
    Inbound { method, query, headers, body: body.into(), received_at, proofs: Vec::new() }
}

fn respond(Answer { status, mut headers, body }: Answer, events: &[EventId]) -> Response {
    if !events.is_empty() {
        let ids = events.iter().map(EventId::to_string).collect::<Vec<_>>().join(",");
        headers.insert(EVENT_ID, ids.try_into().expect("ids are ASCII"));
    }
    if !body.is_empty() {
        // An adapter may echo what it was sent, which must never run as a page of this server's.
        headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    }
    (status, headers, Body::from(body)).into_response()
}
