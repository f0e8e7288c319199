//! `wakeline wait --park`: lets go of a run until a wait ends, in place of blocking on it.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use wakeline_base::json::Document;
use wakeline_base::limits;

use crate::api::{
    Answer, Backoff, {self},
};
use crate::input;
use crate::output::{note, say_json};
use crate::terminal::Terminal;
use crate::worker::handover;

/// No lease outlasts a longer outage. A worker ends the command sooner, when its own lease runs out.
const PATIENCE: Duration = limits::LEASE_TIME;

#[derive(Serialize)]
struct Park<'a> {
    wait_id: &'a str,
    checkpoint: Option<Document>,
}

/// `create` makes the wait, and may be repeated.
pub(crate) async fn on_new_wait(
    terminal: &Terminal,
    checkpoint: Option<&str>,
    create: impl AsyncFnMut() -> Result<Answer>,
) -> Result<()> {
    let client = &terminal.client;
    let checkpoint = checkpoint.map(input::document).transpose().context("cannot read --checkpoint")?;
    if !client.has_run_token() {
        client.make_contact().await?;
    }
    let me = Backoff::lasting(PATIENCE).retry(async || client.me().await).await?;
    let run = me.run_id.context(
        "--park works only inside a run, with the token that `wakeline worker` gives its command as WAKELINE_KEY",
    )?;

    let wait = Backoff::lasting(PATIENCE).retry(create).await?;
    for warning in wait.field("warnings").read::<Vec<String>>()? {
        note(format_args!("warning: {warning}"));
    }
    let wait_id = wait.text("id")?;
    handover::let_worker_catch_up().await;
    let (key, park) = (api::idempotency_key(), Park { wait_id: &wait_id, checkpoint });
    let send = async || client.post(&["runs", &run, "park"]).once(&key).json(&park).send().await;
    match Backoff::lasting(PATIENCE).retry(send).await {
        Ok(_) if terminal.json => say_json(&wait),
        Ok(_) => {
            note(format_args!("Parked {run} on {wait_id}"));
            Ok(())
        }
        Err(error) => {
            // Left pending, it would take an event that the run then passes over.
            client.post(&["waits", &wait_id, "cancel"]).send().await.ok();
            Err(error.context("cannot park"))
        }
    }
}
