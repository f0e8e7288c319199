use anyhow::Result;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Serialize;
use wakeline_base::json::Document;

use super::Resource;
use super::pages::Paging;
use super::tables::TABLES;
use crate::api::Answer;
use crate::input;
use crate::output::note;
use crate::terminal::Terminal;

const ROWS: Resource = Resource {
    noun: "row",
    collection: "rows",
    columns: &["id", "version", "updated_at", "data"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Add a row
    #[command(visible_alias = "insert")]
    Create {
        table: String,
        #[command(flatten)]
        data: Data,
    },
    /// List a table's rows
    List {
        table: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a row
    Get { table: String, id: String },
    /// Change the fields that are given, and remove those given as null
    Update(Edit),
    /// Replace all of a row's data
    Replace(Edit),
    /// Delete a row
    Delete(Meant),
}

#[derive(Args)]
pub struct Data {
    /// A JSON object, or @PATH for a file, or - for standard input
    #[arg(value_name = "JSON")]
    object: String,
}

#[derive(Args)]
pub struct Meant {
    table: String,
    id: String,
    /// Fail unless the row is at this version
    #[arg(long, value_name = "VERSION")]
    if_version: Option<u64>,
}

#[derive(Args)]
pub struct Edit {
    #[command(flatten)]
    row: Meant,
    #[command(flatten)]
    data: Data,
}

#[derive(Serialize)]
struct Body {
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Document>,
    version: Option<u64>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        let row = match self {
            Self::List { table, paging } => {
                return ROWS.list_under(terminal, (&TABLES, &table), &(), paging).await;
            }
            Self::Create { table, data } => {
                let route = ["tables", &TABLES.id(terminal, &table).await?, "rows"];
                terminal
                    .client
                    .post(&route)
                    .json(&Body { data: Some(data.read()?), version: None })
                    .send()
                    .await?
            }
            Self::Get { table, id } => {
                terminal
                    .client
                    .get(&["tables", &TABLES.id(terminal, &table).await?, "rows", &id])
                    .send()
                    .await?
            }
            Self::Update(Edit { row, data }) => row.send(terminal, Method::PATCH, Some(data.read()?)).await?,
            Self::Replace(Edit { row, data }) => row.send(terminal, Method::PUT, Some(data.read()?)).await?,
            Self::Delete(row) => {
                return row
                    .send(terminal, Method::DELETE, None)
                    .await
                    .map(|_| note(format_args!("Deleted row {}", row.id)));
            }
        };
        terminal.show(&row)
    }
}

impl Data {
    fn read(&self) -> Result<Document> {
        input::document(&self.object)
    }
}

impl Meant {
    async fn send(&self, terminal: &Terminal, method: Method, data: Option<Document>) -> Result<Answer> {
        let route = ["tables", &TABLES.id(terminal, &self.table).await?, "rows", &self.id];
        terminal.client.request(method, &route).json(&Body { data, version: self.if_version }).send().await
    }
}
