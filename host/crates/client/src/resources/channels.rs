use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::Value;
use wakeline_base::ids::ChannelId;
use wakeline_base::text::fold;

use super::mobs::MOBS;
use super::pages::{
    Paging, {self},
};
use super::{Naming, Resource, names};
use crate::input::Object;
use crate::terminal::Terminal;

pub(crate) const CHANNELS: Resource = Resource {
    noun: "channel",
    collection: "channels",
    columns: &["id", "name", "mob_id", "readers"],
    naming: Naming::by::<ChannelId>("name"),
};

#[derive(Subcommand)]
#[command(after_help = "A CHANNEL is an id, a name, or MOB/NAME where several mobs have that name.")]
pub enum Verb {
    /// Create a channel
    Create {
        mob: String,
        #[command(flatten)]
        new: New,
    },
    /// List channels
    List {
        /// Only this mob's
        mob: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a channel; `post list` shows its posts
    Get { channel: String },
    /// Rename a channel, or change its readers
    Update {
        channel: String,
        #[command(flatten)]
        patch: Patch,
        /// Let every member read it
        #[arg(long, conflicts_with = "readers")]
        every_member: bool,
    },
    /// Delete a channel with its posts and webhooks
    Delete { channel: String },
}

#[derive(Args, Serialize)]
pub struct New {
    name: String,
    /// People and agents, with commas between [default: every member]
    #[arg(long, value_name = "PRINCIPALS", value_delimiter = ',')]
    readers: Option<Vec<String>>,
}

#[derive(Args, Serialize)]
pub struct Patch {
    /// A new name
    #[arg(long)]
    name: Option<String>,
    /// People and agents, with commas between
    #[arg(long, value_name = "PRINCIPALS", value_delimiter = ',')]
    readers: Option<Vec<String>>,
}

/// `typed` is an id, a name, or `MOB/NAME`.
pub(crate) async fn id(terminal: &Terminal, typed: &str) -> Result<String> {
    let bare = |name: &str| name.trim().trim_start_matches('#').to_owned();
    let by_name = CHANNELS.id(terminal, &bare(typed)).await;
    let Some((mob, name)) = typed.split_once('/').filter(|_| by_name.is_err()) else { return by_name };
    let route = [MOBS.collection, &MOBS.id(terminal, mob).await?, CHANNELS.collection];
    let channels = pages::read(&terminal.client, &route, &Object::new(), Paging::all()).await?.items;
    let named = channels.iter().find(|it| it.text("name").is_ok_and(|it| fold(&it) == fold(&bare(name))));
    named.with_context(|| format!("`{mob}` has no channel `{name}`"))?.text("id")
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create { mob, new } => MOBS.act(terminal, &mob, CHANNELS.collection, &new).await,
            Self::List { mob: Some(mob), paging } => {
                CHANNELS.list_under(terminal, (&MOBS, &mob), &(), paging).await
            }
            Self::List { mob: None, paging } => CHANNELS.list(terminal, &(), paging).await,
            Self::Get { channel } => CHANNELS.get(terminal, &id(terminal, &channel).await?).await,
            Self::Update { channel, patch, every_member } => {
                let mut patch = names::resolved(&terminal.client, &patch).await?;
                patch.extend(every_member.then(|| ("readers".into(), Value::Null)));
                CHANNELS.patch(terminal, &id(terminal, &channel).await?, &patch).await
            }
            Self::Delete { channel } => CHANNELS.delete(terminal, &id(terminal, &channel).await?).await,
        }
    }
}
