//! How fast events become work that is finished.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use tokio::{select, sync::Semaphore, time::timeout};

use super::{
    Trial, audit,
    closed_loop::{self, Completions},
};
use crate::{
    figures::{Figures, Metric},
    subjects::{
        Ingests,
        restate::Restate,
        wakeline::{Agent, Wakeline, issue_filter},
    },
    wrk::{CONNECTIONS, Endpoint},
};

const COMPLETION_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn measure_wakeline(wakeline: Wakeline, trial: &Trial<'_>) -> Result<Figures> {
    let agent = Agent::deploy(&wakeline).await?;
    let trigger = |issue| json!({ "event": issue_filter(&trial.payload.repository, issue) });
    agent.add_routines(issues(trial).map(trigger)).await?;

    // The workers know nothing of the senders, and block on their claims as real ones do.
    let completed = Semaphore::new(0);
    let mut workers: FuturesUnordered<_> =
        (0..CONNECTIONS).map(|_| agent.work(|| completed.add_permits(1))).collect();
    let next_completion = async || {
        let permit = timeout(COMPLETION_TIMEOUT, completed.acquire()).await;
        permit.context("an acknowledged event's run was not completed")??.forget();
        Ok(())
    };
    let posts = posts(trial, |body| wakeline.endpoint("issues", body));
    let completions = select! {
        completions = closed_loop::run(&posts, trial.options.effort.seconds, next_completion) => completions?,
        Some(Err(error)) = workers.next() => return Err(error.context("a worker failed")),
    };
    drop(workers);

    let mut figures = figures(&completions, &wakeline)?;
    let wakeline = wakeline.crash_and_restart(&trial.options.wakeline, &trial.scratch).await?;
    figures.extend(audit::compare_ledger(&completions.receipts, &wakeline.ledger().await?));
    Ok(figures)
}

pub async fn measure_restate(restate: &Restate, trial: &Trial<'_>) -> Result<Figures> {
    let posts = posts(trial, |_| restate.empty_handler());
    // Restate answers only when the invocation has ended.
    let completions = closed_loop::run(&posts, trial.options.effort.seconds, async || Ok(())).await?;
    figures(&completions, restate)
}

/// One for each routine.
fn issues(trial: &Trial) -> impl Iterator<Item = u64> {
    (trial.payload.issue..).take(trial.options.effort.routines as usize)
}

/// Made and signed before the clock starts.
fn posts(trial: &Trial, endpoint: impl Fn(&[u8]) -> Endpoint) -> Vec<(Endpoint, Vec<u8>)> {
    issues(trial).map(|issue| trial.payload.renumbered(issue)).map(|body| (endpoint(&body), body)).collect()
}

fn figures(completions: &Completions, subject: &impl Ingests) -> Result<Figures> {
    Ok(Figures::from([
        (Metric::CompletedPerSecond, completions.per_second),
        (Metric::LoadedMib, subject.process().resident_mib()?),
    ]))
}
