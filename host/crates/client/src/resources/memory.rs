use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::Resource;
use super::pages::Paging;
use super::sessions::InSession;
use crate::input;
use crate::output::{note, say_json};
use crate::terminal::Terminal;

const MEMORY: Resource =
    Resource { noun: "memory", collection: "memory", columns: &["key", "updated_at", "value"], naming: None };

#[derive(Subcommand)]
pub enum Verb {
    /// List what a session remembers
    List {
        #[command(flatten)]
        session: InSession,
        #[command(flatten)]
        paging: Paging,
    },
    /// Print what is under a key, as JSON
    Get {
        key: String,
        #[command(flatten)]
        session: InSession,
    },
    /// Remember something under a key
    #[command(visible_alias = "set")]
    Put {
        key: String,
        /// Any JSON, or @PATH for a file, or - for standard input
        #[arg(value_name = "JSON", allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        session: InSession,
    },
    /// Forget a key
    Delete {
        key: String,
        #[command(flatten)]
        session: InSession,
    },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { session, paging } => session.list(terminal, &MEMORY, paging).await,
            Self::Get { key, session } => {
                let entry = session.request(terminal, Method::GET, &MEMORY, &key).await?.send().await?;
                say_json(&if terminal.json { entry } else { entry.field("value") })
            }
            Self::Put { key, value, session } => {
                let value = input::document(&value)?;
                let request = session.request(terminal, Method::PUT, &MEMORY, &key).await?;
                terminal.show(&request.json(&value).send().await?)
            }
            Self::Delete { key, session } => {
                session.request(terminal, Method::DELETE, &MEMORY, &key).await?.send().await?;
                note(format_args!("Forgot {key}"));
                Ok(())
            }
        }
    }
}
