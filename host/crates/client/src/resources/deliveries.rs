//! `wakeline delivery`: shows and replays the requests that providers sent.

use anyhow::Result;
use clap::Subcommand;
use serde_json::Value;
use wakeline_api::{self as api, Delivery, Replay};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;
use crate::output::{layout, print_json, print_line};

const DELIVERIES: Resource<Delivery> = Resource {
    noun: "delivery",
    columns: columns![
        Delivery::ID,
        Delivery::RECEIVED_AT,
        Delivery::OUTCOME,
        Delivery::STATUS,
        Delivery::EVENT_IDS,
        Delivery::REASON
    ],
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
        paging: PageFlags,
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
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::List { integration, outcome, paging } => {
                DELIVERIES.list(cx, api::list_deliveries(&integration).outcome(outcome), paging).await
            }
            Self::Get { id } => cx.show(api::get_delivery(&id)).await,
            Self::Replay { id, dry_run } => replay(cx, &id, dry_run).await,
        }
    }
}

async fn replay(cx: &CommandContext, id: &str, dry_run: bool) -> Result<()> {
    let replay = cx.send(api::replay_delivery(id).dry_run(dry_run)).await?;
    if cx.json {
        return print_json(&replay);
    }
    let mut summary = replay.to_value();
    let events = summary.as_object_mut().and_then(|fields| fields.shift_remove(Replay::EVENTS.name));
    print_line(layout::fields(&summary))?;
    for event in events.iter().filter_map(Value::as_array).flatten() {
        print_line(format_args!("\n{}", layout::fields(event)))?;
    }
    Ok(())
}
