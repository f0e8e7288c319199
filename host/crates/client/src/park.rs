//! `wakeline wait --park`: lets go of a run until a wait ends, in place of blocking on it.

use std::time::Duration;

use anyhow::{Context, Result};
use wakeline_api::{self as api, Me, Wait};
use wakeline_base::limits;

use crate::context::CommandContext;
use crate::http::{self, Backoff, Json};
use crate::input;
use crate::output::{note, print_json};
use crate::worker::handover;

/// No lease outlasts a longer outage. A worker ends the command sooner, when its own lease runs out.
const RETRY_TIME: Duration = limits::LEASE_TIME;

/// Parks the current run on the wait that `create` makes. `create` may be called more than once.
pub(crate) async fn on_new_wait(
    cx: &CommandContext,
    checkpoint: Option<&str>,
    create: impl AsyncFnMut() -> Result<Json<Wait>>,
) -> Result<()> {
    let client = &cx.client;
    let checkpoint = checkpoint.map(input::document).transpose().context("cannot read --checkpoint")?;
    if !client.has_run_token() {
        client.wait_for_server().await?;
    }
    let me = Backoff::up_to(RETRY_TIME).retry(async || client.me().await).await?;
    let run = me.optional_text(Me::RUN_ID).context(
        "--park works only inside a run, with the token that `wakeline worker` gives its command as WAKELINE_KEY",
    )?;

    let wait = Backoff::up_to(RETRY_TIME).retry(create).await?;
    for warning in wait.field(Wait::WARNINGS).read()? {
        note(format_args!("warning: {warning}"));
    }
    let wait_id = wait.text(Wait::ID)?;
    handover::flush_trace().await;
    let (key, park) = (http::idempotency_key(), api::park_run(&run).wait_id(&wait_id).checkpoint(checkpoint));
    let send = async || client.call(park.clone()).idempotency_key(&key).send().await;
    match Backoff::up_to(RETRY_TIME).retry(send).await {
        Ok(_) if cx.json => print_json(&wait),
        Ok(_) => {
            note(format_args!("Parked {run} on {wait_id}"));
            Ok(())
        }
        Err(error) => {
            // If the wait stayed pending, it would take an event that the run then passes over.
            client.call(api::cancel_wait(&wait_id)).send().await.ok();
            Err(error.context("cannot park"))
        }
    }
}
