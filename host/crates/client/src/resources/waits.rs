use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::Resource;
use super::pages::Paging;
use crate::terminal::Terminal;
use crate::wait;

const WAITS: Resource = Resource {
    noun: "wait",
    collection: "waits",
    columns: &["id", "status", "principal_id", "expires_at", "event_type|any_of.event_type"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Make a wait as `wait` does, without blocking on it
    Create(Box<wait::NewWait>),
    /// List waits
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a wait as it is now
    Get { id: String },
    /// Block until a wait ends, with the output and exit code of `wait`
    Resume { id: String },
    /// End a wait that is pending
    Cancel { id: String },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those in this state, such as `pending`, `matched` or `timed_out`
    #[arg(long)]
    status: Option<String>,
    /// Only this account's or agent's
    #[arg(long, visible_alias = "principal", value_name = "PRINCIPAL")]
    principal_id: Option<String>,
    /// Only this session's
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
    /// Only this run's
    #[arg(long, visible_alias = "run", value_name = "RUN")]
    run_id: Option<String>,
    /// Only those that this event ended
    #[arg(long, visible_alias = "event", value_name = "EVENT")]
    event_id: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Self::Create(new) => WAITS.create(terminal, &new.with_params_merged()?).await,
            Self::List { filter, paging } => WAITS.list(terminal, &filter, paging).await,
            Self::Get { id } => WAITS.get(terminal, &id).await,
            Self::Resume { id } => {
                return wait::follow(terminal, async || WAITS.fetch(terminal, &id).await).await;
            }
            Self::Cancel { id } => WAITS.act(terminal, &id, "cancel", &()).await,
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
