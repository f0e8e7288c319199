use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::pages::Paging;
use super::{Resource, names};
use crate::terminal::Terminal;

const BINDINGS: Resource = Resource {
    noun: "binding",
    collection: "bindings",
    columns: &["id", "agent_id", "integration_id", "conversations", "turned_away"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Give an agent a chat integration; by default its direct messages and mentions, in every chat
    Create(New),
    /// List bindings
    List {
        /// Only this agent's
        #[arg(long, visible_alias = "agent", value_name = "AGENT")]
        agent_id: Option<String>,
        /// Only those on this integration
        #[arg(long, visible_alias = "integration", value_name = "INTEGRATION")]
        integration_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a binding
    Get { id: String },
    /// Change a binding
    Update {
        id: String,
        #[command(flatten)]
        terms: Terms,
        /// Take every chat that no other binding names
        #[arg(long, conflicts_with = "conversations")]
        any_conversation: bool,
        /// Close every table to its runs in front of outsiders
        #[arg(long, conflicts_with = "tables")]
        no_tables: bool,
        /// Listen to any sender, and to outsiders only with --outsiders
        #[arg(long, conflicts_with = "senders")]
        any_sender: bool,
    },
    /// Take an agent out of its chats
    Delete { id: String },
}

#[derive(Args, Serialize)]
pub struct New {
    #[arg(value_name = "INTEGRATION")]
    integration_id: String,
    #[arg(value_name = "AGENT")]
    agent_id: String,
    #[command(flatten)]
    #[serde(flatten)]
    terms: Terms,
}

#[derive(Args, Serialize)]
pub struct Terms {
    /// Only these chats, by id, with commas between
    #[arg(
        long,
        visible_alias = "conversation",
        value_name = "IDS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    conversations: Option<Vec<String>>,
    /// Only these authors, by their id in the chat app or their account's, with commas between
    #[arg(
        long,
        visible_alias = "sender",
        value_name = "IDS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    senders: Option<Vec<String>>,
    /// Take direct messages [default: true]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    direct_messages: Option<bool>,
    /// Take mentions, and what follows in their threads [default: true]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    mentions: Option<bool>,
    /// Take every message in a shared chat [default: false]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    all_messages: Option<bool>,
    /// Hear guests, other organisations and, on Telegram, people who are not linked [default: false]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    outsiders: Option<bool>,
    /// The tables that its runs may read in front of outsiders, with commas between
    #[arg(long, visible_alias = "table", value_name = "TABLES", value_delimiter = ',')]
    tables: Option<Vec<String>>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => BINDINGS.create(terminal, &new).await,
            Self::List { agent_id, integration_id, paging } => {
                let filter = json!({ "agent_id": agent_id, "integration_id": integration_id });
                BINDINGS.list(terminal, &filter, paging).await
            }
            Self::Get { id } => BINDINGS.get(terminal, &id).await,
            Self::Update { id, terms, any_conversation, no_tables, any_sender } => {
                let mut patch = names::resolved(&terminal.client, &terms).await?;
                patch.extend(any_conversation.then(|| ("conversations".into(), Value::Null)));
                patch.extend(any_sender.then(|| ("senders".into(), Value::Null)));
                patch.extend(no_tables.then(|| ("tables".into(), Value::Null)));
                BINDINGS.patch(terminal, &id, &patch).await
            }
            Self::Delete { id } => BINDINGS.delete(terminal, &id).await,
        }
    }
}
