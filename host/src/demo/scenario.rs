//! Plays an hour of the [`Team`]'s work through the API, with the server's clock set back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use rand::seq::IndexedRandom;
use serde_json::json;
use wakeline_api::{self as api, Interaction, Job, Usage, Wait};
use wakeline_base::time::Clock;
use wakeline_client::http::Client;

use super::github::GitHub;
use super::random_hex;
use super::team::{DemoAgent, Team};

const MINUTES: u64 = 60;
const BETWEEN_LIVE_EVENTS: Duration = Duration::from_secs(4);
const ROCKET: &str = "acme/rocket";
const ISSUES: [(&str, &str); 5] = [
    ("Second stage ignites a second late", "bug"),
    ("Add metric units to the telemetry", "feature"),
    ("The launch checklist has a broken link", "docs"),
    ("Fuel gauge reads 110%", "bug"),
    ("Can it land on a barge?", "question"),
];

/// How many minutes the server's clock is behind.
pub struct ClockOffset(Arc<AtomicU64>);

impl Default for ClockOffset {
    fn default() -> Self {
        Self(Arc::new(MINUTES.into()))
    }
}

impl ClockOffset {
    pub fn clock(&self) -> Clock {
        let (minutes, real) = (self.0.clone(), Clock::system());
        Clock::new(move || real.now() - Duration::from_secs(60 * minutes.load(Ordering::Relaxed)))
    }
}

pub struct Scenario(Team);

struct ClaimedRun {
    id: String,
    session_id: String,
    /// This client has the run's token.
    client: Client,
}

impl ClaimedRun {
    async fn claim(DemoAgent { client, .. }: &DemoAgent) -> Result<Self> {
        let job = client.call(api::claim_run().block("10s")).send().await?;
        let client = client.with_key(&job.text(Job::TOKEN)?.into())?;
        Ok(Self { id: job.text(Job::ID)?, session_id: job.text(Job::SESSION_ID)?, client })
    }

    async fn trace(&self, text: &str) -> Result<()> {
        let entry = json!({ "text": text }).to_string();
        self.client.call(api::append_trace(&self.id)).json(entry).send().await.map(drop)
    }

    async fn complete(&self, output: &str) -> Result<()> {
        let usage = Usage::builder()
            .input_tokens(rand::random_range(900..4000))
            .output_tokens(rand::random_range(60..400));
        self.client.call(api::complete_run(&self.id).output(output).usage(usage)).send().await.map(drop)
    }
}

impl Scenario {
    pub async fn play(admin: Client, offset: &ClockOffset) -> Result<Self> {
        let scenario = Self(Team::create(admin).await?);
        for minute in 1..=MINUTES {
            offset.0.store(MINUTES - minute, Ordering::Relaxed);
            let rate = 7.0 + 4.0 * (minute as f64 / 6.0).sin();
            for _ in 0..rate as u64 + rand::random_range(0..4) {
                scenario.send_background_event().await?;
            }
            scenario.play_minute(minute).await?;
        }
        Ok(scenario)
    }

    /// Keeps the console lively, until the future is dropped.
    pub async fn keep_sending_events(&self) -> Result<()> {
        loop {
            tokio::time::sleep(BETWEEN_LIVE_EVENTS).await;
            self.send_background_event().await?;
        }
    }

