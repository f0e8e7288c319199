//! The made-up team that `demo --serve` shows: its integrations, agents and routines.

use anyhow::Result;
use serde_json::{Value, json};
use wakeline_client::api::{Answer, Client};

use super::github::GitHub;
use super::random_hex;

pub struct Cast {
    pub admin: Client,
    pub repositories: GitHub,
    /// Its sender has the wrong secret.
    pub mirror: GitHub,
    pub triager: Agent,
    pub releaser: Agent,
    pub channel: String,
    pub table: String,
}

pub struct Agent {
    pub id: String,
    pub client: Client,
}

/// Posts to a route under `/v1`.
pub async fn post(client: &Client, route: &str, body: Value) -> Result<Answer> {
    client.post(&Vec::from_iter(route.split('/'))).json(&body).send().await
}

pub async fn create(client: &Client, route: &str, body: Value) -> Result<String> {
    post(client, route, body).await?.text("id")
}

impl Agent {
    async fn new(admin: &Client, handle: &str, system_prompt: &str) -> Result<Self> {
        let new = json!({ "handle": handle, "system_prompt": system_prompt, "state": "deployed" });
        let id = create(admin, "agents", new).await?;
        let key = post(admin, "keys", json!({ "principal_id": id })).await?.text("key")?;
        Ok(Self { id, client: admin.with_key(&key.into())? })
    }

    async fn grant(&self, admin: &Client, github: &GitHub) -> Result<String> {
        create(admin, &format!("integrations/{}/grants", github.id), json!({ "agent_id": self.id })).await
    }

    async fn routine(&self, admin: &Client, name: &str, prompt: &str, mut trigger: Value) -> Result<String> {
        (trigger["name"], trigger["prompt"], trigger["agent_id"]) =
            (name.into(), prompt.into(), json!(self.id));
        create(admin, "routines", trigger).await
    }
}

impl Cast {
    pub async fn assemble(admin: Client) -> Result<Self> {
        let triager =
            Agent::new(&admin, "triager", "You sort new issues, and draft a first reply to each.").await?;
        let releaser =
            Agent::new(&admin, "releaser", "You ship releases. Ask before you touch production.").await?;
        let cast = Self {
            repositories: GitHub::connect(&admin, "acme-repos").await?,
            mirror: GitHub::connect(&admin, "acme-mirror").await?,
            channel: found_mob(&admin, &triager, &releaser).await?,
            table: create(&admin, "tables", json!({ "name": "issues" })).await?,
            admin,
            triager,
            releaser,
        };
        cast.add_routines().await?;
        cast.bind_chat().await.map(|()| cast)
    }

    async fn add_routines(&self) -> Result<()> {
        let Self { admin, repositories, mirror, triager, releaser, .. } = self;
        let on = |github: &GitHub, name: &str, condition: &str| {
            let event = json!({ "event_type": name, "condition": condition });
            json!({ "event": event, "sources": [github.id] })
        };
        triager.grant(admin, repositories).await?;
        releaser.grant(admin, repositories).await?;
        releaser.grant(admin, mirror).await?;
        let lapsing = triager.grant(admin, mirror).await?;

        let mut new_issues = on(repositories, "github.issues.opened", "!event.issue.locked");
        new_issues["concurrency_key"] = "event.issue.number".into();
        let releases = on(repositories, "github.release.published", "!event.release.prerelease");
        let misspelt = on(repositories, "github.release.published", "event.release.tagname.startsWith('v')");
        let mornings = json!({ "schedule": { "cron": "30 9 * * MON-FRI", "timezone": "Europe/Berlin" } });
        for (agent, name, prompt, trigger) in [
            (triager, "triage", "Label this issue, and draft a first reply.", new_issues),
            (triager, "digest", "Sum up yesterday's issues.", mornings),
            (
                triager,
                "mirror-issues",
                "Copy this issue upstream.",
                on(mirror, "github.issues.opened", "true"),
            ),
            (releaser, "ship", "Deploy this release, once a person approves.", releases),
            (releaser, "release-notes", "Write the notes for this release.", misspelt),
        ] {
            agent.routine(admin, name, prompt, trigger).await?;
        }
        admin.delete(&["grants", &lapsing]).send().await.map(drop)
    }

    /// No message is sent through it, since the adapter would then call Slack.
    async fn bind_chat(&self) -> Result<()> {
        let secrets = json!({ "signing_secret": random_hex(), "bot_token": random_hex() });
        let new = json!({ "provider": "slack", "name": "acme-slack", "secrets": secrets });
        let slack = create(&self.admin, "integrations", new).await?;
        create(&self.admin, "bindings", json!({ "agent_id": self.triager.id, "integration_id": slack }))
            .await
            .map(drop)
    }
}

/// Gives its channel.
async fn found_mob(admin: &Client, triager: &Agent, releaser: &Agent) -> Result<String> {
    let mob = create(admin, "mobs", json!({ "name": "ops" })).await?;
    let on_call =
        json!({ "participation": "all", "rules": [{ "event": "post", "keywords": ["outage", "rollback"] }] });
    for (agent, terms) in [(triager, json!({})), (releaser, on_call)] {
        admin
            .request(reqwest::Method::PUT, &["mobs", &mob, "members", &agent.id])
            .json(&terms)
            .send()
            .await?;
    }
    create(admin, &format!("mobs/{mob}/channels"), json!({ "name": "alerts" })).await
}
