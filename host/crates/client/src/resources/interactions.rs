use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::pages::Paging;
use super::{Resource, names};
use crate::input;
use crate::terminal::Terminal;

const INTERACTIONS: Resource = Resource {
    noun: "question",
    collection: "interactions",
    columns: &["id", "status", "kind", "options", "answer", "prompt"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Ask people a question, from a session
    #[command(visible_alias = "ask")]
    Create(New),
    /// List questions
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a question
    Get { id: String },
    /// Answer a question that you were asked
    #[command(visible_alias = "answer")]
    Respond {
        id: String,
        /// `approved` or `rejected`, one of the options, or any text
        #[arg(allow_hyphen_values = true)]
        answer: String,
    },
    /// Dismiss a question, or take one back
    Cancel { id: String },
}

#[derive(Args, Serialize)]
pub struct New {
    #[arg(value_parser = ["approval", "choice", "text"])]
    kind: String,
    /// The question
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    /// The people who may answer, with commas between
    #[arg(
        long = "to",
        visible_alias = "targets",
        value_name = "ACCOUNTS",
        value_delimiter = ',',
        required = true
    )]
    targets: Vec<String>,
    /// One that a choice offers; repeatable
    #[arg(long = "option", value_name = "TEXT", allow_hyphen_values = true)]
    options: Option<Vec<String>>,
    /// How long it stays open [default: 7d]
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<String>,
    /// Where to post the outcome
    #[arg(long, value_name = "URL", requires = "callback_secret_file")]
    callback_url: Option<String>,
    /// A file with the secret that signs that post: `whsec_` and the base64 of 24 to 64 bytes
    #[arg(long, value_name = "PATH", requires = "callback_url")]
    #[serde(skip)]
    callback_secret_file: Option<PathBuf>,
    /// The session that asks [default: that of the run whose token is in use]
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
    /// With the same key, a repeat gives the first question and asks nobody again
    #[arg(long, value_name = "KEY")]
    #[serde(skip)]
    idempotency_key: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those that are `pending`, `completed`, `cancelled` or `expired`
    #[arg(long)]
    status: Option<String>,
    /// Only those that this person may answer
    #[arg(long, visible_alias = "to", value_name = "ACCOUNT")]
    target_id: Option<String>,
    /// Only this agent's
    #[arg(long, visible_alias = "agent", value_name = "AGENT")]
    agent_id: Option<String>,
    /// Only this session's
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
    /// Only this run's
    #[arg(long, visible_alias = "run", value_name = "RUN")]
    run_id: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => new.ask(terminal).await,
            Self::List { filter, paging } => INTERACTIONS.list(terminal, &filter, paging).await,
            Self::Get { id } => INTERACTIONS.get(terminal, &id).await,
            Self::Respond { id, answer } => {
                INTERACTIONS.act(terminal, &id, "respond", &json!({ "answer": answer })).await
            }
            Self::Cancel { id } => INTERACTIONS.act(terminal, &id, "cancel", &()).await,
        }
    }
}

impl New {
    async fn ask(self, terminal: &Terminal) -> Result<()> {
        let mut fields = names::resolved(&terminal.client, &self).await?;
        if let Some(path) = &self.callback_secret_file {
            fields.insert("callback_secret".into(), input::file(path)?.trim().into());
        }
        let mut request = terminal.client.post(&[INTERACTIONS.collection]).json(&fields);
        if let Some(key) = &self.idempotency_key {
            request = request.once(key);
        }
        terminal.show(&request.send().await?)
    }
}
