//! `wakeline catalog`: lists the event names that the server knows.

use anyhow::Result;
use clap::Subcommand;
use wakeline_api::{self as api, CatalogEntry};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;

const CATALOG: Resource<CatalogEntry> = Resource {
    noun: "event name",
    columns: columns![
        CatalogEntry::NAME,
        CatalogEntry::CAN_WAIT,
        CatalogEntry::CAN_START_ROUTINE,
        CatalogEntry::DESCRIPTION
    ],
};

#[derive(Subcommand)]
pub enum Verb {
    /// List event names
    List {
        /// Only this provider's
        #[arg(long)]
        provider: Option<String>,
        #[command(flatten)]
        paging: PageFlags,
    },
}

impl Verb {
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        let Self::List { provider, paging } = self;
        CATALOG.list(cx, api::list_catalog().provider(provider), paging.all_by_default()).await
    }
}
