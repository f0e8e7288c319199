use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::Resource;
use super::integrations::INTEGRATIONS;
use super::pages::Paging;
use crate::input;
use crate::terminal::Terminal;

const GRANTS: Resource = Resource {
    noun: "grant",
    collection: "grants",
    columns: &["id", "integration_id", "agent_id", "uses", "modes", "audience"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Let an agent use an integration; by default to watch, for the whole organisation, in both modes
    Create {
        integration: String,
        #[command(flatten)]
        new: New,
    },
    /// List grants
    List {
        /// Only those on this integration
        #[arg(long, visible_alias = "integration", value_name = "INTEGRATION", conflicts_with = "agent_id")]
        integration_id: Option<String>,
        /// Only this agent's
        #[arg(long, visible_alias = "agent", value_name = "AGENT")]
        agent_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a grant
    Get { id: String },
    /// Change a grant
    Update {
        id: String,
        #[command(flatten)]
        terms: Terms,
    },
    /// Revoke a grant, which cancels the waits that need it
    #[command(visible_alias = "revoke")]
    Delete { id: String },
}

#[derive(Args, Serialize)]
pub struct New {
    #[arg(value_name = "AGENT")]
    agent_id: String,
    #[command(flatten)]
    #[serde(flatten)]
    terms: Terms,
}

#[derive(Args, Serialize)]
pub struct Terms {
    /// What the agent may do, with commas between
    #[arg(long, value_delimiter = ',', value_parser = ["watch", "act"])]
    uses: Option<Vec<String>>,
    /// Who may see what it does: `organization`, or accounts with commas between
    #[arg(long, value_parser = input::audience)]
    audience: Option<Value>,
    /// In which runs, with commas between
    #[arg(long, value_delimiter = ',', value_parser = ["interactive", "background"])]
    modes: Option<Vec<String>>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create { integration, new } => {
                INTEGRATIONS.act(terminal, &integration, "grants", &new).await
            }
            Self::List { integration_id: Some(integration), paging, .. } => {
                GRANTS.list_under(terminal, (&INTEGRATIONS, &integration), &(), paging).await
            }
            Self::List { agent_id, paging, .. } => {
                GRANTS.list(terminal, &json!({ "agent_id": agent_id }), paging).await
            }
            Self::Get { id } => GRANTS.get(terminal, &id).await,
            Self::Update { id, terms } => GRANTS.update(terminal, &id, &terms).await,
            Self::Delete { id } => GRANTS.delete(terminal, &id).await,
        }
    }
}
