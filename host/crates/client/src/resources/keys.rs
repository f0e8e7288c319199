use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use crate::output::note;
use crate::terminal::Terminal;

const KEYS: Resource = Resource {
    noun: "key",
    collection: "keys",
    columns: &["id", "principal_id", "name", "created_at"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Create a key, and show it this once
    Create(New),
    /// List keys
    List {
        /// Only this account's or agent's
        #[arg(long, visible_alias = "principal", value_name = "PRINCIPAL")]
        principal_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show whose a key is
    Get { id: String },
    /// Rename a key
    Update {
        id: String,
        /// A note of where it is used
        #[arg(long)]
        name: String,
    },
    /// Revoke a key
    #[command(visible_alias = "revoke")]
    Delete { id: String },
}

#[derive(Args, Serialize)]
pub struct New {
    /// The account or agent that the key acts as
    #[arg(value_name = "PRINCIPAL")]
    principal_id: String,
    /// A note of where it is used
    #[arg(long)]
    name: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => {
                KEYS.create(terminal, &new).await?;
                note("Keep the key now: the server does not store it. Clients take it as WAKELINE_KEY.");
                Ok(())
            }
            Self::List { principal_id, paging } => {
                KEYS.list(terminal, &json!({ "principal_id": principal_id }), paging).await
            }
            Self::Get { id } => KEYS.get(terminal, &id).await,
            Self::Update { id, name } => KEYS.update(terminal, &id, &json!({ "name": name })).await,
            Self::Delete { id } => KEYS.delete(terminal, &id).await,
        }
    }
}
