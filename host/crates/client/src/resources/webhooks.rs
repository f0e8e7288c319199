use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::Resource;
use super::channels::{
    CHANNELS, {self},
};
use super::mobs::MOBS;
use super::pages::Paging;
use crate::input::{
    Pair, Secrets, {self},
};
use crate::output::note;
use crate::terminal::Terminal;

const WEBHOOKS: Resource = Resource {
    noun: "webhook",
    collection: "webhooks",
    columns: &["id", "name", "channel_id", "provider", "enabled"],
    naming: None,
};

const KEEP_IT: &str = "Keep the address now: it is a secret, and the server does not store it.";

#[derive(Subcommand)]
pub enum Verb {
    /// Create an address whose requests are posted in a channel, and show it this once
    Create(New),
    /// List a mob's webhooks
    List {
        mob: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a webhook
    Get { id: String },
    /// Rename a webhook
    Update {
        id: String,
        /// The new name
        #[arg(long)]
        name: String,
    },
    /// Give a webhook a new address, and stop the old one
    Rotate { id: String },
    /// Refuse a webhook's requests for now
    Disable { id: String },
    /// Take a webhook's requests again
    Enable { id: String },
    /// Delete a webhook; its posts stay
    Delete { id: String },
}

#[derive(Args, Serialize)]
pub struct New {
    /// An id, a name, or MOB/NAME
    #[arg(value_name = "CHANNEL")]
    channel_id: String,
    name: String,
    /// An adapter that makes posts [default: mob]
    #[arg(long)]
    provider: Option<String>,
    #[command(flatten)]
    secrets: Secrets,
    /// A setting of that adapter's
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::pair)]
    #[serde(serialize_with = "input::as_object")]
    config: Vec<Pair>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => {
                let channel =
                    CHANNELS.fetch(terminal, &channels::id(terminal, &new.channel_id).await?).await?;
                let new = New { channel_id: channel.text("id")?, ..new };
                MOBS.act(terminal, &channel.text("mob_id")?, WEBHOOKS.collection, &new)
                    .await
                    .map(|()| note(KEEP_IT))
            }
            Self::List { mob, paging } => WEBHOOKS.list_under(terminal, (&MOBS, &mob), &(), paging).await,
            Self::Get { id } => WEBHOOKS.get(terminal, &id).await,
            Self::Update { id, name } => WEBHOOKS.update(terminal, &id, &json!({ "name": name })).await,
            Self::Rotate { id } => WEBHOOKS.act(terminal, &id, "rotate", &()).await.map(|()| note(KEEP_IT)),
            Self::Disable { id } => WEBHOOKS.act(terminal, &id, "disable", &()).await,
            Self::Enable { id } => WEBHOOKS.act(terminal, &id, "enable", &()).await,
            Self::Delete { id } => WEBHOOKS.delete(terminal, &id).await,
        }
    }
}
