//! The worker protocol, a call at a time, for a worker of one's own.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use wakeline_base::json::Document;

use super::runs::Which;
use crate::api::Answer;
use crate::input;
use crate::output::{note, say_json};
use crate::terminal::Terminal;
use crate::worker::handover;

#[derive(Subcommand)]
pub enum Verb {
    /// With an agent's key, take its next run and print the job; `worker` does this and all below
    Claim {
        /// How long the run is yours without a heartbeat [default: 1m]
        #[arg(long, value_name = "DURATION")]
        lease: Option<String>,
        /// How long to wait for a run, which must be under a minute
        #[arg(long, value_name = "DURATION")]
        block: Option<String>,
    },
    /// With the run's token, as are the rest, renew its lease
    Heartbeat {
        #[command(flatten)]
        run: Which,
        /// For how long [default: as long as last time]
        #[arg(long, value_name = "DURATION")]
        lease: Option<String>,
    },
    /// Add to a run's trace
    Note {
        #[command(flatten)]
        run: Which,
        /// A JSON object, or @PATH for a file, or - for standard input
        #[arg(long, value_name = "JSON")]
        entry: String,
    },
    /// Let go of a run until a wait that exists ends
    Park {
        #[command(flatten)]
        run: Which,
        #[arg(long, visible_alias = "wait", value_name = "WAIT")]
        wait_id: String,
        /// For whoever resumes it: any JSON, or @PATH for a file, or - for standard input
        #[arg(long, value_name = "JSON")]
        checkpoint: Option<String>,
        #[command(flatten)]
        usage: Usage,
    },
    /// End a run as succeeded
    Complete {
        #[command(flatten)]
        run: Which,
        /// The result, as text
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        output: Option<String>,
        /// The result, as any JSON, or @PATH for a file, or - for standard input
        #[arg(long, value_name = "JSON", conflicts_with = "output")]
        output_json: Option<String>,
        #[command(flatten)]
        usage: Usage,
    },
    /// End a run as failed
    Fail {
        #[command(flatten)]
        run: Which,
        /// What went wrong
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        message: String,
        #[command(flatten)]
        usage: Usage,
    },
    /// Put a run back in the queue, at no cost of an attempt
    Release(Which),
}

#[derive(Args, Serialize)]
pub struct Usage {
    /// The tokens that a model read since the claim
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    input_tokens: u64,
    /// The tokens that it wrote
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    output_tokens: u64,
}

/// A `Value` would round the numbers in a checkpoint or an output.
#[derive(Serialize)]
#[serde(untagged)]
enum LastReport {
    Park { wait_id: String, checkpoint: Option<Document>, usage: Usage },
    Complete { output: Option<Document>, usage: Usage },
    Fail { message: String, usage: Usage },
    Release {},
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        let document = |typed: Option<String>| typed.as_deref().map(input::document).transpose();
        let (run, verb, report) = match self {
            Self::Claim { lease, block } => return claim(terminal, lease, block).await,
            Self::Heartbeat { run, lease } => {
                return terminal.show(&post(terminal, run, "heartbeat", &json!({ "lease": lease })).await?);
            }
            Self::Note { run, entry } => {
                return terminal.show(&post(terminal, run, "trace", &input::document(&entry)?).await?);
            }
            Self::Park { run, wait_id, checkpoint, usage } => {
                (run, "park", LastReport::Park { wait_id, checkpoint: document(checkpoint)?, usage })
            }
            Self::Complete { run, output, output_json, usage } => {
                let output = document(output_json)?.or(output.map(|text| Document::of(&text)));
                (run, "complete", LastReport::Complete { output, usage })
            }
            Self::Fail { run, message, usage } => (run, "fail", LastReport::Fail { message, usage }),
            Self::Release(run) => (run, "release", LastReport::Release {}),
        };
        handover::let_worker_catch_up().await;
        terminal.show(&post(terminal, run, verb, &report).await?)
    }
}

async fn claim(terminal: &Terminal, lease: Option<String>, block: Option<String>) -> Result<()> {
    let claim = json!({ "lease": lease, "block": block });
    let job = terminal.client.post(&["runs", "claim"]).json(&claim).send().await?;
    if job.is_null() {
        note("No run wants a worker");
    }
    if job.is_null() && !terminal.json { Ok(()) } else { say_json(&job) }
}

async fn post(
    Terminal { client, .. }: &Terminal,
    run: Which,
    verb: &str,
    body: &impl Serialize,
) -> Result<Answer> {
    client.post(&["runs", &run.id(client).await?, verb]).json(body).send().await
}