    /// Sends an event that wakes nothing.
    async fn send_background_event(&self) -> Result<()> {
        let pick = |words: &[&'static str]| words.choose(&mut rand::rng()).copied().unwrap_or_default();
        let (branch, commit) = (pick(&["main", "telemetry", "fuel-gauge"]), &random_hex()[..40]);
        let check =
            json!({ "name": pick(&["lint", "test", "build"]), "conclusion": "success", "head_sha": commit });
        let pull_request =
            json!({ "number": rand::random_range(30..42), "head": { "ref": branch, "sha": commit } });
        let (event, payload) = match rand::random_range(0..4) {
            0 => ("push", json!({ "ref": format!("refs/heads/{branch}"), "after": commit })),
            1 => ("pull_request", json!({ "action": "synchronize", "pull_request": pull_request })),
            _ => ("check_run", json!({ "action": "completed", "check_run": check })),
        };
        self.0.repositories.send(event, pick(&[ROCKET, ROCKET, "acme/anvil"]), payload).await.map(drop)
    }

    async fn play_minute(&self, minute: u64) -> Result<()> {
        match minute {
            5 | 14 | 27 | 39 | 52 => self.triage(minute).await,
            10 => self.create_waits().await,
            22 => self.alert().await,
            44 => self.release().await,
            48 => self.merge().await,
            31 | 33 | 34 | 36 | 46 | 47 | 55 | 56 | 58 => self.send_forged_webhooks().await,
            _ => Ok(()),
        }
    }

    async fn triage(&self, minute: u64) -> Result<()> {
        let Team { repositories, triager, table, .. } = &self.0;
        let (number, (title, label)) =
            (100 + minute, ISSUES[minute as usize * ISSUES.len() / MINUTES as usize]);
        let issue =
            json!({ "number": number, "title": title, "state": "open", "locked": false, "comments": 0 });
        repositories.send("issues", ROCKET, json!({ "action": "opened", "issue": issue })).await?;

        let run = ClaimedRun::claim(triager).await?;
        run.trace(&format!("Looked for issues like “{title}”, and found none.")).await?;
        let row = json!({ "number": number, "title": title, "label": label });
        run.client.call(api::insert_row(table).data(row)).send().await?;
        run.complete(&format!("Labelled #{number} as {label}, and drafted a reply.")).await
    }

    /// Makes one wait that will wake, and one for each of the usual ways of missing an event.
    async fn create_waits(&self) -> Result<()> {
        let Team { repositories, mirror, releaser, .. } = &self.0;
        let on = |github: &GitHub, name: &str| api::create_wait().event_type(name).integration_id(&github.id);
        let condition = "event.pull_request.merged && event.pull_request.base.ref == 'master'";
        for wait in [
            on(repositories, "github.pull_request.closed").r#match(json!({ "pull_request.number": 42 })),
            on(mirror, "github.push"),
            on(repositories, "github.issue.opened").timeout("30m"),
            on(repositories, "github.pull_request.closed").source_id(ROCKET).condition(condition),
        ] {
            releaser.client.call(wait).send().await?;
        }
        Ok(())
    }

    async fn alert(&self) -> Result<()> {
        let Team { admin, channel, triager, .. } = &self.0;
        let body = "The p99 has doubled since the last deploy. @triager is there an issue for it?";
        admin.call(api::create_post(channel).title("Telemetry is slow").body(body)).send().await?;
        let run = ClaimedRun::claim(triager).await?;
        run.complete("Not yet. The nearest is #114, on the telemetry's units.").await
    }

    async fn release(&self) -> Result<()> {
        let published =
            json!({ "action": "published", "release": { "tag_name": "v2.4.0", "prerelease": false } });
        self.0.repositories.send("release", ROCKET, published).await?;

        let run = ClaimedRun::claim(&self.0.releaser).await?;
        let client = &run.client;
        run.trace("v2.4.0 is on staging, and its smoke tests pass.").await?;
        client.call(api::put_memory(&run.session_id, "staged")).json(r#"{"tag":"v2.4.0"}"#).send().await?;
        let prompt = "v2.4.0 passed its smoke tests on staging. Deploy it to production?";
        let ask = api::create_interaction().kind("approval").prompt(prompt).targets(["admin"]);
        let question = client.call(ask).send().await?.text(Interaction::ID)?;
        let wait = api::create_wait().event_type("interaction.resolved").source_id(question);
        let wait = client.call(wait).send().await?.text(Wait::ID)?;
        let park = api::park_run(&run.id).wait_id(wait).checkpoint(json!({ "step": "approval" }));
        client.call(park).send().await.map(drop)
    }

    async fn merge(&self) -> Result<()> {
        for (number, merged) in [(41, false), (42, true)] {
            let pull_request = json!({ "number": number, "merged": merged, "base": { "ref": "main" } });
            let closed = json!({ "action": "closed", "pull_request": pull_request });
            self.0.repositories.send("pull_request", ROCKET, closed).await?;
        }
        Ok(())
    }

    async fn send_forged_webhooks(&self) -> Result<()> {
        let sender = self.0.mirror.with_wrong_secret();
        for _ in 0..rand::random_range(1..5) {
            sender.send("push", "acme/rocket-mirror", json!({ "ref": "refs/heads/main" })).await?;
        }
        Ok(())
    }
}
