//! The worker's being told to stop.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio_util::sync::{CancellationToken, DropGuardRef};

use crate::environment;

/// How long a worker that is stopping waits for each answer from the server.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Stop(CancellationToken);

impl Stop {
    pub(crate) fn at_signal() -> Result<Self> {
        let (signal, token) = (environment::stop_signal()?, CancellationToken::new());
        let asked = token.clone();
        tokio::spawn(async move {
            signal.await;
            asked.cancel();
        });
        Ok(Self(token))
    }

    pub(crate) fn on_drop(&self) -> DropGuardRef<'_> {
        self.0.drop_guard_ref()
    }

    pub(crate) fn is_asked(&self) -> bool {
        self.0.is_cancelled()
    }

    pub(crate) async fn asked(&self) {
        self.0.cancelled().await;
    }

    /// Keeps a server that is down from holding up the stop.
    pub(crate) async fn hurry<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let overdue = async {
            self.asked().await;
            tokio::time::sleep(PATIENCE).await;
        };
        tokio::select! {
            outcome = call => outcome,
            () = overdue => bail!("the server did not answer before the worker stopped"),
        }
    }
}
