use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::Resource;
use super::pages::Paging;
use crate::api::Request;
use crate::input;
use crate::terminal::Terminal;

pub(crate) const SESSIONS: Resource = Resource {
    noun: "session",
    collection: "sessions",
    columns: &["id", "agent_id", "routine_id", "created_at", "audience"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Open a session for an agent that runs elsewhere
    Create(New),
    /// List sessions
    List {
        /// Only this agent's
        #[arg(long, visible_alias = "agent", value_name = "AGENT")]
        agent_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a session
    Get { id: String },
    /// Delete a session with its thread, memory and files, and cancel its runs, waits and questions
    Delete { id: String },
}

#[derive(Args, Serialize)]
pub struct New {
    #[arg(value_name = "AGENT")]
    agent_id: String,
    /// Who can see it: `organization`, or accounts with commas between [default: the agent's owner]
    #[arg(long, value_parser = input::audience)]
    audience: Option<Value>,
}

/// The session that a thread, memory or a file belongs to.
#[derive(Args)]
pub struct InSession {
    /// [default: that of the run whose token is in use]
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
}

impl InSession {
    async fn id(self, terminal: &Terminal) -> Result<String> {
        match self.session_id {
            Some(id) => Ok(id),
            None => terminal.client.me().await?.session_id.context("outside a run, give --session"),
        }
    }

    pub(crate) async fn list(self, terminal: &Terminal, resource: &Resource, paging: Paging) -> Result<()> {
        resource.list_under(terminal, (&SESSIONS, &self.id(terminal).await?), &(), paging).await
    }

    pub async fn request<'a>(
        self,
        terminal: &'a Terminal,
        method: Method,
        resource: &Resource,
        name: &str,
    ) -> Result<Request<'a>> {
        let id = self.id(terminal).await?;
        Ok(terminal.client.request(method, &[SESSIONS.collection, &id, resource.collection, name]))
    }
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => SESSIONS.create(terminal, &new).await,
            Self::List { agent_id, paging } => {
                SESSIONS.list(terminal, &json!({ "agent_id": agent_id }), paging).await
            }
            Self::Get { id } => SESSIONS.get(terminal, &id).await,
            Self::Delete { id } => SESSIONS.delete(terminal, &id).await,
        }
    }
}
