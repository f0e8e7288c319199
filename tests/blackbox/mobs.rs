//! Mobs: their members and channels, and the runs that posts, comments, messages and webhooks start.

mod access;
mod consent;
mod direct;
mod erasure;
mod loops;
mod members;
mod posts;
mod rules;
mod threads;
mod webhooks;

use crate::support::*;

/// A mob that was created by the owner of `@bot`, which is deployed and a member.
struct Scene {
    server: Server,
    team: Team,
    mob: Mob,
}

impl Scene {
    async fn new() -> Self {
        let (server, team) = Server::with_team().await;
        team.change_agent(json!({ "handle": "bot" })).await;
        let mob = team.owner.mob().await;
        mob.put(&team.agent, json!({})).await;
        Self { server, team, mob }
    }

    /// A person who is a member.
    async fn person(&self, handle: &str) -> Client {
        let person = self.server.admin.person(handle).await;
        self.mob.put(&person, json!({})).await;
        person
    }

    /// Another deployed agent of the same owner, which is a member.
    async fn agent(&self, handle: &str) -> Team {
        let team = Team::owned_by(&self.team.admin, &self.team.owner).await;
        team.change_agent(json!({ "handle": handle })).await;
        self.mob.put(&team.agent, json!({})).await;
        team
    }

    /// Has the agent look at everything, by these rules.
    async fn rules(&self, rules: Value) {
        self.mob.put(&self.team.agent, json!({ "participation": "all", "rules": rules })).await;
    }

    /// How many runs something gives the agent.
    async fn runs_for<T>(&self, deed: impl IntoFuture<Output = T>) -> usize {
        deed.await;
        self.team.drain().await.len()
    }
}
