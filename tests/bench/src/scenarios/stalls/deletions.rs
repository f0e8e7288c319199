//! Stalls in which something is deleted while a great many waits are pending or runs are queued.

use std::iter;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::stage::{MOB_AGENTS, OPENED, Stage};
use crate::{
    figures::Figures,
    http,
    subjects::wakeline::{Agent, issue_filter},
};

/// Runs are made through this many routines, so that few webhooks give many.
const ROUTINES: usize = 100;

/// How many waits are pending, and how many runs are queued.
struct Backlog {
    waits: usize,
    runs: usize,
}

pub async fn delete_agent(stage: &Stage) -> Result<Figures> {
    let agent = Agent::deploy(&stage.wakeline).await?;
    let backlog = Backlog { waits: 0, runs: queue_runs(stage, &agent, stage.size).await? };
    backlog.watch_deletion(stage, &format!("/v1/agents/{}", agent.id), "cancelled", "cancelled").await
}

pub async fn revoke_grant(stage: &Stage) -> Result<Figures> {
    let agent = Agent::deploy(&stage.wakeline).await?;
    let grant = format!("/v1/grants/{}", agent.grant_id);
    Backlog::build(stage, &agent).await?.watch_deletion(stage, &grant, "cancelled", "skipped").await
}

pub async fn delete_integration(stage: &Stage) -> Result<Figures> {
    let agent = Agent::deploy(&stage.wakeline).await?;
    let integration = format!("/v1/integrations/{}", stage.wakeline.integration_id);
    Backlog::build(stage, &agent).await?.watch_deletion(stage, &integration, "cancelled", "skipped").await
}

/// The integration that is deleted has nothing to do with the backlog, which must stay as it is.
pub async fn delete_unrelated(stage: &Stage) -> Result<Figures> {
    let agent = Agent::deploy(&stage.wakeline).await?;
    let integration = format!("/v1/integrations/{}", stage.wakeline.add_integration("empty").await?.0);
    Backlog::build(stage, &agent).await?.watch_deletion(stage, &integration, "pending", "queued").await
}

pub async fn delete_mob(stage: &Stage) -> Result<Figures> {
    let (mob, posts) = (stage.crowded_mob().await?, stage.size.div_ceil(MOB_AGENTS));
    let backlog = Backlog { waits: 0, runs: posts * MOB_AGENTS };
    http::send_all((0..posts).map(|_| stage.post(&mob, "Good morning."))).await?;
    stage.settle("/v1/runs", backlog.runs, "queued").await?;
    backlog.watch_deletion(stage, &format!("/v1/mobs/{}", mob.id), "cancelled", "skipped").await
}

impl Backlog {
    /// Half of it is waits and half is runs, and all of it rests on the agent's grant.
    async fn build(stage: &Stage, agent: &Agent<'_>) -> Result<Self> {
        let (waits, runs) = (stage.size / 2, queue_runs(stage, agent, stage.size / 2).await?);
        let park = |issue| {
            let request = stage.wakeline.request_as(&agent.key, Method::POST, "/v1/waits");
            request.json(&issue_filter("example/widgets", issue))
        };
        http::send_all((0..waits as u64).map(park)).await?;
        Ok(Self { waits, runs })
    }

    async fn watch_deletion(
        self,
        stage: &Stage,
        path: &str,
        waits_end: &str,
        runs_end: &str,
    ) -> Result<Figures> {
        let work = async {
            http::bytes(stage.wakeline.request(Method::DELETE, path).timeout(stage.patience)).await?;
            stage.settle("/v1/waits", self.waits, waits_end).await?;
            stage.settle("/v1/runs", self.runs, runs_end).await
        };
        stage.watch(work).await
    }
}

/// Gives how many it queued, which is rounded up to a whole number for each routine.
async fn queue_runs(stage: &Stage, agent: &Agent<'_>, at_least: usize) -> Result<usize> {
    let events = at_least.div_ceil(ROUTINES);
    agent.add_routines(iter::repeat_n(json!({ "event": { "event_type": OPENED } }), ROUTINES)).await?;
    http::send_all((0..events).map(|_| stage.small_webhook())).await?;
    stage.settle("/v1/runs", events * ROUTINES, "queued").await?;
    Ok(events * ROUTINES)
}
