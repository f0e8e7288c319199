//! How long a blocked caller takes to hear of an event.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::{time::sleep, try_join};

use super::Trial;
use crate::{
    figures::{Figures, Metric, quantile},
    http,
    payload::Payload,
    subjects::Wakes,
};

/// Neither server says when a caller has blocked, so each gets ample time before the clock starts.
const TIME_TO_BLOCK: Duration = Duration::from_millis(10);

pub async fn measure(subject: &mut impl Wakes, trial: &Trial<'_>) -> Result<Figures> {
    let wakes = trial.options.effort.wakes;
    let mut latencies_ms = Vec::new();
    for seed in 0..wakes / 2 + wakes {
        let latency = time_one(subject, &trial.payload.varied(trial.payload.issue, seed.into())).await?;
        latencies_ms.extend((seed >= wakes / 2).then_some(latency.as_secs_f64() * 1e3));
    }
    Ok(Figures::from([
        (Metric::P50Ms, quantile(&mut latencies_ms, 0.5)),
        (Metric::P99Ms, quantile(&mut latencies_ms, 0.99)),
    ]))
}

async fn time_one<S: Wakes>(subject: &mut S, payload: &Payload) -> Result<Duration> {
    let (caller, event) = subject.block_caller(payload).await?;
    sleep(TIME_TO_BLOCK).await;

    let sent_at = Instant::now();
    let (_, (answer, answered_at)) = try_join!(http::bytes(event), caller.answer())?;

    ensure!(answered_at > sent_at, "the caller was answered before the event was sent");
    ensure!(S::delivered(&answer)? == payload.json, "the caller woke with another payload");
    Ok(answered_at - sent_at)
}
