use anyhow::Result;
use clap::Subcommand;

use super::Resource;
use super::pages::Paging;
use crate::terminal::Terminal;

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
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::List(paging) => SUBSCRIPTIONS.list(terminal, &(), paging).await,
            Self::Get { id } => SUBSCRIPTIONS.get(terminal, &id).await,
            Self::Delete { id } => SUBSCRIPTIONS.delete(terminal, &id).await,
        }
    }
}
