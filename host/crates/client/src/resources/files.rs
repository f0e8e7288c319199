use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use reqwest::Method;
use wakeline_base::limits;

use super::Resource;
use super::pages::Paging;
use super::sessions::InSession;
use crate::input;
use crate::output::{note, say_exactly};
use crate::terminal::Terminal;

const FILES: Resource =
    Resource { noun: "file", collection: "files", columns: &["name", "bytes", "updated_at"], naming: None };

#[derive(Subcommand)]
pub enum Verb {
    /// List a session's files
    List {
        #[command(flatten)]
        session: InSession,
        #[command(flatten)]
        paging: Paging,
    },
    /// Print a file's bytes
    Get {
        name: String,
        #[command(flatten)]
        session: InSession,
    },
    /// Save a file in a session
    Put {
        name: String,
        /// Where to read it from, or - for standard input
        path: PathBuf,
        #[command(flatten)]
        session: InSession,
    },
    /// Delete a file
    Delete {
        name: String,
        #[command(flatten)]
        session: InSession,
    },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { session, paging } => session.list(terminal, &FILES, paging).await,
            Self::Get { name, session } => {
                let response = session.request(terminal, Method::GET, &FILES, &name).await?.open().await?;
                say_exactly(&response.bytes().await.context("the file did not arrive whole")?)
            }
            Self::Put { name, path, session } => {
                let bytes = input::bytes(&path, limits::API_BODY_BYTES)?;
                let request = session.request(terminal, Method::PUT, &FILES, &name).await?;
                terminal.show(&request.bytes(bytes).send().await?)
            }
            Self::Delete { name, session } => {
                session.request(terminal, Method::DELETE, &FILES, &name).await?.send().await?;
                note(format_args!("Deleted file {name}"));
                Ok(())
            }
        }
    }
}
