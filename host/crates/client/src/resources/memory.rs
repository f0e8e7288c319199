use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::Resource;
use super::pages::Paging;
use super::sessions::InSession;
use crate::console::Console;
use crate::input;
use crate::output::{note, say_json};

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
    pub async fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::List { session, paging } => session.list(console, &MEMORY, paging).await,
            Self::Get { key, session } => {
                let entry = session.request(console, Method::GET, &MEMORY, &key).await?.send().await?;
                say_json(&if console.json { entry } else { entry.field("value") })
            }
            Self::Put { key, value, session } => {
                let value = input::document(&value)?;
                let request = session.request(console, Method::PUT, &MEMORY, &key).await?;
                console.show(&request.json(&value).send().await?)
            }
            Self::Delete { key, session } => {
                session.request(console, Method::DELETE, &MEMORY, &key).await?.send().await?;
                note(format_args!("Forgot {key}"));
                Ok(())
            }
        }
    }
}
