//! The key with which a worker claims runs. It must be the agent's, so a person's worker makes one.

use anyhow::{Context, Result, ensure};
use wakeline_api::{self as api, Agent, IssuedKey, Me, Object};
use wakeline_base::ids::AgentId;

use super::shutdown::Shutdown;
use crate::context::CommandContext;
use crate::http::{self, Backoff, Client};
use crate::output::note;

pub(super) struct Credentials {
    pub(super) client: Client,
    pub(super) handle: String,
    /// The id of the key, if it was made for this worker.
    own_key: Option<String>,
}

impl Credentials {
    pub(super) async fn of_agent(cx: &CommandContext, typed: &str) -> Result<Self> {
        let CommandContext { client, program, .. } = cx;
        let me = client.me().await?.to_object();
        ensure!(!me.has(Me::RUN_ID), "WAKELINE_KEY is a run's token, and a worker needs a key");
        let is_agent = me.id().parse::<AgentId>().is_ok();
        ensure!(!is_agent || is_called(&me, typed), "the key is that of `{}`, not of `{typed}`", me.handle());

        let agent = cx.send(api::get_agent(typed)).await?;
        let (handle, state) = (agent.text(Agent::HANDLE)?, agent.text(Agent::STATE)?);
        if state != "deployed" {
            note(format_args!(
                "warning: it is {state}, and has no runs until `{program} agent deploy {handle}`"
            ));
        }
        if is_agent {
            return Ok(Self { client: client.clone(), handle, own_key: None });
        }
        let name = format!("wakeline worker of {}, process {}", me.handle(), std::process::id());
        let create = api::create_key().principal_id(agent.text(Agent::ID)?).name(name);
        let key = client.call(create).send().await.context("cannot make the agent a key")?;
        Ok(Self {
            client: client.with_key(&key.text(IssuedKey::KEY)?.into())?,
            handle,
            own_key: Some(key.text(IssuedKey::ID)?),
        })
    }

    /// Revokes the key, if it was made for this worker.
    pub(super) async fn revoke(
        self,
        CommandContext { client, program, .. }: &CommandContext,
        shutdown: &Shutdown,
    ) {
        let Some(id) = self.own_key else { return };
        let delete = Backoff::endless().retry(async || client.call(api::delete_key(&id)).send().await);
        match shutdown.with_deadline(delete).await {
            Err(error) if http::status(&error) != Some(404) => {
                note(format_args!("warning: {error:#}\nTo revoke its key: {program} key delete {id}"));
            }
            _ => {}
        }
    }
}

fn is_called(me: &Me, typed: &str) -> bool {
    let typed = typed.trim().trim_start_matches('@').to_lowercase();
    [me.id(), me.handle()].iter().any(|name| name.to_lowercase() == typed)
}
