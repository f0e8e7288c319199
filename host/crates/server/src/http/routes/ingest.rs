//! The routes to which providers send their webhooks. They read each request, and hand it to [`crate::ingest`].

use std::fmt::Display;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use utoipa_axum::routes;
use wakeline_base::error::{Kind, Result};
use wakeline_base::ids::{EventId, IntegrationId};
use wakeline_base::limits;
use wakeline_base::time::Time;
use wakeline_core::places::mobs::webhooks::Address;
use wakeline_sandbox::{Answer, Inbound};

use super::Routes;
use crate::http::body::RequestBody;
use crate::http::call::{PathParams, idempotency, parse_path_id};
use crate::http::{ApiResult, App};
use crate::ingest::Receipt;

const EVENT_ID: HeaderName = HeaderName::from_static("wakeline-event-id");
const POST_ID: HeaderName = HeaderName::from_static("wakeline-post-id");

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
    PathParams(target): PathParams,
    request: Request,
) -> ApiResult<Response> {
    let receipt = match Address::parse(&target) {
        Some(address) => receive_post(&app, address, request).await?,
        None => receive(&app, parse_path_id(&target)?, request).await?,
    };
    Ok(respond(receipt))
}

/// Take a webhook from a provider that uses PUT
#[utoipa::path(put, path = "/ingest/{id}", tag = "ingest", request_body(content_type = "*/*"), responses((status = 200)))]
async fn ingest_put(app: State<Arc<App>>, id: PathParams, request: Request) -> ApiResult<Response> {
    ingest(app, id, request).await
}

/// Answer a provider that checks the address with a GET
#[utoipa::path(get, path = "/ingest/{id}", tag = "ingest", responses((status = 200)))]
async fn ingest_get(app: State<Arc<App>>, id: PathParams, request: Request) -> ApiResult<Response> {
    ingest(app, id, request).await
}

async fn receive(app: &App, integration: IntegrationId, request: Request) -> Result<Receipt> {
    let (delivery, (head, incoming)) = (app.ingest.begin(integration)?, request.into_parts());
    let mut body = RequestBody::new(&app.body_pool);
    if let Err(refusal) = body.read(incoming, limits::WEBHOOK_BODY_BYTES).await {
        // Other refusals can push this one's record out, and its sender may never try again.
        if refusal.kind == Kind::Unavailable {
            tracing::warn!(%integration, "a webhook was shed, because there was no room for its body");
        }
        let bytes_read = body.bytes.len();
        drop(body);
        return delivery.refuse(refusal, bytes_read).await;
    }
    let inbound = inbound(head, body, delivery.received_at);
    delivery.finish(inbound).await
}

async fn receive_post(app: &App, address: Address, request: Request) -> Result<Receipt> {
    let (delivery, (head, incoming)) = (app.ingest.begin_post(address)?, request.into_parts());
    let mut body = RequestBody::new(&app.body_pool);
    body.read(incoming, limits::WEBHOOK_BODY_BYTES).await?;
    // The address is left out of the fingerprint, so that a repeat is recognised after a rotation.
    let idempotency = idempotency(&head, &[&body.bytes], app)?;
    let inbound = inbound(head, body, delivery.received_at);
    delivery.finish(inbound, idempotency).await
}

fn inbound(Parts { method, uri, headers, .. }: Parts, body: RequestBody, received_at: Time) -> Inbound {
    let query = uri.query().unwrap_or_default().to_owned();
    Inbound { method, query, headers, body: Bytes::from_owner(body), received_at, proofs: Vec::new() }
}

fn respond(Receipt { answer, events, post }: Receipt) -> Response {
    let Answer { status, mut headers, body } = answer;
    if !events.is_empty() {
        let ids = events.iter().map(EventId::to_string).collect::<Vec<_>>().join(",");
        headers.insert(EVENT_ID, ids.try_into().expect("ids are ASCII"));
    }
    if let Some(post) = post {
        headers.insert(POST_ID, post.to_string().try_into().expect("ids are ASCII"));
    }
    if !body.is_empty() {
        // An adapter may echo what it was sent, which must never run as a page of this server's.
        headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    }
    (status, headers, Body::from(body)).into_response()
}
