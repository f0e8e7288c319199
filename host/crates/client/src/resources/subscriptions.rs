use anyhow::Result;
use clap::Subcommand;

use super::Resource;
use super::pages::Paging;
use crate::console::Console;

const SUBSCRIPTIONS: Resource = Resource {
    noun: "subscription",
    collection: "subscriptions",
    columns: &["id", "name", "suspended", "last_error", "expires_at", "url"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List subscriptions
    List(Paging),
    /// Show a subscription, with how its deliveries are going
    Get { id: String },
    /// End a subscription
    Delete { id: String },
}

impl Verb {
    pub async fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::List(paging) => SUBSCRIPTIONS.list(console, &(), paging).await,
            Self::Get { id } => SUBSCRIPTIONS.get(console, &id).await,
            Self::Delete { id } => SUBSCRIPTIONS.delete(console, &id).await,
        }
    }
}
