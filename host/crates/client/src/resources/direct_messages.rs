use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use crate::input;
use crate::terminal::Terminal;

const DIRECT_MESSAGES: Resource = Resource {
    noun: "direct message",
    collection: "direct-messages",
    columns: &["id", "created_at", "from", "to", "body"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Write to a person or an agent
    #[command(visible_alias = "create")]
    Send {
        #[arg(value_name = "PRINCIPAL")]
        to: String,
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true, value_parser = input::words)]
        body: String,
    },
    /// List your direct messages
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a direct message
    Get { id: String },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those with this person or agent
    #[arg(long, value_name = "PRINCIPAL")]
    with: Option<String>,
    /// Those of this agent of yours, and not your own
    #[arg(long, visible_alias = "agent", value_name = "AGENT")]
    principal_id: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Send { to, body } => {
                DIRECT_MESSAGES.create(terminal, &json!({ "to": to, "body": body })).await
            }
            Self::List { filter, paging } => DIRECT_MESSAGES.list(terminal, &filter, paging).await,
            Self::Get { id } => DIRECT_MESSAGES.get(terminal, &id).await,
        }
    }
}
