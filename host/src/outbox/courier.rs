//! Sends the callbacks that are due.

use reqwest::Response;

use super::attempts::{Attempt, EndAttempt};
use super::{Callback, DUE};
use crate::access::Viewer;
use crate::crypto::MasterKey;
use crate::engine::{Engine, Snapshot};
use crate::error::{Error, Result};
use crate::events::log;
use crate::ids::{CallbackId, Id};
use crate::json::Document;
use crate::outbound::{Outbound, Reach, retry_after};
use crate::text;

/// Goes on until it is dropped, since a callback that is cut off is only sent again.
pub async fn deliver(engine: &Engine, outbound: &Outbound, master_key: &MasterKey) {
    DUE.work_off(engine, std::future::pending(), |id| attempt(id, engine, outbound, master_key)).await;
}

async fn attempt(id: CallbackId, engine: &Engine, outbound: &Outbound, master_key: &MasterKey) -> Result<()> {
    let at = engine.now();
    let send = async {
        let (callback, body) = engine.read(move |at| read(at, id)).await?;
        let request = callback.subscriber.request(&id.to_string(), at, body, None, master_key)?;
        Ok::<_, Error>(outbound.send(Reach::Public, request).await?)
    };
    let (status, error, retry_after) = match send.await {
        Ok(response) => (Some(response.status().as_u16()), refusal(&response), retry_after(&response)),
        Err(error) => (None, Some(text::excerpt(&error.message)), None),
    };
    engine.submit(EndAttempt { id, attempt: Attempt { at, status, error }, retry_after }).await
}

fn read(at: &Snapshot, id: CallbackId) -> Result<(Callback, String)> {
    let callback = super::get(&*at.rows, id)?;
    let event = log::get(&*at.rows, callback.event)?;
    let envelope = event.map(|event| Viewer::open_for_subscriber(&callback.session, event)).transpose()?;
    let envelope = envelope.flatten().ok_or_else(|| callback.event.not_found())?;
    Ok((callback, Document::of(&envelope).text().to_owned()))
}

fn refusal(response: &Response) -> Option<String> {
    let status = response.status();
    let advice = if status.is_redirection() { ", and redirects are not followed" } else { "" };
    (!status.is_success()).then(|| format!("the answer was {status}{advice}"))
}
