//! Agents in chat apps, against a mock of each.

pub mod apps;
mod bindings;
mod bots;
mod confined;
mod grants;
mod leaks;
mod linking;
mod moves;
mod outsiders;
mod questions;
mod reading;
mod replies;
mod threads;
mod visibility;

use self::apps::{ADA, BOB, Chat, ChatApp, Deed, GUEST, Kind, OTHER_BOT, PROVIDERS, Posted, Provider};
use crate::support::*;

/// A deployed agent that has all of an app's chats.
struct Bound {
    server: Server,
    team: Team,
    app: ChatApp,
    binding_path: String,
}

impl Bound {
    /// It hears everyone, so that a test of something else need link nobody.
    async fn to(provider: Provider) -> Self {
        Self::with_terms(provider, json!({ "outsiders": true })).await
    }

    async fn with_terms(provider: Provider, terms: Value) -> Self {
        Self::on(Server::start().await, provider, terms).await
    }

    async fn on(server: Server, provider: Provider, terms: Value) -> Self {
        let team = Team::new(&server.admin).await;
        let app = ChatApp::connect(&server.admin, provider).await;
        let binding = app.try_bind(&team, terms).await.created();
        Self { server, team, app, binding_path: format!("/v1/bindings/{}", binding.id()) }
    }

    async fn change(&self, terms: Value) {
        self.server.admin.patch(&self.binding_path, terms).await.ok();
    }

    /// Mentions the agent, and claims the run.
    async fn summon(&self, chat: &Chat) -> Job {
        let (event, job) = (self.app.send(chat.mention("Hello.")).await, self.team.claim().await);
        assert_eq!(job.claimed["event_id"], event, "an earlier run was waiting");
        job
    }
}

/// A routine on all of an app's events. The agent is granted that app, unless it was already.
async fn routine_on(team: &Team, app: &ChatApp, condition: &str, fields: Value) -> String {
    let grant = team
        .admin
        .post(format!("{}/grants", app.integration.path), json!({ "agent_id": team.agent.id }))
        .await;
    assert!(matches!(grant.status, 201 | 409), "{grant}");
    let event = json!({ "event_type": app.all_events(), "condition": condition });
    team.routine(fields.with(json!({ "event": event, "sources": [app.integration.id] }))).await
}
