//! Retries, which carry a command through a server's restarts and outages.

use std::time::{Duration, Instant};

use anyhow::{Error, Result};

use super::{Client, RequestError, status};
use crate::output::note;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// This is long enough for a server that is starting, and short enough for a URL that is wrong.
const FIRST_CONTACT_TIME: Duration = Duration::from_secs(5);

/// The growing pauses between the tries of one request.
pub(crate) struct Backoff {
    started: Instant,
    time_limit: Duration,
    pause: Duration,
}

impl Backoff {
    pub(crate) fn up_to(time_limit: Duration) -> Self {
        Self { started: Instant::now(), time_limit, pause: FIRST_PAUSE }
    }

    pub(crate) fn endless() -> Self {
        Self::up_to(Duration::MAX)
    }

    /// Repeats a call until it succeeds, fails for good, or has been failing for too long.
    pub(crate) async fn retry<T>(mut self, mut call: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        loop {
            match call().await {
                Err(error) if self.is_worth_another_try(&error) => {
                    if self.pause == FIRST_PAUSE {
                        note(format_args!("{error:#}; trying again"));
                    }
                    self.pause().await;
                }
                outcome => return outcome,
            }
        }
    }

    fn is_worth_another_try(&self, error: &Error) -> bool {
        error.downcast_ref().is_some_and(RequestError::is_transient)
            && self.started.elapsed() < self.time_limit
    }

    pub(crate) async fn pause(&mut self) {
        // The jitter keeps all who were waiting from coming back at once.
        tokio::time::sleep(self.pause.mul_f64(rand::random_range(0.5..=1.0))).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
    }
}

impl Client {
    /// Makes sure that there is a server at all, before a command starts retrying for longer.
    pub(crate) async fn wait_for_server(&self) -> Result<()> {
        let call = async || match self.me().await {
            Err(error) if status(&error).is_some() => Ok(()),
            outcome => outcome.map(drop),
        };
        Backoff::up_to(FIRST_CONTACT_TIME).retry(call).await
    }
}
