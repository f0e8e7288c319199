use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use super::sessions::{InSession, SESSIONS};
use crate::terminal::Terminal;

const MESSAGES: Resource = Resource {
    noun: "message",
    collection: "messages",
    columns: &["id", "created_at", "role", "text"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Write to a session, which ends its interruptible waits or else queues a run
    Send {
        #[arg(long, visible_alias = "session", value_name = "SESSION")]
        session_id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// List a session's thread
    List {
        #[command(flatten)]
        session: InSession,
        #[command(flatten)]
        paging: Paging,
    },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Send { session_id, text } => {
                SESSIONS.act(terminal, &session_id, MESSAGES.collection, &json!({ "text": text })).await
            }
            Self::List { session, paging } => session.list(terminal, &MESSAGES, paging).await,
        }
    }
}
