//! Claims the next run, in such a way that a lost response loses no run.

use std::time::Duration;

use anyhow::{Context, Result};
use wakeline_api::{self as api, Job};
use wakeline_base::time::Span;

use super::Worker;
use crate::http::{self, BLOCK_TIME, Backoff, Json};
use crate::output::note;

/// A server that is shutting down says at once that it has no run.
const IDLE_PAUSE: Duration = Duration::from_millis(100);
const ERROR_PAUSE: Duration = Duration::from_secs(2);

impl Worker<'_> {
    /// Returns `None` once the worker is to stop. It may still return a job then, which must be released.
    pub(super) async fn claim(&self) -> Result<Option<Json<Job>>> {
        while !self.shutdown.is_requested() {
            let key = http::idempotency_key();
            let claimed = tokio::select! {
                claimed = self.claim_with_retries(&key) => claimed.context("cannot claim runs")?,
                () = self.shutdown.requested() => {
                    return Ok(self.shutdown.with_deadline(self.recover_claim(&key)).await.ok().flatten());
                }
            };
            if claimed.is_some() {
                return Ok(claimed);
            }
            tokio::time::sleep(IDLE_PAUSE).await;
        }
        Ok(None)
    }

    async fn claim_with_retries(&self, key: &str) -> Result<Option<Json<Job>>> {
        loop {
            match Backoff::endless().retry(async || self.send_claim(key, Some(BLOCK_TIME)).await).await {
                Err(error) if matches!(http::status(&error), Some(429 | 500)) => {
                    note(format_args!("{error:#}; trying again"));
                    tokio::time::sleep(ERROR_PAUSE).await;
                }
                claimed => return claimed,
            }
        }
    }

    /// Returns the run, if any, that a claim took just as it was dropped. Only a claim that took one has
    /// used up its idempotency key, so another request under that key finds out without blocking.
    async fn recover_claim(&self, key: &str) -> Result<Option<Json<Job>>> {
        match self.send_claim(key, None).await {
            Err(error) if http::status(&error) == Some(409) => self.send_claim(key, Some(BLOCK_TIME)).await,
            claimed => claimed,
        }
    }

    async fn send_claim(&self, key: &str, block: Option<&str>) -> Result<Option<Json<Job>>> {
        let claim = api::claim_run().lease(Span(self.lease_time)).block(block);
        let job = self.client.call(claim).idempotency_key(key).send().await?;
        Ok(Some(job).filter(|job| !job.is_null()))
    }
}
