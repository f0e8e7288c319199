//! The hold on one run: keeping it, using it, and finding out how it was lost.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Worker;
use crate::api::{
    Answer, Backoff, Client, {self},
};

/// A heartbeat is also how the worker hears that a run was cancelled.
const LONGEST_BEAT: Duration = Duration::from_secs(5);
const LONGEST_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Lease<'a> {
    pub run: String,
    pub token: String,
    holder: Client,
    /// Can read the run when its token no longer can.
    agent: &'a Client,
    /// Where this lease starts in the run's history.
    claim: Option<Step>,
    length: Duration,
    /// By this machine's clock, and counted from when the last heartbeat left, so that it errs early.
    ends_at: Cell<Instant>,
}

#[derive(Deserialize, PartialEq)]
struct Step {
    at: String,
    state: String,
    reason: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Loss {
    /// The server was out of reach.
    Unrenewed,
    /// The command parked or ended the run itself, with its token.
    HandedBack(String),
    Taken(String),
}

impl<'a> Lease<'a> {
    pub(super) fn of(job: &Answer, worker: &Worker<'a>) -> Result<Self> {
        let token = job.text("token")?;
        Ok(Self {
            run: job.text("id")?,
            holder: worker.client.with_key(&token.clone().into())?,
            token,
            agent: worker.client,
            claim: job.field("history").read::<Vec<Step>>()?.pop(),
            length: worker.lease_time,
            ends_at: Cell::new(Instant::now() + worker.lease_time),
        })
    }

    /// How long a command has between TERM and KILL. Renewing is given up that long before the lease ends.
    pub(crate) fn grace(&self) -> Duration {
        LONGEST_GRACE.min(self.length / 4)
    }

    /// Sends heartbeats for as long as they are taken.
    pub(crate) async fn keep(&self) -> Loss {
        loop {
            sleep(LONGEST_BEAT.min(self.length / 4)).await;
            if let Err(loss) = self.renew().await {
                return loss;
            }
        }
    }

    pub(crate) async fn renew(&self) -> Result<(), Loss> {
        let beat = async {
            let mut backoff = Backoff::endless();
            loop {
                let sent = Instant::now();
                let request = self.holder.post(&["runs", &self.run, "heartbeat"]);
                match timeout(self.length / 2, request.send()).await {
                    Ok(Ok(_)) => return Ok(sent),
                    Ok(Err(error)) if is_over(&error) => return Err(error),
                    _ => backoff.pause().await,
                }
            }
        };
        match timeout_at(self.ends_at.get() - self.grace(), beat).await {
            Ok(Ok(sent)) => self.ends_at.set(sent + self.length),
            Ok(Err(refusal)) => return Err(self.loss(&refusal).await),
            Err(_) => return Err(Loss::Unrenewed),
        }
        Ok(())
    }

    /// Takes effect once, however often it has to be sent.
    pub(super) async fn post(&self, verb: &str, body: &Value) -> Result<()> {
        let (route, key) = (["runs", &self.run, verb], api::idempotency_key());
        let send = async || self.holder.post(&route).once(&key).json(body).send().await;
        Backoff::endless().retry(send).await.map(drop)
    }

    /// Like [`Self::post`], for a call that ends the lease, and so has no heartbeats beside it.
    pub(super) async fn report(&self, verb: &str, body: &Value) -> Result<()> {
        let posted = timeout_at(self.ends_at.get(), self.post(verb, body)).await;
        posted.ok().context("the server did not answer before the lease ran out")?
    }

    /// The run may have been woken and claimed again since, so this goes by the step after the claim.
    pub(crate) async fn loss(&self, refusal: &Error) -> Loss {
        let fetch = Backoff::endless().retry(async || self.agent.get(&["runs", &self.run]).send().await);
        let run = match timeout(self.grace(), fetch).await {
            // A private chat's run is hidden even from its agent's key, and nobody can cancel it by hand.
            Ok(Err(error)) if api::status(&error) == Some(404) => {
                return Loss::HandedBack(format!("let go: {refusal:#}"));
            }
            run => run.ok().and_then(Result::ok),
        };
        let history: Vec<Step> = run.and_then(|run| run.field("history").read().ok()).unwrap_or_default();
        let next = history.iter().skip_while(|step| Some(*step) != self.claim.as_ref()).nth(1);
        match next.map(|step| (step.state.as_str(), step.reason.as_deref())) {
            Some((_, Some(how @ ("parked" | "released")))) => Loss::HandedBack(how.into()),
            Some((state @ "succeeded", _) | (state, Some("worker_failed"))) => Loss::HandedBack(state.into()),
            Some((state, Some(reason))) => Loss::Taken(format!("{state} ({reason})")),
            _ => Loss::Taken(format!("lost: {refusal:#}")),
        }
    }
}

/// Whether a call with the token failed because its lease has ended.
pub(crate) fn is_over(error: &Error) -> bool {
    api::status(error) == Some(401)
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unrenewed => f.write_str("given up: its lease could not be renewed"),
            Self::HandedBack(how) | Self::Taken(how) => f.write_str(how),
        }
    }
}
