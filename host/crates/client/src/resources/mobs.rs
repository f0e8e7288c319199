use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use wakeline_base::ids::MobId;

use super::pages::Paging;
use super::{Naming, Resource};
use crate::terminal::Terminal;

pub(crate) const MOBS: Resource = Resource {
    noun: "mob",
    collection: "mobs",
    columns: &["id", "name", "creator_id", "created_at"],
    naming: Naming::by::<MobId>("name"),
};

#[derive(Subcommand)]
pub enum Verb {
    /// Create a mob, with you as its first member
    Create { name: String },
    /// List mobs
    List(Paging),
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
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create { name } => MOBS.create(terminal, &json!({ "name": name })).await,
            Self::List(paging) => MOBS.list(terminal, &(), paging).await,
            Self::Get { mob } => MOBS.get(terminal, &mob).await,
            Self::Update { mob, name } => MOBS.update(terminal, &mob, &json!({ "name": name })).await,
            Self::Delete { mob } => MOBS.delete(terminal, &mob).await,
        }
    }
}
