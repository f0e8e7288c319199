//! `wakeline mob`: manages the spaces that people and agents share.

use anyhow::Result;
use clap::Subcommand;
use wakeline_api::{self as api, Mob};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;

const MOBS: Resource<Mob> =
    Resource { noun: "mob", columns: columns![Mob::ID, Mob::NAME, Mob::CREATOR_ID, Mob::CREATED_AT] };

#[derive(Subcommand)]
pub enum Verb {
    /// Create a mob, with you as its first member
    Create { name: String },
    /// List mobs
    List(PageFlags),
    /// Show a mob
    Get { mob: String },
    /// Rename a mob
    Update {
        mob: String,
        /// The new name
        #[arg(long)]
        name: String,
    },
    /// Delete a mob with its members, channels, posts and webhooks
    Delete { mob: String },
}

impl Verb {
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::Create { name } => cx.show(api::create_mob().name(name)).await,
            Self::List(paging) => MOBS.list(cx, api::list_mobs(), paging).await,
            Self::Get { mob } => cx.show(api::get_mob(&mob)).await,
            Self::Update { mob, name } => cx.update(api::rename_mob(&mob).name(name)).await,
            Self::Delete { mob } => MOBS.delete(cx, api::delete_mob(&mob)).await,
        }
    }
}
