//! Sends the callbacks that are due.

use reqwest::Response;
use wakeline_base::crypto::MasterKey;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::CallbackId;
use wakeline_base::text;
use wakeline_core::engine::Engine;
use wakeline_core::work::outbox;
use wakeline_core::work::outbox::{Attempt, DUE, EndAttempt};
use wakeline_sandbox::outbound::{Outbound, Reach, retry_after};

/// Goes on until it is dropped, since a callback that is cut off is only sent again.
pub(crate) async fn deliver(engine: &Engine, outbound: &Outbound, master_key: &MasterKey) {
    DUE.work_off(engine, std::future::pending(), |id| attempt(id, engine, outbound, master_key)).await;
}

async fn attempt(id: CallbackId, engine: &Engine, outbound: &Outbound, master_key: &MasterKey) -> Result<()> {
    let at = engine.now();
    let send = async {
        let (subscriber, body) = engine.read(move |at| outbox::message(at, id)).await?;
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
