use std::ops::ControlFlow;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use reqwest::Response;
use serde::Serialize;

use super::pages::Paging;
use super::{Resource, names};
use crate::api::{Answer, Backoff, Failure};
use crate::output::{layout, note, say, say_json, say_while_read};
use crate::terminal::Terminal;

const EVENTS: Resource = Resource {
    noun: "event",
    collection: "events",
    columns: &["meta.id", "meta.received_at", "meta.event_type", "meta.source_id"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List events
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        paging: Paging,
    },
    /// Print an event's envelope
    Get { id: String },
    /// Print events as they come, a line each, with no gap when the server restarts
    Tail {
        #[command(flatten)]
        filter: Filter,
        /// Start after this cursor [default: the log's head]
        #[arg(long, visible_alias = "after")]
        cursor: Option<String>,
    },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only this name, or with `.*` all that descend from it
    #[arg(long, visible_alias = "type", value_name = "NAME")]
    event_type: Option<String>,
    /// Only this integration's
    #[arg(long, visible_alias = "integration", value_name = "INTEGRATION")]
    integration_id: Option<String>,
    /// Only this source's, such as a repository's
    #[arg(long, visible_alias = "source", value_name = "SOURCE")]
    source_id: Option<String>,
    /// Read as this session's agent
    #[arg(long, visible_alias = "session", value_name = "SESSION")]
    session_id: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List { filter, paging } => EVENTS.list(terminal, &filter, paging).await,
            Self::Get { id } => say_json(&EVENTS.fetch(terminal, &id).await?),
            Self::Tail { filter, cursor } => tail(terminal, &filter, cursor).await,
        }
    }
}

pub(crate) async fn show_head(terminal: &Terminal) -> Result<()> {
    let head = terminal.client.get(&["cursor"]).send().await?;
    if terminal.json { say_json(&head) } else { say(head.text("cursor")?) }
}

async fn tail(terminal: &Terminal, filter: &Filter, cursor: Option<String>) -> Result<()> {
    let client = &terminal.client;
    client.make_contact().await?;
    let filter = names::resolved(client, filter).await?;
    // The start is fixed here, so that a restart before the first event leaves no gap either.
    let mut cursor = match cursor {
        Some(cursor) => cursor,
        None => client.get(&["cursor"]).send().await?.text("cursor")?,
    };
    note(format_args!("Following events after {cursor}"));

    loop {
        let open = async || {
            client.get(&["events", "stream"]).query(&filter).query(&[("cursor", &cursor)]).open().await
        };
        let stream = Backoff::endless().retry(open).await?;
        if relay(terminal, stream, &mut cursor).await?.is_break() {
            return Ok(());
        }
        Backoff::endless().pause().await;
    }
}

/// Prints one connection's events and moves the cursor past each. Breaks when nobody is reading.
async fn relay(terminal: &Terminal, stream: Response, cursor: &mut String) -> Result<ControlFlow<()>> {
    let mut messages = stream.bytes_stream().eventsource();
    while let Some(Ok(message)) = messages.next().await {
        if message.event == "error" {
            return Err(anyhow!(Failure::explanation(message.data.as_bytes()).unwrap_or(message.data)));
        }
        if !message.data.is_empty() {
            let envelope: Answer = serde_json::from_str(&message.data)?;
            let line = if terminal.json {
                envelope.to_string()
            } else {
                layout::cells(EVENTS.columns, &envelope.to_value()).join("  ")
            };
            if say_while_read(line)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        *cursor = message.id;
    }
    Ok(ControlFlow::Continue(()))
}
