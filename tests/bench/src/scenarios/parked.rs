//! A server with very many waits on the payload's repository, each for an issue that no load is about.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, future::ready, stream};

use super::Trial;
use crate::{
    http,
    payload::Payload,
    scratch::Scratch,
    subjects::{
        Wakes,
        wakeline::{Wakeline, issue_filter},
    },
    wrk::CONNECTIONS,
};

/// Parking takes many minutes, so one such server is kept for every case and round.
pub struct Parked {
    pub wakeline: Wakeline,
    pub scratch: Rc<Scratch>,
    pub samples: Samples,
}

/// Some of the waits, from all over the range, each with its issue.
pub struct Samples(Vec<(String, u64)>);

impl Parked {
    pub(super) async fn park(wakeline: Wakeline, trial: &Trial<'_>) -> Result<Self> {
        let (Payload { repository, issue, .. }, effort) = (trial.payload, trial.options.effort);
        let between_samples = (effort.parked / (2 * effort.rounds)).max(1);
        let park = async |offset: u32| {
            let issue = issue + u64::from(offset);
            // Every kind of event is then looked up among them.
            let mut wait = issue_filter(repository, issue);
            (wait["event_type"], wait["timeout"]) = ("github.*".into(), "24h".into());
            let id = wakeline.create("/v1/waits", &wait).await?;
            anyhow::Ok(offset.is_multiple_of(between_samples).then_some((id, issue)))
        };
        let parked = stream::iter(1..=effort.parked).map(park).buffer_unordered(4 * CONNECTIONS);
        let samples = Samples(parked.try_filter_map(|sample| ready(Ok(sample))).try_collect().await?);
        Ok(Self { wakeline, scratch: trial.scratch.clone(), samples })
    }
}

impl Samples {
    pub async fn check_one_wakes(&mut self, wakeline: &Wakeline, payload: &Payload) -> Result<()> {
        let Some((id, issue)) = self.0.pop() else { return Ok(()) };
        http::bytes(wakeline.webhook(payload.renumbered(issue))).await?;
        let answer = http::bytes(wakeline.block_on(&id)).await?;
        let event = Wakeline::delivered(&answer).context("a parked wait did not wake")?;
        ensure!(event["issue"]["number"] == issue, "a parked wait woke for another issue");
        Ok(())
    }
}
