//! What all stalls share: a server, ways to fill it, and the watch that is kept while it is provoked.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures_util::future::try_join_all;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;

use super::bystander::Bystander;
use crate::{
    figures::{Figures, Metric},
    http, random,
    subjects::{
        Ingests,
        wakeline::{Page, Wakeline},
    },
};

/// The name of the event that each `opening` gives.
pub const OPENED: &str = "github.issues.opened";
/// A mob can have no more agents than this.
pub const MOB_AGENTS: usize = 100;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The watch goes on this long after the work, to take in the checkpoint that follows it.
const AFTERMATH: Duration = Duration::from_secs(1);

pub struct Stage {
    pub wakeline: Wakeline,
    pub size: usize,
    pub scale: f64,
    /// A request that may queue behind the whole provocation is given this long.
    pub patience: Duration,
}

/// A mob whose every agent gets a run for each post.
pub struct Mob {
    pub id: String,
    channel_id: String,
}

/// A wait or a run, in a list.
#[derive(Deserialize)]
struct Work {
    #[serde(alias = "status")]
    state: String,
}

/// A GitHub payload with one more field, which is given as JSON.
pub fn opening(name: &str, value: &str) -> Vec<u8> {
    format!(r#"{{"action":"opened","{name}":{value}}}"#).into()
}

impl Stage {
    /// Shrinks what a larger scale leaves as it is, so that a small scale is quick.
    pub fn shrunk(&self, amount: usize) -> usize {
        (amount as f64 * self.scale.min(1.0)).ceil() as usize
    }

    pub async fn pause(&self, length: Duration) {
        sleep(length.mul_f64(self.scale.min(1.0))).await;
    }

    /// Measures the server while `work` provokes it and checks what came of that.
    pub async fn watch(&self, work: impl Future<Output = Result<()>>) -> Result<Figures> {
        let (process, bystander) = (self.wakeline.process(), Bystander::start(&self.wakeline).await?);
        process.reset_peak()?;
        let (started, cpu_before) = (Instant::now(), process.cpu_time()?);
        work.await?;
        self.pause(AFTERMATH).await;
        let slowest = bystander.stop().await?;
        Ok(Figures::from([
            (Metric::SlowestMs, slowest.as_secs_f64() * 1e3),
            (Metric::PeakMib, process.peak_mib()?),
            (Metric::CpuMs, (process.cpu_time()? - cpu_before).as_secs_f64() * 1e3),
            (Metric::WatchedMs, started.elapsed().as_secs_f64() * 1e3),
        ]))
    }

    /// Returns once a list of waits or runs has exactly `count` items, all in `state`. It stays on
    /// each page until that one is right, so the list is read about once, in whatever order the server works.
    pub async fn settle(&self, list: &str, count: usize, state: &str) -> Result<()> {
        let (mut cursor, mut passed) = (None, 0);
        loop {
            let request = self.wakeline.request(Method::GET, list).query(&[("order", "asc")]);
            let page: Page<Work> = http::json(request.query(&[("cursor", &cursor)])).await?;
            let seen = passed + page.items.len();
            ensure!(seen <= count, "{list} has more than {count} items");

            let mut others = page.items.iter().map(|work| work.state.as_str()).filter(|it| *it != state);
            let is_settled = others.clone().next().is_none();
            if let Some(wrong) = others.find(|it| !matches!(*it, "pending" | "queued")) {
                bail!("an item of {list} is {wrong}, not {state}");
            }
            match (is_settled, page.has_more) {
                (true, true) => (cursor, passed) = (page.next_cursor, seen),
                (true, false) if seen == count => return Ok(()),
                _ => sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// A signed webhook with the least that gives an event.
    pub fn small_webhook(&self) -> RequestBuilder {
        self.wakeline.webhook(opening("issue", "{}"))
    }

    /// Records events of this many bytes each, which compress only by half.
    pub async fn record_large_events(&self, count: usize, bytes: usize) -> Result<()> {
        let payload = |_| opening("text", &format!(r#""{}""#, random::text(bytes)));
        http::send_all((0..count).map(payload).map(|payload| self.wakeline.webhook(payload))).await
    }

    pub async fn crowded_mob(&self) -> Result<Mob> {
        let wakeline = &self.wakeline;
        let id = wakeline.create("/v1/mobs", &json!({ "name": "crowd" })).await?;
        let channel_id =
            wakeline.create(&format!("/v1/mobs/{id}/channels"), &json!({ "name": "all" })).await?;
        let add_agent = async |number| {
            let agent = json!({ "handle": format!("agent-{number}"), "state": "deployed" });
            let member = format!("/v1/mobs/{id}/members/{}", wakeline.create("/v1/agents", &agent).await?);
            http::bytes(wakeline.request(Method::PUT, &member).json(&json!({ "participation": "all" }))).await
        };
        try_join_all((0..MOB_AGENTS).map(add_agent)).await?;
        Ok(Mob { id, channel_id })
    }

    pub fn post(&self, mob: &Mob, body: &str) -> RequestBuilder {
        let posts = format!("/v1/channels/{}/posts", mob.channel_id);
        self.wakeline.request(Method::POST, &posts).json(&json!({ "body": body })).timeout(self.patience)
    }
}
