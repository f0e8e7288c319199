use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use crate::terminal::Terminal;

const CALLBACKS: Resource = Resource {
    noun: "callback",
    collection: "callbacks",
    columns: &["id", "status", "interaction_id", "next_attempt_at", "url"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List callbacks
    List {
        /// Only this question's
        #[arg(long, visible_aliases = ["interaction", "question"], value_name = "QUESTION")]
        interaction_id: Option<String>,
        /// Only those in this state, such as `pending` or `failed`
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a callback, with its attempts
    Get { id: String },
    /// Send now a callback that has not been delivered
    Retry { id: String },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { interaction_id, status, paging } => {
                CALLBACKS
                    .list(terminal, &json!({ "interaction_id": interaction_id, "status": status }), paging)
                    .await
            }
            Self::Get { id } => CALLBACKS.get(terminal, &id).await,
            Self::Retry { id } => CALLBACKS.act(terminal, &id, "retry", &()).await,
        }
    }
}
