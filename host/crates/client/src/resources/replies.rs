use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use crate::terminal::Terminal;

const REPLIES: Resource = Resource {
    noun: "reply",
    collection: "replies",
    columns: &["id", "status", "run_id", "conversation_id", "attempts", "created_at"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List replies to public chats
    List {
        /// Only this run's
        #[arg(long, visible_alias = "run", value_name = "RUN")]
        run_id: Option<String>,
        /// Only those in this state: `pending`, `sent`, `failed` or `outcome_unknown`
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show what became of a reply
    Get { id: String },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { run_id, status, paging } => {
                REPLIES.list(terminal, &json!({ "run_id": run_id, "status": status }), paging).await
            }
            Self::Get { id } => REPLIES.get(terminal, &id).await,
        }
    }
}
