//! Carrying on through restarts and outages.

use std::time::{Duration, Instant};

use anyhow::{Error, Result};

use super::{Client, Failure};
use crate::output::note;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Enough for a server that is starting, and soon enough for a URL that is wrong.
const FIRST_CONTACT_TIME: Duration = Duration::from_secs(5);

/// The pauses of one outage.
pub(crate) struct Backoff {
    started: Instant,
    patience: Duration,
    pause: Duration,
}

impl Backoff {
    pub(crate) fn lasting(patience: Duration) -> Self {
        Self { started: Instant::now(), patience, pause: FIRST_PAUSE }
    }

    pub(crate) fn endless() -> Self {
        Self::lasting(Duration::MAX)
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
        error.downcast_ref().is_some_and(Failure::may_pass) && self.started.elapsed() < self.patience
    }

    pub(crate) async fn pause(&mut self) {
        // At random, so that everyone who was waiting does not come back at once.
        tokio::time::sleep(self.pause.mul_f64(rand::random_range(0.5..=1.0))).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
    }
}

impl Client {
    /// Makes sure that there is a server at all, before anything is patient with it.
    pub(crate) async fn make_contact(&self) -> Result<()> {
        let call = async || match self.get(&["me"]).send().await {
            Err(error) if error.downcast_ref().is_some_and(|it: &Failure| it.status.is_some()) => Ok(()),
            outcome => outcome.map(drop),
        };
        Backoff::lasting(FIRST_CONTACT_TIME).retry(call).await
    }
}
