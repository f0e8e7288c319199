use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::pages::{
    Paging, {self},
};
use super::{Resource, reports};
use crate::api::{Answer, Client};
use crate::input::Object;
use crate::output::{layout, note, say, say_json};
use crate::terminal::Terminal;

const RUNS: Resource = Resource {
    noun: "run",
    collection: "runs",
    columns: &["id", "state", "reason", "source", "agent_id", "created_at"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List runs
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a run, with its history
    Get(Which),
    /// Show what happened within a run
    Trace {
        #[command(flatten)]
        run: Which,
        #[command(flatten)]
        paging: Paging,
    },
    /// Cancel a run, and its waits
    Cancel { id: String },
    /// Queue a failed or skipped run again, from its start
    Retry { id: String },
    #[command(flatten)]
    Report(reports::Verb),
}

#[derive(Args)]
pub struct Which {
    /// [default: the run whose token is in use]
    id: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only this agent's
    #[arg(long, visible_alias = "agent", value_name = "AGENT")]
    agent_id: Option<String>,
    /// Only this routine's
    #[arg(long, visible_alias = "routine", value_name = "ROUTINE")]
    routine_id: Option<String>,
    /// Only this session's
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
    /// Only those in this state, such as `queued`, `running` or `failed`
    #[arg(long, alias = "status")]
    state: Option<String>,
    /// Only those that this event started
    #[arg(long, visible_alias = "event", value_name = "EVENT")]
    event_id: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { filter, paging } => RUNS.list(terminal, &filter, paging).await,
            Self::Get(run) => RUNS.get(terminal, &run.id(&terminal.client).await?).await,
            Self::Trace { run, paging } => {
                show_trace(terminal, &run.id(&terminal.client).await?, paging).await
            }
            Self::Cancel { id } => RUNS.act(terminal, &id, "cancel", &()).await,
            Self::Retry { id } => RUNS.act(terminal, &id, "retry", &()).await,
            Self::Report(verb) => verb.run(terminal).await,
        }
    }
}

impl Which {
    pub(crate) async fn id(self, client: &Client) -> Result<String> {
        match self.id {
            Some(id) => Ok(id),
            None => client.me().await?.run_id.context("outside a run, give the run's id"),
        }
    }
}

async fn show_trace(terminal: &Terminal, id: &str, paging: Paging) -> Result<()> {
    let route = ["runs", id, "trace"];
    let page = pages::read(&terminal.client, &route, &Object::new(), paging.whole_by_default()).await?;
    if terminal.json {
        return say_json(&Answer::of(&page));
    }
    let rows: Vec<_> = page.items.iter().flat_map(|entry| trace_rows(&entry.to_value())).collect();
    if rows.is_empty() {
        note("The trace is empty");
    } else {
        say(layout::table(&["at", "by", "entry"], &rows))?;
    }
    page.mention_more();
    Ok(())
}

/// A command's standard error reads best as the lines that it wrote.
fn trace_rows(entry: &Value) -> Vec<Value> {
    let row = |said: Value| json!({ "at": entry["at"], "by": entry["by"], "entry": said });
    match entry["data"]["text"].as_str().filter(|_| entry["data"]["kind"] == "stderr") {
        Some(text) => text.lines().map(|line| row(line.replace('\t', "    ").into())).collect(),
        None => vec![row(entry["data"].clone())],
    }
}
