//! Agents that the server runs, against a scripted model behind each API.

mod approvals;
mod caching;
mod context;
mod failing;
mod offers;
mod options;
mod parking;
mod reasoning;
mod routines;
mod settings;
mod steps;
mod transcript_access;
mod transcripts;
mod troubles;
mod unfinished;

use crate::support::model::*;
use crate::support::*;

/// A deployed agent on a scripted model.
struct Scripted {
    server: Server,
    team: Team,
    model: Model,
}

impl Scripted {
    async fn new(vendor: impl Into<Vendor>, script: impl Fn(&Asked) -> Line + Send + Sync + 'static) -> Self {
        let (server, team) = Server::with_team().await;
        let model = Model::start(vendor, script).await;
        team.change_agent(json!({ "runtime": model.runtime() })).await;
        Self { server, team, model }
    }

    /// For a test that gives the agent one endpoint after another.
    async fn without_model() -> Self {
        Self::new(Api::OpenAi, |_| panic!("the agent is still on its first model")).await
    }

    async fn set(&self, fields: Value) {
        self.team.change_agent(json!({ "runtime": fields.with(json!({ "kind": "model" })) })).await;
    }

    /// Triggers a run, and gives it once it has ended.
    async fn run(&self) -> Value {
        self.ending(&self.team.trigger().await).await
    }

    async fn ending(&self, run: &Value) -> Value {
        let look = async || Some(self.team.run(run.id()).await).filter(|run| !run["ended_at"].is_null());
        eventually("the run to end", look).await
    }

    async fn parked(&self, run: &Value) -> Value {
        let is_still = |run: &Value| run["reason"] == "parked" || !run["ended_at"].is_null();
        let run =
            eventually("the run to park", async || Some(self.team.run(run.id()).await).filter(is_still))
                .await;
        run.assert_has(json!({ "state": "running" }));
        run
    }

    async fn first_run(&self) -> Value {
        eventually("a run", async || self.team.runs().await.items().first().cloned()).await
    }

    async fn trace(&self, run: &Value) -> Value {
        let entries = self.team.owner.list(format!("/v1/runs/{}/trace", run.id())).await;
        entries.iter().map(|entry| entry["data"].clone()).collect()
    }

    async fn transcript(&self, run: &Value) -> Value {
        self.team.owner.list(format!("/v1/runs/{}/transcript", run.id())).await.into()
    }

    async fn signals(&self, name: &str) -> usize {
        self.team.admin.list(format!("/v1/events?event_type=signal.{name}")).await.len()
    }
}

#[track_caller]
fn assert_output(run: &Value, output: &str) {
    run.assert_has(json!({ "error": null, "state": "succeeded", "output": output }));
}
