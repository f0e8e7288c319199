//! The made-up team that `demo --serve` shows: its integrations, agents and routines.

use anyhow::Result;
use serde_json::json;
use wakeline_api::{
    self as api, Agent, Channel, Filter, Grant, Integration, IssuedKey, Mob, RoutinePatch, Rule, Schedule,
    Table,
};
use wakeline_client::http::Client;

use super::github::GitHub;
use super::random_hex;

pub struct Team {
    pub admin: Client,
    pub repositories: GitHub,
    /// The sender of this integration's webhooks has the wrong secret.
    pub mirror: GitHub,
    pub triager: DemoAgent,
    pub releaser: DemoAgent,
    pub channel: String,
    pub table: String,
}

pub struct DemoAgent {
    pub id: String,
    /// This client has the agent's key.
    pub client: Client,
}

impl DemoAgent {
    async fn create(admin: &Client, handle: &str, system_prompt: &str) -> Result<Self> {
        let create = api::create_agent().handle(handle).system_prompt(system_prompt).state("deployed");
        let id = admin.call(create).send().await?.text(Agent::ID)?;
        let key = admin.call(api::create_key().principal_id(&id)).send().await?.text(IssuedKey::KEY)?;
        Ok(Self { id, client: admin.with_key(&key.into())? })
    }

    async fn grant(&self, admin: &Client, github: &GitHub) -> Result<String> {
        admin.call(api::create_grant(&github.id).agent_id(&self.id)).send().await?.text(Grant::ID)
    }
}

impl Team {
    pub async fn create(admin: Client) -> Result<Self> {
        let triager =
            DemoAgent::create(&admin, "triager", "You sort new issues, and draft a first reply to each.")
                .await?;
        let releaser =
            DemoAgent::create(&admin, "releaser", "You ship releases. Ask before you touch production.")
                .await?;
        let team = Self {
            repositories: GitHub::connect(&admin, "acme-repos").await?,
            mirror: GitHub::connect(&admin, "acme-mirror").await?,
            channel: create_mob(&admin, &triager, &releaser).await?,
            table: admin.call(api::create_table().name("issues")).send().await?.text(Table::ID)?,
            admin,
            triager,
            releaser,
        };
        team.add_routines().await?;
        team.bind_chat().await.map(|()| team)
    }

    async fn add_routines(&self) -> Result<()> {
        let Self { admin, repositories, mirror, triager, releaser, .. } = self;
        let on = |github: &GitHub, name: &str, condition: &str| {
            let filter = Filter::builder().event_type(name).condition(condition);
            RoutinePatch::builder().event(filter).sources([&github.id])
        };
        triager.grant(admin, repositories).await?;
        releaser.grant(admin, repositories).await?;
        releaser.grant(admin, mirror).await?;
        let to_revoke = triager.grant(admin, mirror).await?;

        let new_issues = on(repositories, "github.issues.opened", "!event.issue.locked")
            .concurrency_key("event.issue.number");
        let mirrored_issues = on(mirror, "github.issues.opened", "true");
        let releases = on(repositories, "github.release.published", "!event.release.prerelease");
        let misspelt = on(repositories, "github.release.published", "event.release.tagname.startsWith('v')");
        let mornings = Schedule::builder().cron("30 9 * * MON-FRI").timezone("Europe/Berlin");
        for (agent, name, prompt, trigger) in [
            (triager, "triage", "Label this issue, and draft a first reply.", new_issues),
            (triager, "digest", "Sum up yesterday's issues.", RoutinePatch::builder().schedule(mornings)),
            (triager, "mirror-issues", "Copy this issue upstream.", mirrored_issues),
            (releaser, "ship", "Deploy this release, once a person approves.", releases),
            (releaser, "release-notes", "Write the notes for this release.", misspelt),
        ] {
            let create = api::create_routine().agent_id(&agent.id).name(name).prompt(prompt).merge(trigger);
            admin.call(create).send().await?;
        }
        // Revoking this grant leaves one routine in need of repair, for the console to show.
        admin.call(api::delete_grant(&to_revoke)).send().await.map(drop)
    }

    /// Binds an agent to Slack. No message is ever sent there, since the adapter would then call Slack.
    async fn bind_chat(&self) -> Result<()> {
        let secrets = json!({ "signing_secret": random_hex(), "bot_token": random_hex() });
        let create = api::create_integration().provider("slack").name("acme-slack").secrets(secrets);
        let slack = self.admin.call(create).send().await?.text(Integration::ID)?;
        let bind = api::create_binding().agent_id(&self.triager.id).integration_id(slack);
        self.admin.call(bind).send().await.map(drop)
    }
}

/// Creates a mob of the two agents, and returns the id of its channel.
async fn create_mob(admin: &Client, triager: &DemoAgent, releaser: &DemoAgent) -> Result<String> {
    let mob = admin.call(api::create_mob().name("ops")).send().await?.text(Mob::ID)?;
    admin.call(api::put_member(&mob, &triager.id)).send().await?;
    let on_call = Rule::builder().event("post").keywords(["outage", "rollback"]);
    admin.call(api::put_member(&mob, &releaser.id).participation("all").rules(vec![on_call])).send().await?;
    admin.call(api::create_channel(&mob).name("alerts")).send().await?.text(Channel::ID)
}
