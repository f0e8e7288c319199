//! A worker's lease on one run: renews it, makes calls under it, and finds out how it was lost.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use wakeline_api::{self as api, Call, Job, Run, RunStep};

use super::Worker;
use crate::http::{self, Backoff, Client, Json, Request};

/// A heartbeat is also how the worker hears that a run was cancelled.
const LONGEST_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Lease<'a> {
    pub run: String,
    pub token: String,
    /// This client has the run's token.
    holder: Client,
    /// This client has the agent's key, which can read the run when the token no longer can.
    agent: &'a Client,
    /// The entry of the run's history with which this lease starts.
    claim: Option<HistoryEntry>,
    length: Duration,
    /// The end by this machine's clock. It is counted from when the last heartbeat left, so that it errs
    /// early.
    ends_at: Cell<Instant>,
}

#[derive(PartialEq)]
struct HistoryEntry {
    at: String,
    state: String,
    reason: Option<String>,
}

impl HistoryEntry {
    fn read_all(history: &Json<Vec<RunStep>>) -> Result<Vec<Self>> {
        let read = |step: &Json<RunStep>| {
            let reason = step.optional_text(RunStep::REASON);
            Ok(Self { at: step.text(RunStep::AT)?, state: step.text(RunStep::STATE)?, reason })
        };
        history.items()?.iter().map(read).collect()
    }
}

/// How a lease ended, if it was not the worker that ended it.
#[derive(Clone)]
pub(crate) enum LeaseLoss {
    /// The server was out of reach.
    Expired,
    /// The command parked or ended the run itself, with its token.
    EndedByCommand(String),
    /// The run was cancelled, timed out or went to another worker.
    EndedByServer(String),
}

impl<'a> Lease<'a> {
    pub(super) fn of(job: &Json<Job>, worker: &Worker<'a>) -> Result<Self> {
        let token = job.text(Job::TOKEN)?;
        Ok(Self {
            run: job.text(Job::ID)?,
            holder: worker.client.with_key(&token.clone().into())?,
            token,
            agent: worker.client,
            claim: HistoryEntry::read_all(&job.field(Job::HISTORY))?.pop(),
            length: worker.lease_time,
            ends_at: Cell::new(Instant::now() + worker.lease_time),
        })
    }

    /// Returns how long a command has between TERM and KILL. Renewing is given up that long before the end.
    pub(crate) fn grace(&self) -> Duration {
        LONGEST_GRACE.min(self.length / 4)
    }

    /// Sends heartbeats for as long as the server accepts them.
    pub(crate) async fn keep_alive(&self) -> LeaseLoss {
        loop {
            sleep(LONGEST_HEARTBEAT_INTERVAL.min(self.length / 4)).await;
            if let Err(loss) = self.renew().await {
                return loss;
            }
        }
    }

    pub(crate) async fn renew(&self) -> Result<(), LeaseLoss> {
        let beat = async {
            let mut backoff = Backoff::endless();
            loop {
                let sent = Instant::now();
                let request = self.holder.call(api::renew_lease(&self.run));
                match timeout(self.length / 2, request.send()).await {
                    Ok(Ok(_)) => return Ok(sent),
                    Ok(Err(error)) if has_ended(&error) => return Err(error),
                    _ => backoff.pause().await,
                }
            }
        };
        match timeout_at(self.ends_at.get() - self.grace(), beat).await {
            Ok(Ok(sent)) => self.ends_at.set(sent + self.length),
            Ok(Err(refusal)) => return Err(self.find_loss(&refusal).await),
            Err(_) => return Err(LeaseLoss::Expired),
        }
        Ok(())
    }

    /// Makes a request with the run's token. It takes effect once, however often it has to be sent.
    pub(super) async fn send<'s, T>(&'s self, request: impl Fn(&'s Client) -> Request<'s, T>) -> Result<()> {
        let key = http::idempotency_key();
        let send = async || request(&self.holder).idempotency_key(&key).send().await;
        Backoff::endless().retry(send).await.map(drop)
    }

    /// Makes the call that ends the lease. No heartbeats go beside it, so it gives up when the lease runs
    /// out.
    pub(super) async fn end_with(&self, call: &Call) -> Result<()> {
        let sent = timeout_at(self.ends_at.get(), self.send(|client| client.request::<Run>(call))).await;
        sent.ok().context("the server did not answer before the lease ran out")?
    }

    /// Finds out why the token was refused. The run may have been woken and claimed again since, so this
    /// goes by the entry of its history that follows this lease's claim.
    pub(crate) async fn find_loss(&self, refusal: &Error) -> LeaseLoss {
        let fetch = Backoff::endless().retry(async || self.agent.call(api::get_run(&self.run)).send().await);
        let run = match timeout(self.grace(), fetch).await {
            // A private chat's run is hidden even from its agent's key, and nobody can cancel it by hand.
            Ok(Err(error)) if http::status(&error) == Some(404) => {
                return LeaseLoss::EndedByCommand(format!("let go: {refusal:#}"));
            }
            run => run.ok().and_then(Result::ok),
        };
        let history =
            run.and_then(|run| HistoryEntry::read_all(&run.field(Run::HISTORY)).ok()).unwrap_or_default();
        let next = history.iter().skip_while(|step| Some(*step) != self.claim.as_ref()).nth(1);
        match next.map(|step| (step.state.as_str(), step.reason.as_deref())) {
            Some((_, Some(how @ ("parked" | "released")))) => LeaseLoss::EndedByCommand(how.into()),
            Some((state @ "succeeded", _) | (state, Some("worker_failed"))) => {
                LeaseLoss::EndedByCommand(state.into())
            }
            Some((state, Some(reason))) => LeaseLoss::EndedByServer(format!("{state} ({reason})")),
            _ => LeaseLoss::EndedByServer(format!("lost: {refusal:#}")),
        }
    }
}

/// Returns whether a call with the token failed because its lease has ended.
pub(crate) fn has_ended(error: &Error) -> bool {
    http::status(error) == Some(401)
}

impl fmt::Display for LeaseLoss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expired => f.write_str("given up: its lease could not be renewed"),
            Self::EndedByCommand(how) | Self::EndedByServer(how) => f.write_str(how),
        }
    }
}
