//! An hour in the life of the [`Cast`], played through the API with the server's clock set back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use rand::seq::IndexedRandom;
use reqwest::Method;
use serde_json::{Value, json};
use wakeline_base::time::Clock;
use wakeline_client::api::{Answer, Client};

use super::cast::{Agent, Cast, create, post};
use super::random_hex;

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
pub struct Delay(Arc<AtomicU64>);

impl Default for Delay {
    fn default() -> Self {
        Self(Arc::new(MINUTES.into()))
    }
}

impl Delay {
    pub fn clock(&self) -> Clock {
        let (minutes, real) = (self.0.clone(), Clock::system());
        Clock::new(move || real.now() - Duration::from_secs(60 * minutes.load(Ordering::Relaxed)))
    }
}

pub struct Story(Cast);

/// A run that was claimed.
struct Job {
    client: Client,
    claimed: Answer,
}

impl Job {
    async fn claim(Agent { client, .. }: &Agent) -> Result<Self> {
        let claimed = post(client, "runs/claim", json!({ "block": "10s" })).await?;
        Ok(Self { client: client.with_key(&claimed.text("token")?.into())?, claimed })
    }

    async fn report(&self, verb: &str, body: Value) -> Result<()> {
        post(&self.client, &format!("runs/{}/{verb}", self.claimed.text("id")?), body).await.map(drop)
    }

    async fn complete(&self, output: &str) -> Result<()> {
        let usage = json!({
            "input_tokens": rand::random_range(900..4000), "output_tokens": rand::random_range(60..400),
        });
        self.report("complete", json!({ "output": output, "usage": usage })).await
    }
}

impl Story {
    pub async fn play(admin: Client, delay: &Delay) -> Result<Self> {
        let story = Self(Cast::assemble(admin).await?);
        for minute in 1..=MINUTES {
            delay.0.store(MINUTES - minute, Ordering::Relaxed);
            let tide = 7.0 + 4.0 * (minute as f64 / 6.0).sin();
            for _ in 0..tide as u64 + rand::random_range(0..4) {
                story.chatter().await?;
            }
            story.scene(minute).await?;
        }
        Ok(story)
    }

    /// Goes on until it is dropped.
    pub async fn go_on(&self) -> Result<()> {
        loop {
            tokio::time::sleep(BETWEEN_LIVE_EVENTS).await;
            self.chatter().await?;
        }
    }

    /// An event that wakes nothing.
    async fn chatter(&self) -> Result<()> {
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

    async fn scene(&self, minute: u64) -> Result<()> {
        match minute {
            5 | 14 | 27 | 39 | 52 => self.triage(minute).await,
            10 => self.park_waits().await,
            22 => self.alert().await,
            44 => self.release().await,
            48 => self.merge().await,
            31 | 33 | 34 | 36 | 46 | 47 | 55 | 56 | 58 => self.forge().await,
            _ => Ok(()),
        }
    }

    async fn triage(&self, minute: u64) -> Result<()> {
        let Cast { repositories, triager, table, .. } = &self.0;
        let (number, (title, label)) =
            (100 + minute, ISSUES[minute as usize * ISSUES.len() / MINUTES as usize]);
        let issue =
            json!({ "number": number, "title": title, "state": "open", "locked": false, "comments": 0 });
        repositories.send("issues", ROCKET, json!({ "action": "opened", "issue": issue })).await?;

        let job = Job::claim(triager).await?;
        job.report("trace", json!({ "text": format!("Looked for issues like “{title}”, and found none.") }))
            .await?;
        let row = json!({ "data": { "number": number, "title": title, "label": label } });
        post(&job.client, &format!("tables/{table}/rows"), row).await?;
        job.complete(&format!("Labelled #{number} as {label}, and drafted a reply.")).await
    }

    /// One that will wake, and one for each of the usual ways of missing.
    async fn park_waits(&self) -> Result<()> {
        let (closed, ours) = ("github.pull_request.closed", &self.0.repositories.id);
        let condition = "event.pull_request.merged && event.pull_request.base.ref == 'master'";
        for wait in [
            json!({ "event_type": closed, "integration_id": ours, "match": { "pull_request.number": 42 } }),
            json!({ "event_type": "github.push", "integration_id": self.0.mirror.id }),
            json!({ "event_type": "github.issue.opened", "integration_id": ours, "timeout": "30m" }),
            json!({
                "event_type": closed, "integration_id": ours, "source_id": ROCKET, "condition": condition,
            }),
        ] {
            post(&self.0.releaser.client, "waits", wait).await?;
        }
        Ok(())
    }

    async fn alert(&self) -> Result<()> {
        let body = "The p99 has doubled since the last deploy. @triager is there an issue for it?";
        let alert = json!({ "title": "Telemetry is slow", "body": body });
        post(&self.0.admin, &format!("channels/{}/posts", self.0.channel), alert).await?;
        Job::claim(&self.0.triager)
            .await?
            .complete("Not yet. The nearest is #114, on the telemetry's units.")
            .await
    }

    async fn release(&self) -> Result<()> {
        let published =
            json!({ "action": "published", "release": { "tag_name": "v2.4.0", "prerelease": false } });
        self.0.repositories.send("release", ROCKET, published).await?;

        let job = Job::claim(&self.0.releaser).await?;
        job.report("trace", json!({ "text": "v2.4.0 is on staging, and its smoke tests pass." })).await?;
        let memory = ["sessions", &job.claimed.text("session_id")?, "memory", "staged"];
        job.client.request(Method::PUT, &memory).json(&json!({ "tag": "v2.4.0" })).send().await?;
        let prompt = "v2.4.0 passed its smoke tests on staging. Deploy it to production?";
        let asked = json!({ "kind": "approval", "prompt": prompt, "targets": ["admin"] });
        let question = create(&job.client, "interactions", asked).await?;
        let wait = create(
            &job.client,
            "waits",
            json!({ "event_type": "interaction.resolved", "source_id": question }),
        )
        .await?;
        job.report("park", json!({ "wait_id": wait, "checkpoint": { "step": "approval" } })).await
    }

    async fn merge(&self) -> Result<()> {
        for (number, merged) in [(41, false), (42, true)] {
            let pull_request = json!({ "number": number, "merged": merged, "base": { "ref": "main" } });
            let closed = json!({ "action": "closed", "pull_request": pull_request });
            self.0.repositories.send("pull_request", ROCKET, closed).await?;
        }
        Ok(())
    }

    async fn forge(&self) -> Result<()> {
        let sender = self.0.mirror.with_wrong_secret();
        for _ in 0..rand::random_range(1..5) {
            sender.send("push", "acme/rocket-mirror", json!({ "ref": "refs/heads/main" })).await?;
        }
        Ok(())
    }
}
