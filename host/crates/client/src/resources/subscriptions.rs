//! `wakeline subscription`: shows and ends the webhook subscriptions of MCP clients.

use anyhow::Result;
use clap::Subcommand;
use wakeline_api::{self as api, Subscription};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;

const SUBSCRIPTIONS: Resource<Subscription> = Resource {
    noun: "subscription",
    columns: columns![
        Subscription::ID,
        Subscription::NAME,
        Subscription::SUSPENDED,
        Subscription::LAST_ERROR,
        Subscription::EXPIRES_AT,
        Subscription::URL
    ],
};

#[derive(Subcommand)]
pub enum Verb {
    /// List subscriptions
    List(PageFlags),
    /// Show a subscription, with how its deliveries are going
    Get { id: String },
    /// End a subscription
    Delete { id: String },
}

impl Verb {
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::List(paging) => SUBSCRIPTIONS.list(cx, api::list_subscriptions(), paging).await,
            Self::Get { id } => cx.show(api::get_subscription(&id)).await,
            Self::Delete { id } => SUBSCRIPTIONS.delete(cx, api::delete_subscription(&id)).await,
        }
    }
}
