//! Asking for the next run, in such a way that a lost answer loses no run.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use wakeline_base::time::Span;

use super::Worker;
use crate::api::{
    Answer, BLOCK, Backoff, {self},
};
use crate::output::note;

/// A server that is shutting down says at once that it has no run.
const IDLE_PAUSE: Duration = Duration::from_millis(100);
const TROUBLE_PAUSE: Duration = Duration::from_secs(2);

impl Worker<'_> {
    /// None once the worker is to stop. It may still give a job then, which must be released.
    pub(super) async fn claim(&self) -> Result<Option<Answer>> {
        while !self.stop.is_asked() {
            let key = api::idempotency_key();
            let claimed = tokio::select! {
                claimed = self.insist(&key) => claimed.context("cannot claim runs")?,
                () = self.stop.asked() => return Ok(self.stop.hurry(self.recover(&key)).await.ok().flatten()),
            };
            if claimed.is_some() {
                return Ok(claimed);
            }
            tokio::time::sleep(IDLE_PAUSE).await;
        }
        Ok(None)
    }

    async fn insist(&self, key: &str) -> Result<Option<Answer>> {
        loop {
            match Backoff::endless().retry(async || self.ask(key, Some(BLOCK)).await).await {
                Err(error) if matches!(api::status(&error), Some(429 | 500)) => {
                    note(format_args!("{error:#}; trying again"));
                    tokio::time::sleep(TROUBLE_PAUSE).await;
                }
                claimed => return claimed,
            }
        }
    }

    /// The run, if any, that a claim had taken as it was hung up on. Only a claim that took one has
    /// used up its idempotency key, so another request under that key finds out without blocking.
    async fn recover(&self, key: &str) -> Result<Option<Answer>> {
        match self.ask(key, None).await {
            Err(error) if api::status(&error) == Some(409) => self.ask(key, Some(BLOCK)).await,
            claimed => claimed,
        }
    }

    async fn ask(&self, key: &str, block: Option<&str>) -> Result<Option<Answer>> {
        let claim = json!({ "lease": Span(self.lease_time), "block": block });
        let job = self.client.post(&["runs", "claim"]).once(key).json(&claim).send().await?;
        Ok(Some(job).filter(|job| !job.is_null()))
    }
}
