//! How long one event takes to end many waits.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{
    figures::{Figures, Metric},
    http,
    payload::Payload,
    subjects::{Caller, Wakes, wakeline::Wakeline},
    wrk::CONNECTIONS,
};

const PATIENCE: Duration = Duration::from_secs(60);

pub async fn measure(wakeline: &Wakeline, payload: &Payload, waits: u32) -> Result<Figures> {
    let park = |_| wakeline.park(&payload.repository, payload.issue);
    let ids: Vec<_> = stream::iter(0..waits).map(park).buffered(CONNECTIONS).try_collect().await?;
    let callers =
        Vec::from_iter(ids.iter().rev().take(CONNECTIONS).map(|id| Caller::send(wakeline.block_on(id))));

    let sent_at = Instant::now();
    http::bytes(wakeline.webhook(payload.bytes.clone())).await?;
    for caller in callers {
        Wakeline::delivered(&caller.answer().await?.0)?;
    }
    while wakeline.has_pending_waits().await? {
        ensure!(sent_at.elapsed() < PATIENCE, "some waits had yet to end");
    }
    Ok([(Metric::SlowestMs, sent_at.elapsed().as_secs_f64() * 1e3)].into())
}
