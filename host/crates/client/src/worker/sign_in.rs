//! Claiming takes the agent's own key, which a person's worker makes for itself.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wakeline_base::ids::AgentId;

use super::stop::Stop;
use crate::api::{
    Backoff, Client, Me, {self},
};
use crate::output::note;
use crate::resources::agents::AGENTS;
use crate::terminal::Terminal;

pub(crate) struct SignedIn {
    pub client: Client,
    pub handle: String,
    /// The id of the key, if it was made for this worker.
    own_key: Option<String>,
}

impl SignedIn {
    pub(crate) async fn as_agent(terminal: &Terminal, typed: &str) -> Result<Self> {
        let Terminal { client, program, .. } = terminal;
        let me = client.me().await?;
        ensure!(me.run_id.is_none(), "WAKELINE_KEY is a run's token, and a worker needs a key");
        let is_agent = me.id.parse::<AgentId>().is_ok();
        ensure!(!is_agent || is_called(&me, typed), "the key is that of `{}`, not of `{typed}`", me.handle);

        let agent = AGENTS.fetch(terminal, typed).await?;
        let (handle, state) = (agent.text("handle")?, agent.text("state")?);
        if state != "deployed" {
            note(format_args!(
                "warning: it is {state}, and has no runs until `{program} agent deploy {handle}`"
            ));
        }
        if is_agent {
            return Ok(Self { client: client.clone(), handle, own_key: None });
        }
        let name = format!("wakeline worker of {}, process {}", me.handle, std::process::id());
        let new = json!({ "principal_id": agent.text("id")?, "name": name });
        let key = client.post(&["keys"]).json(&new).send().await.context("cannot make the agent a key")?;
        Ok(Self {
            client: client.with_key(&key.text("key")?.into())?,
            handle,
            own_key: Some(key.text("id")?),
        })
    }

    pub(crate) async fn sign_out(self, Terminal { client, program, .. }: &Terminal, stop: &Stop) {
        let Some(id) = self.own_key else { return };
        let revoke = Backoff::endless().retry(async || client.delete(&["keys", &id]).send().await);
        match stop.hurry(revoke).await {
            Err(error) if api::status(&error) != Some(404) => {
                note(format_args!("warning: {error:#}\nTo revoke its key: {program} key delete {id}"));
            }
            _ => {}
        }
    }
}

fn is_called(me: &Me, typed: &str) -> bool {
    let typed = typed.trim().trim_start_matches('@').to_lowercase();
    [&me.id, &me.handle].iter().any(|name| name.to_lowercase() == typed)
}
