use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::integrations::INTEGRATIONS;
use super::pages::Paging;
use crate::output::{layout, say, say_json};
use crate::terminal::Terminal;

const DELIVERIES: Resource = Resource {
    noun: "delivery",
    collection: "deliveries",
    columns: &["id", "received_at", "outcome", "status", "event_ids", "reason"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List the recent requests to an integration
    List {
        integration: String,
        /// Only those that ended so
        #[arg(long, value_parser = ["accepted", "duplicate", "handshake", "ignored", "rejected", "adapter_failed"])]
        outcome: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a delivery
    Get { id: String },
    /// Run a kept request through today's adapter, and add the events that the log lacks
    Replay {
        id: String,
        /// Only show what would differ
        #[arg(long)]
        dry_run: bool,
    },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { integration, outcome, paging } => {
                let filter = json!({ "outcome": outcome });
                DELIVERIES.list_under(terminal, (&INTEGRATIONS, &integration), &filter, paging).await
            }
            Self::Get { id } => DELIVERIES.get(terminal, &id).await,
            Self::Replay { id, dry_run } => replay(terminal, &id, dry_run).await,
        }
    }
}

async fn replay(terminal: &Terminal, id: &str, dry_run: bool) -> Result<()> {
    let request = terminal.client.post(&["deliveries", id, "replay"]).json(&json!({ "dry_run": dry_run }));
    let report = request.send().await?;
    if terminal.json {
        return say_json(&report);
    }
    let mut report = report.to_value();
    let events = report.as_object_mut().and_then(|fields| fields.shift_remove("events")).unwrap_or_default();
    say(layout::fields(&report))?;
    events
        .as_array()
        .into_iter()
        .flatten()
        .try_for_each(|event| say(format_args!("\n{}", layout::fields(event))))
}
