use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use wakeline_base::ids::TableId;

use super::Resource;
use super::names::Naming;
use super::pages::Paging;
use crate::terminal::Terminal;

pub(crate) const TABLES: Resource = Resource {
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
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create { name } => TABLES.create(terminal, &json!({ "name": name })).await,
            Self::List(paging) => TABLES.list(terminal, &(), paging).await,
            Self::Get { table } => TABLES.get(terminal, &table).await,
            Self::Update { table, name } => TABLES.update(terminal, &table, &json!({ "name": name })).await,
            Self::Delete { table } => TABLES.delete(terminal, &table).await,
        }
    }
}
