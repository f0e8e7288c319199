//! Whether disk use levels off, and how ingest fares, while events are removed as fast as they come.

use anyhow::Result;

use super::Trial;
use crate::{
    figures::{Figures, MIB, Metric},
    subjects::wakeline::Wakeline,
    wrk,
};

pub const RETENTION: &str = "15s";

pub async fn measure(wakeline: &Wakeline, trial: &Trial<'_>) -> Result<Figures> {
    let seconds = 9 * trial.options.effort.seconds;
    let half = async || -> Result<_> {
        let load = wrk::run(wakeline, trial.mix, seconds, &trial.scratch).await?;
        Ok((load, trial.scratch.data_bytes()? as f64 / MIB))
    };
    let ((first, halfway_mib), (second, final_mib)) = (half().await?, half().await?);
    Ok(Figures::from([
        (Metric::EventsPerSecond, second.per_second()),
        (Metric::P99Ms, second.p99_us / 1e3),
        (Metric::HalfwayDiskMib, halfway_mib),
        (Metric::FinalDiskMib, final_mib),
        (Metric::FailedRequests, (first.failed + second.failed) as f64),
    ]))
}
