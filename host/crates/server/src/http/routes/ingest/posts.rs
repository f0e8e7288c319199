//! A request to a mob's webhook. It leaves no record but its post, since its sender is told what is wrong.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::HeaderName;
use axum::response::Response;
use wakeline_base::error::{Error, Result};
use wakeline_base::limits;
use wakeline_core::intake::integrations::TranslationResult;
use wakeline_core::places::mobs::webhooks::{Address, ReceivePost};
use wakeline_sandbox::Translated;

use super::{inbound, respond};
use crate::http::App;
use crate::http::body::Received;
use crate::http::call::idempotency;

const POST_ID: HeaderName = HeaderName::from_static("wakeline-post-id");

pub(super) async fn take(app: Arc<App>, address: Address, request: Request) -> Result<Response> {
    let (webhook, (head, body)) = (address.webhook(&app.engine.directory())?, request.into_parts());
    // Its address is its secret, so whoever has that is its sender.
    app.providers.admit(&webhook.connection.id)?;
    let (received_at, mut received) = (app.engine.now(), Received::default());
    app.bodies.read(body, limits::WEBHOOK_BODY_BYTES, &mut received).await?;

    // On a task of its own, so that a request that has arrived is posted even if its sender hangs up.
    let post = async move {
        let body = std::mem::take(&mut received.bytes);
        // Without the address, so that a repeat is known again after a rotation.
        let idempotency = idempotency(&head, &[&body], &app)?;
        let Translated { finding, answer, .. } =
            app.adapters.translate_post(&webhook, inbound(head, body, received_at)).await?;
        if let TranslationResult::AdapterFailed(reason) = &finding {
            tracing::warn!(webhook = %webhook.id, reason, "an adapter failed");
        }
        let answer = answer?;
        let TranslationResult::Post { title, body } = finding else { return Ok(respond(answer, &[])) };
        let receipt = app.engine.submit(ReceivePost { address, idempotency, title, body }).await?;
        let mut response = respond(answer, &[receipt.event]);
        response.headers_mut().insert(POST_ID, receipt.post.to_string().try_into().map_err(Error::internal)?);
        // It has held this request's place among the large ones.
        drop(received);
        Ok(response)
    };
    tokio::spawn(post).await.map_err(Error::internal)?
}
