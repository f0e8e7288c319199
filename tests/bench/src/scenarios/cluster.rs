//! Three nodes on one PostgreSQL: a wake that crosses them, and the failure of the one that is writing.

use std::{
    convert::Infallible,
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::join_all;
use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::Trial;
use crate::{
    figures::{Figures, Metric},
    http,
    payload::Payload,
    subjects::{Caller, Ingests, Wakes, wakeline::Wakeline},
};

/// Far longer than a commit, and far shorter than the lease.
const STUCK: Duration = Duration::from_millis(500);

pub struct Nodes([Wakeline; 3]);

impl Nodes {
    pub async fn around(first: Wakeline, trial: &Trial<'_>) -> Result<Self> {
        let join = || first.join(&trial.options.wakeline, &trial.scratch);
        let (second, third) = (join().await?, join().await?);
        Ok(Self([first, second, third]))
    }

    pub async fn measure_failover(&self, payload: &Payload) -> Result<Figures> {
        let [killed, frozen, survivor] = &self.0;
        Ok(Figures::from([
            (Metric::BackAfterKillMs, outage_ms(killed, Some("KILL"), survivor, payload).await?),
            (Metric::BackAfterFreezeMs, outage_ms(frozen, None, survivor, payload).await?),
        ]))
    }
}

impl Wakes for Nodes {
    async fn block_caller(&mut self, payload: &Payload) -> Result<(Caller, RequestBuilder)> {
        let [first, second, third] = &self.0;
        let wait_id = first.park(&payload.repository, payload.issue).await?;
        Ok((Caller::send(second.block_on(&wait_id)), third.webhook(payload.bytes.clone())))
    }

    fn delivered(answer: &[u8]) -> Result<Value> {
        Wakeline::delivered(answer)
    }
}

/// Freezes a busy node until it is caught with the lease. Gives the time from that, or from the signal that
/// follows, until another node has acknowledged a webhook.
async fn outage_ms(
    victim: &Wakeline,
    signal: Option<&str>,
    survivor: &Wakeline,
    payload: &Payload,
) -> Result<f64> {
    let send_on = async |_| -> Infallible {
        loop {
            if http::bytes(victim.webhook(payload.bytes.clone())).await.is_err() {
                sleep(STUCK).await;
            }
        }
    };
    let time_the_outage = async {
        loop {
            victim.process().signal("CONT")?;
            sleep(STUCK / 10).await;
            victim.process().signal("STOP")?;
            let (mut since, mut answer) =
                (Instant::now(), pin!(http::bytes(survivor.webhook(payload.bytes.clone()))));
            if let Ok(answered) = timeout(STUCK, &mut answer).await {
                answered?;
                continue;
            }
            if let Some(signal) = signal {
                since = Instant::now();
                victim.process().signal(signal)?;
            }
            return answer.await.map(|_| since.elapsed().as_secs_f64() * 1e3);
        }
    };
    tokio::select! {
        outage = time_the_outage => outage,
        never = join_all((0..16).map(send_on)) => match never[0] {},
    }
}
