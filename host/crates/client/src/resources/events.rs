//! `wakeline event` and `wakeline cursor`: read and follow the event log.

use std::ops::ControlFlow;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use reqwest::Response;
use wakeline_api::{self as api, Envelope, Head, Meta, StreamEvents};

use super::names;
use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;
use crate::http::{Backoff, Json, RequestError};
use crate::output::{layout, note, print_json, print_line, print_while_read};

const EVENTS: Resource<Envelope> = Resource {
    noun: "event",
    columns: columns![
        Envelope::META.dot(Meta::ID),
        Envelope::META.dot(Meta::RECEIVED_AT),
        Envelope::META.dot(Meta::EVENT_TYPE),
        Envelope::META.dot(Meta::SOURCE_ID)
    ],
};

#[derive(Subcommand)]
pub enum Verb {
    /// List events
    List {
        #[command(flatten)]
        filter: ListFilter,
        #[command(flatten)]
        paging: PageFlags,
    },
    /// Print an event's envelope
    Get { id: String },
    /// Print events as they come, a line each, with no gap when the server restarts
    Tail {
        #[command(flatten)]
        filter: ListFilter,
        /// Start after this cursor [default: the log's head]
        #[arg(long, visible_alias = "after")]
        cursor: Option<String>,
    },
}

#[derive(Args)]
pub struct ListFilter {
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
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::List { filter, paging } => {
                let list = api::list_events()
                    .event_type(filter.event_type)
                    .integration_id(filter.integration_id)
                    .source_id(filter.source_id)
                    .session_id(filter.session_id);
                EVENTS.list(cx, list, paging).await
            }
            Self::Get { id } => print_json(&cx.send(api::get_event(&id)).await?),
            Self::Tail { filter, cursor } => tail(cx, filter, cursor).await,
        }
    }
}

pub(super) async fn print_head(cx: &CommandContext) -> Result<()> {
    let head = cx.send(api::get_cursor()).await?;
    if cx.json { print_json(&head) } else { print_line(head.text(Head::CURSOR)?) }
}

async fn tail(cx: &CommandContext, filter: ListFilter, cursor: Option<String>) -> Result<()> {
    let client = &cx.client;
    client.wait_for_server().await?;
    let stream = api::stream_events()
        .event_type(filter.event_type)
        .integration_id(filter.integration_id)
        .source_id(filter.source_id)
        .session_id(filter.session_id);
    let stream = names::resolve(client, stream.into()).await?;
    // The start is fixed here, so that a restart before the first event leaves no gap either.
    let mut cursor = match cursor {
        Some(cursor) => cursor,
        None => cx.send(api::get_cursor()).await?.text(Head::CURSOR)?,
    };
    note(format_args!("Following events after {cursor}"));

    loop {
        let from = [(StreamEvents::CURSOR.name, &cursor)];
        let open = async || client.request::<Envelope>(&stream).query(&from).open().await;
        let response = Backoff::endless().retry(open).await?;
        if print_stream(cx, response, &mut cursor).await?.is_break() {
            return Ok(());
        }
        Backoff::endless().pause().await;
    }
}

/// Prints one connection's events and moves the cursor past each. Breaks when nobody is reading.
async fn print_stream(cx: &CommandContext, stream: Response, cursor: &mut String) -> Result<ControlFlow<()>> {
    let (mut messages, columns) = (stream.bytes_stream().eventsource(), (EVENTS.columns)());
    while let Some(Ok(message)) = messages.next().await {
        if message.event == "error" {
            return Err(anyhow!(RequestError::message_in(message.data.as_bytes()).unwrap_or(message.data)));
        }
        if !message.data.is_empty() {
            let envelope: Json<Envelope> = serde_json::from_str(&message.data)?;
            let line = if cx.json {
                envelope.to_string()
            } else {
                layout::cells(&columns, &envelope.to_value()).join("  ")
            };
            if print_while_read(line)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        *cursor = message.id;
    }
    Ok(ControlFlow::Continue(()))
}
