//! `wakeline table`: manages the tables whose changes are events.

use anyhow::Result;
use clap::Subcommand;
use wakeline_api::{self as api, Table};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;

const TABLES: Resource<Table> = Resource {
    noun: "table",
    columns: columns![Table::ID, Table::NAME, Table::CREATOR_ID, Table::CREATED_AT],
};

#[derive(Subcommand)]
pub enum Verb {
    /// Create a table
    Create { name: String },
    /// List tables
    List(PageFlags),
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
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::Create { name } => cx.show(api::create_table().name(name)).await,
            Self::List(paging) => TABLES.list(cx, api::list_tables(), paging).await,
            Self::Get { table } => cx.show(api::get_table(&table)).await,
            Self::Update { table, name } => cx.update(api::rename_table(&table).name(name)).await,
            Self::Delete { table } => TABLES.delete(cx, api::delete_table(&table)).await,
        }
    }
}
