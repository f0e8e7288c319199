//! Routines. This file has what the tests in `routines/` share.

mod bursts;
mod chats;
mod echoes;
mod events;
mod grants;
mod input;
mod mappings;
mod order;
mod schedules;
mod superseding;

use crate::support::github::Webhook;
use crate::support::*;

/// A deployed agent that may watch one company account.
struct Scene {
    server: Server,
    team: Team,
    github: GitHub,
    grant_path: String,
    api: Mock,
}

impl Scene {
    async fn new() -> Self {
        let ((server, team), api) = (Server::with_team().await, Mock::start().await);
        let github = api.github(&team.admin).await;
        let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
        Self { server, team, github, grant_path: format!("/v1/grants/{grant}"), api }
    }
}

/// A trigger on opened issues, with more parts to its filter.
fn on_issues(filter: Value) -> Value {
    json!({ "event": filter.with(json!({ "event_type": "github.issues.opened" })) })
}

fn every_issue() -> Value {
    on_issues(json!({}))
}

fn opened(issue: Value) -> Webhook {
    let payload =
        json!({ "action": "opened", "issue": issue, "repository": { "full_name": github::REPOSITORY } });
    Webhook::new("issues", payload.to_string())
}

/// Gives the event's id.
async fn open_issue(github: &GitHub, number: u64) -> String {
    github.deliver(&opened(json!({ "number": number }))).await
}

/// Asserts which events gave runs. The last must give one, so that a "no" never means "not yet".
async fn assert_runs_for(team: &Team, events: &[&str]) -> Value {
    let has_last =
        |runs: &Value| runs.items().iter().any(|run| run["event_id"].as_str() == events.last().copied());
    let runs = eventually("the last event's run", async || Some(team.runs().await).filter(has_last)).await;
    assert_eq!(runs.items().iter().map(|run| run["event_id"].text()).collect::<Vec<_>>(), events);
    runs
}
