use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use crate::terminal::Terminal;

const CATALOG: Resource = Resource {
    noun: "event name",
    collection: "catalog",
    columns: &["name", "can_wait", "can_start_routine", "description"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// List event names
    List {
        /// Only this provider's
        #[arg(long)]
        provider: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        let Self::List { provider, paging } = self;
        CATALOG.list(terminal, &json!({ "provider": provider }), paging.whole_by_default()).await
    }
}
