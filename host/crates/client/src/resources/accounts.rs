use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use wakeline_base::ids::AccountId;

use super::pages::Paging;
use super::{Naming, Resource};
use crate::terminal::Terminal;

pub(crate) const ACCOUNTS: Resource = Resource {
    noun: "account",
    collection: "accounts",
    columns: &["id", "handle", "admin", "balance_micros", "created_at"],
    naming: Naming::by::<AccountId>("handle"),
};

const LEDGER: Resource = Resource {
    noun: "ledger entry",
    collection: "ledger",
    columns: &["id", "created_at", "kind", "amount_micros", "run_id"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Create an account
    Create(New),
    /// List accounts
    List(Paging),
    /// Show an account
    Get { account: String },
    /// Change an account
    Update {
        account: String,
        #[command(flatten)]
        patch: Patch,
    },
    /// Add to a person's prepaid balance, on which their agents' runs then draw
    Credit {
        account: String,
        /// In whole millionths
        amount_micros: u64,
    },
    /// List what went into a person's balance, and out
    Ledger {
        account: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Delete an account and its keys
    Delete { account: String },
}

#[derive(Args, Serialize)]
pub struct New {
    handle: String,
    /// Make it an administrator
    #[arg(long)]
    admin: bool,
}

#[derive(Args, Serialize)]
pub struct Patch {
    /// A new handle
    #[arg(long)]
    handle: Option<String>,
    /// Whether it is an administrator
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    admin: Option<bool>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => ACCOUNTS.create(terminal, &new).await,
            Self::List(paging) => ACCOUNTS.list(terminal, &(), paging).await,
            Self::Get { account } => ACCOUNTS.get(terminal, &account).await,
            Self::Update { account, patch } => ACCOUNTS.update(terminal, &account, &patch).await,
            Self::Credit { account, amount_micros } => {
                ACCOUNTS.act(terminal, &account, "credits", &json!({ "amount_micros": amount_micros })).await
            }
            Self::Ledger { account, paging } => {
                LEDGER.list_under(terminal, (&ACCOUNTS, &account), &(), paging).await
            }
            Self::Delete { account } => ACCOUNTS.delete(terminal, &account).await,
        }
    }
}
