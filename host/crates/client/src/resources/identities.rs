use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::accounts::ACCOUNTS;
use super::pages::Paging;
use crate::output;
use crate::terminal::Terminal;

const IDENTITIES: Resource = Resource {
    noun: "identity",
    collection: "identities",
    columns: &["id", "integration_id", "author_id", "created_at"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Get a one-time code, which links you when you send it to the assistant in a chat app
    Code {
        integration: String,
        /// Whose code it is [default: you]
        #[arg(long)]
        account: Option<String>,
    },
    /// Say who a person is in a chat app, as an administrator
    #[command(visible_alias = "link")]
    Create {
        account: String,
        integration: String,
        /// Their id there
        #[arg(allow_negative_numbers = true)]
        author_id: String,
    },
    /// List a person's identities
    List {
        account: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show an identity
    Get { id: String },
    /// Unlink an identity
    #[command(visible_alias = "unlink")]
    Delete { id: String },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Code { integration, account } => {
                let account = match account {
                    Some(account) => account,
                    None => terminal.client.me().await?.id,
                };
                ACCOUNTS
                    .act(terminal, &account, "link-codes", &json!({ "integration_id": integration }))
                    .await?;
                output::note("Send the code to the assistant in a direct message. It works once.");
                Ok(())
            }
            Self::Create { account, integration, author_id } => {
                let new = json!({ "integration_id": integration, "author_id": author_id });
                ACCOUNTS.act(terminal, &account, IDENTITIES.collection, &new).await
            }
            Self::List { account, paging } => {
                IDENTITIES.list_under(terminal, (&ACCOUNTS, &account), &(), paging).await
            }
            Self::Get { id } => IDENTITIES.get(terminal, &id).await,
            Self::Delete { id } => IDENTITIES.delete(terminal, &id).await,
        }
    }
}
