//! Sends the callbacks that are due.

use reqwest::Response;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::CallbackId;
use wakeline_base::text;
use wakeline_core::work::outbox;
use wakeline_core::work::outbox::{Attempt, DUE, EndAttempt};
use wakeline_sandbox::outbound::{Reach, retry_after};

use crate::server::Services;

/// Sends callbacks until the future is dropped. That is safe, because one that is cut off is sent again.
pub(crate) async fn deliver(services: &Services) {
    DUE.work_off(&services.engine, std::future::pending(), |id| attempt(id, services)).await;
}

async fn attempt(id: CallbackId, services: &Services) -> Result<()> {
    let Services { engine, reader, outbound, master_key, .. } = services;
    let at = engine.now();
    let send = async {
        let (subscriber, body) = reader.read(None, move |at| outbox::message(at, id)).await?;
        let request = super::request(subscriber.sign(&id.to_string(), at, body, None, master_key)?)?;
        Ok::<_, Error>(outbound.send(Reach::Public, request).await?)
    };
    let (status, error, retry_after) = match send.await {
        Ok(response) => (Some(response.status().as_u16()), refusal(&response), retry_after(&response)),
        Err(error) => (None, Some(text::excerpt(&error.message)), None),
    };
    engine.submit(EndAttempt { id, attempt: Attempt { at, status, error }, retry_after }).await
}

fn refusal(response: &Response) -> Option<String> {
    let status = response.status();
    let advice = if status.is_redirection() { ", and redirects are not followed" } else { "" };
    (!status.is_success()).then(|| format!("the answer was {status}{advice}"))
}
