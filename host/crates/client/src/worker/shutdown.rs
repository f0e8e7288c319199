//! The request that the worker stop, which comes from a signal or from a fatal error.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio_util::sync::{CancellationToken, DropGuardRef};

use crate::environment;

/// How long a worker that is stopping waits for each response from the server.
const RESPONSE_TIME: Duration = Duration::from_secs(5);

pub(crate) struct Shutdown(CancellationToken);

impl Shutdown {
    pub(crate) fn at_signal() -> Result<Self> {
        let (signal, token) = (environment::stop_signal()?, CancellationToken::new());
        let requested = token.clone();
        tokio::spawn(async move {
            signal.await;
            requested.cancel();
        });
        Ok(Self(token))
    }

    /// Returns a guard that requests the shutdown when it is dropped.
    pub(crate) fn on_drop(&self) -> DropGuardRef<'_> {
        self.0.drop_guard_ref()
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.0.is_cancelled()
    }

    pub(crate) async fn requested(&self) {
        self.0.cancelled().await;
    }

    /// Gives up on a call soon after a shutdown is requested, so that a server that is down cannot hold it
    /// up.
    pub(crate) async fn with_deadline<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let overdue = async {
            self.requested().await;
            tokio::time::sleep(RESPONSE_TIME).await;
        };
        tokio::select! {
            outcome = call => outcome,
            () = overdue => bail!("the server did not answer before the worker stopped"),
        }
    }
}
