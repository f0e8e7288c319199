//! How fast a subject acknowledges events, and in how much memory.

use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;

use super::Trial;
use crate::{
    figures::{Figures, Metric},
    subjects::Ingests,
    wrk::{self, Load},
};

/// Lets start-up work end before memory is read as idle.
const SETTLE: Duration = Duration::from_secs(1);

pub async fn measure(subject: &impl Ingests, trial: &Trial<'_>) -> Result<(Figures, Load)> {
    sleep(SETTLE).await;
    let idle_mib = subject.process().resident_mib()?;
    let cpu_before = subject.process().cpu_time()?;
    let load = wrk::run(subject, trial.mix, trial.options.effort.seconds, &trial.scratch).await?;
    let cpu = subject.process().cpu_time()? - cpu_before;
    let figures = Figures::from([
        (Metric::EventsPerSecond, load.per_second()),
        (Metric::P50Ms, load.p50_us / 1e3),
        (Metric::P99Ms, load.p99_us / 1e3),
        (Metric::CpuUsPerEvent, cpu.as_secs_f64() * 1e6 / load.acknowledged as f64),
        (Metric::IdleMib, idle_mib),
        (Metric::LoadedMib, subject.process().resident_mib()?),
        (Metric::FailedRequests, load.failed as f64),
    ]);
    Ok((figures, load))
}
