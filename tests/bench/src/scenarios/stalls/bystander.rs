//! Another sender, whose small webhooks show whether the server is held up.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::{
    runtime,
    sync::oneshot::{self, error::TryRecvError},
    task::{JoinHandle, spawn_blocking},
    time::sleep,
};

use crate::{http, subjects::wakeline::Wakeline, wrk::Endpoint};

const PAUSE: Duration = Duration::from_millis(2);

/// It sends until it is stopped or dropped.
pub struct Bystander {
    alive: oneshot::Sender<()>,
    slowest: JoinHandle<Result<Duration>>,
}

impl Bystander {
    /// Returns once a first webhook, which is not timed, has opened the connection.
    pub async fn start(wakeline: &Wakeline) -> Result<Self> {
        let (_, endpoint) = wakeline.add_integration("bystander").await?;
        let ((alive, owner), (connected, connection)) = (oneshot::channel(), oneshot::channel());
        // It has a thread of its own, so that the work of provoking the server is not in its times.
        let slowest = spawn_blocking(move || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(send(&endpoint, connected, owner))
        });
        // If the first webhook failed, `stop` says why.
        _ = connection.await;
        Ok(Self { alive, slowest })
    }

    /// Gives the longest time that a webhook took. Any that was refused is an error.
    pub async fn stop(self) -> Result<Duration> {
        drop(self.alive);
        self.slowest.await?.context("the bystander's webhook failed")
    }
}

async fn send(
    endpoint: &Endpoint,
    connected: oneshot::Sender<()>,
    mut owner: oneshot::Receiver<()>,
) -> Result<Duration> {
    let client = http::client()?;
    let post = || http::bytes(endpoint.request(&client, r#"{"type":"ping"}"#));
    post().await?;
    _ = connected.send(());

    let mut slowest = Duration::ZERO;
    loop {
        let sent_at = Instant::now();
        post().await?;
        slowest = slowest.max(sent_at.elapsed());
        if owner.try_recv() == Err(TryRecvError::Closed) {
            return Ok(slowest);
        }
        sleep(PAUSE).await;
    }
}
