use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};
use wakeline_base::ids::AgentId;

use super::pages::Paging;
use super::runtime::Runtime;
use super::{Naming, Resource, names};
use crate::terminal::Terminal;

pub(crate) const AGENTS: Resource = Resource {
    noun: "agent",
    collection: "agents",
    columns: &["id", "handle", "state", "owner_id", "created_at"],
    naming: Naming::by::<AgentId>("handle"),
};

#[derive(Subcommand)]
pub enum Verb {
    /// Create an agent, which is yours unless an owner is given
    Create(New),
    /// List agents
    List(Paging),
    /// Show an agent
    Get { agent: String },
    /// Change an agent
    Update {
        agent: String,
        /// Take away --max-concurrent
        #[arg(long, conflicts_with = "max_concurrent")]
        no_max_concurrent: bool,
        #[command(flatten)]
        patch: Patch,
    },
    /// Let an agent get runs
    Deploy { agent: String },
    /// Give an agent no new runs for now, and hold its queued ones
    Pause { agent: String },
    /// Take an agent out of service, and hold its queued runs
    Undeploy { agent: String },
    /// Drop the threads of an agent's sessions; the ledger, memory and files stay
    Reset { agent: String },
    /// Ask your own agent for a run, in a new session
    Trigger {
        agent: String,
        /// What it is to do
        #[arg(allow_hyphen_values = true)]
        prompt: Option<String>,
    },
    /// Delete an agent with its keys, grants, routines, bindings and memberships, and cancel its runs
    Delete { agent: String },
}

#[derive(Args, Serialize)]
pub struct New {
    handle: String,
    #[command(flatten)]
    #[serde(flatten)]
    traits: Traits,
}

#[derive(Args, Serialize)]
pub struct Patch {
    /// A new handle
    #[arg(long)]
    handle: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    traits: Traits,
}

#[derive(Args, Serialize)]
struct Traits {
    /// The person who owns it
    #[arg(long, visible_alias = "owner", value_name = "ACCOUNT")]
    owner_id: Option<String>,
    /// What it is told before every run
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system_prompt: Option<String>,
    /// Only a deployed agent gets runs
    #[arg(long, value_parser = ["deployed", "paused", "undeployed"])]
    state: Option<String>,
    /// How long workers may hold one run, not counting the time that it is parked [default: 15m]
    #[arg(long, value_name = "DURATION")]
    active_time_limit: Option<String>,
    /// Whose direct messages start a run, besides its owner's, with commas between; '' for nobody's
    #[arg(long, value_name = "PRINCIPALS", value_parser = |typed: &str| each(typed, |it| Ok(it.into())))]
    allowed_senders: Option<Value>,
    /// The most runs in any span of a length, such as 10/1m,500/1d; '' for no limit
    #[arg(long, visible_alias = "run-limit", value_name = "RUNS/WINDOW", value_parser = |typed: &str| each(typed, run_limit))]
    run_limits: Option<Value>,
    /// The most runs that may be unfinished at once
    #[arg(long, value_name = "COUNT")]
    max_concurrent: Option<u32>,
    /// Millionths for each token, such as 3,15. Only an administrator may set them
    #[arg(long, value_name = "INPUT,OUTPUT", value_parser = prices)]
    prices: Option<Value>,
    #[command(flatten)]
    runtime: Runtime,
}

fn each(typed: &str, read: fn(&str) -> Result<Value>) -> Result<Value> {
    typed.split(',').map(str::trim).filter(|item| !item.is_empty()).map(read).collect()
}

fn run_limit(typed: &str) -> Result<Value> {
    let limit = typed
        .split_once('/')
        .and_then(|(runs, window)| Some((runs.trim().parse::<u32>().ok()?, window.trim())));
    let (max_runs, window) = limit.context("write each as RUNS/WINDOW, such as 10/1h")?;
    // As in `10/hour`.
    let one = if window.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1" };
    Ok(json!({ "max_runs": max_runs, "window": format!("{one}{window}") }))
}

fn prices(typed: &str) -> Result<Value> {
    let price = |typed: &str| typed.trim().parse::<f64>().ok().filter(|price| price.is_finite());
    let prices = typed.split_once(',').and_then(|(input, output)| price(input).zip(price(output)));
    let (input, output) = prices.context("write them as INPUT,OUTPUT, such as 0.25,1.25")?;
    Ok(json!({ "input": input, "output": output }))
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => AGENTS.create(terminal, &new).await,
            Self::List(paging) => AGENTS.list(terminal, &(), paging).await,
            Self::Get { agent } => AGENTS.get(terminal, &agent).await,
            Self::Update { agent, patch, no_max_concurrent } => {
                let mut patch = names::resolved(&terminal.client, &patch).await?;
                patch.extend(no_max_concurrent.then(|| ("max_concurrent".into(), Value::Null)));
                AGENTS.patch(terminal, &agent, &patch).await
            }
            Self::Deploy { agent } => AGENTS.act(terminal, &agent, "deploy", &()).await,
            Self::Pause { agent } => AGENTS.act(terminal, &agent, "pause", &()).await,
            Self::Undeploy { agent } => AGENTS.act(terminal, &agent, "undeploy", &()).await,
            Self::Reset { agent } => AGENTS.act(terminal, &agent, "reset", &()).await,
            Self::Trigger { agent, prompt } => {
                AGENTS.act(terminal, &agent, "trigger", &json!({ "prompt": prompt })).await
            }
            Self::Delete { agent } => AGENTS.delete(terminal, &agent).await,
        }
    }
}
