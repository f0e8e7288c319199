use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use wakeline_base::ids::TableId;

use super::Resource;
use super::names::Naming;
use super::pages::Paging;
use crate::console::Console;

pub const TABLES: Resource = Resource {
    noun: "table",
    collection: "tables",
    columns: &["id", "name", "creator_id", "created_at"],
    naming: Naming::by::<TableId>("name"),
};

#[derive(Subcommand)]
pub enum Verb {
    /// Create a table
    Create { name: String },
    /// List tables
    List(Paging),
    /// Show a table; `row list` shows its rows
    Get { table: String },
    /// Rename a table
    Update {
        table: String,
        /// The new name
        #[arg(long)]
        name: String,
    },
    /// Delete a table and its rows
    Delete { table: String },
}

impl Verb {
    pub async fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Create { name } => TABLES.create(console, &json!({ "name": name })).await,
            Self::List(paging) => TABLES.list(console, &(), paging).await,
            Self::Get { table } => TABLES.get(console, &table).await,
            Self::Update { table, name } => TABLES.update(console, &table, &json!({ "name": name })).await,
            Self::Delete { table } => TABLES.delete(console, &table).await,
        }
    }
}
