//! `wakeline channel`: manages the channels of mobs.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use wakeline_api::{self as api, Channel, UpdateChannel};
use wakeline_base::text::fold;

use super::names;
use super::pages::{self, PageFlags};
use super::resource::{Resource, columns};
use crate::context::CommandContext;

const CHANNELS: Resource<Channel> = Resource {
    noun: "channel",
    columns: columns![Channel::ID, Channel::NAME, Channel::MOB_ID, Channel::READERS],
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
        paging: PageFlags,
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

#[derive(Args)]
pub struct New {
    name: String,
    /// People and agents, with commas between [default: every member]
    #[arg(long, value_name = "PRINCIPALS", value_delimiter = ',')]
    readers: Option<Vec<String>>,
}

#[derive(Args)]
pub struct Patch {
    /// A new name
    #[arg(long)]
    name: Option<String>,
    /// People and agents, with commas between
    #[arg(long, value_name = "PRINCIPALS", value_delimiter = ',')]
    readers: Option<Vec<String>>,
}

/// Returns the id of a channel that was given as an id, a name, or `MOB/NAME`.
pub(super) async fn id(cx: &CommandContext, typed: &str) -> Result<String> {
    let bare = |name: &str| name.trim().trim_start_matches('#').to_owned();
    let by_name = names::CHANNELS.id(&cx.client, &bare(typed)).await;
    let Some((mob, name)) = typed.split_once('/').filter(|_| by_name.is_err()) else { return by_name };
    let channels = pages::read(cx, api::list_mob_channels(mob), PageFlags::all()).await?.items;
    let named =
        channels.iter().find(|it| it.text(Channel::NAME).is_ok_and(|it| fold(&it) == fold(&bare(name))));
    named.with_context(|| format!("`{mob}` has no channel `{name}`"))?.text(Channel::ID)
}

impl Verb {
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::Create { mob, new } => {
                cx.show(api::create_channel(&mob).name(new.name).readers(new.readers)).await
            }
            Self::List { mob: Some(mob), paging } => {
                CHANNELS.list(cx, api::list_mob_channels(&mob), paging).await
            }
            Self::List { mob: None, paging } => CHANNELS.list(cx, api::list_channels(), paging).await,
            Self::Get { channel } => cx.show(api::get_channel(&id(cx, &channel).await?)).await,
            Self::Update { channel, patch, every_member } => {
                let patch =
                    api::update_channel(&id(cx, &channel).await?).name(patch.name).readers(patch.readers);
                cx.update(patch.set_null_if(every_member, UpdateChannel::READERS)).await
            }
            Self::Delete { channel } => {
                CHANNELS.delete(cx, api::delete_channel(&id(cx, &channel).await?)).await
            }
        }
    }
}
