//! An agent that watches the integration: its routines, its workers and its ledger.

use std::convert::Infallible;

use anyhow::{Context, Result, ensure};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Envelope, Wakeline};
use crate::http;

pub struct Agent<'a> {
    wakeline: &'a Wakeline,
    pub id: String,
    pub grant_id: String,
    pub key: String,
}

/// A row of the ledger.
#[derive(Deserialize)]
pub struct Run {
    pub event_id: Option<String>,
    pub state: String,
}

impl<'a> Agent<'a> {
    pub async fn deploy(wakeline: &'a Wakeline) -> Result<Self> {
        let id = wakeline.create("/v1/agents", &json!({ "handle": "bench", "state": "deployed" })).await?;
        let grants = format!("/v1/integrations/{}/grants", wakeline.integration_id);
        let grant_id = wakeline.create(&grants, &json!({ "agent_id": id })).await?;
        let key = wakeline.issue_key(&id).await?;
        Ok(Self { wakeline, id, grant_id, key })
    }

    /// Each trigger is an object with a routine's `event` or `schedule`.
    pub async fn add_routines(&self, triggers: impl Iterator<Item = Value>) -> Result<()> {
        let requests = triggers.enumerate().map(|(number, mut routine)| {
            routine["name"] = format!("routine-{number}").into();
            routine["agent_id"] = self.id.as_str().into();
            routine["prompt"] = "Draft a first reply to this issue.".into();
            self.wakeline.server.request(Method::POST, "/v1/routines").json(&routine)
        });
        http::send_all(requests).await
    }

    /// A worker that does nothing with its runs but complete them.
    pub async fn work(&self, on_completed: impl Fn()) -> Result<Infallible> {
        loop {
            if self.complete_next_run().await? {
                on_completed();
            }
        }
    }

    /// False if no run came in time.
    pub async fn complete_next_run(&self) -> Result<bool> {
        let answer = http::bytes(self.post("/v1/runs/claim", &self.key, r#"{"block":"30s"}"#)).await?;
        if answer.is_empty() {
            return Ok(false);
        }
        let Job { id, token, event_id, envelope } =
            serde_json::from_slice(&answer).context("reading a claimed job")?;
        ensure!(envelope.meta.id == event_id, "a job came with another event's envelope");
        http::bytes(self.post(&format!("/v1/runs/{id}/complete"), token, "{}")).await?;
        Ok(true)
    }

    fn post(&self, path: &str, bearer: &str, json: &'static str) -> RequestBuilder {
        self.wakeline
            .request_as(bearer, Method::POST, path)
            .header("Content-Type", "application/json")
            .body(json)
    }
}

/// The rest of a job is skipped over, so that the workers take little from the server.
#[derive(Deserialize)]
struct Job<'a> {
    id: &'a str,
    token: &'a str,
    event_id: &'a str,
    envelope: Envelope,
}
