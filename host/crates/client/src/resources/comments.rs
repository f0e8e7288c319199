use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use super::posts::POSTS;
use crate::input;
use crate::terminal::Terminal;

const COMMENTS: Resource = Resource {
    noun: "comment",
    collection: "comments",
    columns: &["id", "created_at", "author_handle", "body"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Comment on a post
    Create {
        post: String,
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true, value_parser = input::words)]
        body: String,
    },
    /// List a post's comments
    List {
        post: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a comment
    Get { id: String },
    /// Edit your own comment, which starts no run
    Update {
        id: String,
        /// The text, or - for standard input
        #[arg(long, allow_hyphen_values = true, value_parser = input::words)]
        body: String,
    },
    /// Delete a comment
    Delete { id: String },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create { post, body } => {
                POSTS.act(terminal, &post, COMMENTS.collection, &json!({ "body": body })).await
            }
            Self::List { post, paging } => COMMENTS.list_under(terminal, (&POSTS, &post), &(), paging).await,
            Self::Get { id } => COMMENTS.get(terminal, &id).await,
            Self::Update { id, body } => COMMENTS.update(terminal, &id, &json!({ "body": body })).await,
            Self::Delete { id } => COMMENTS.delete(terminal, &id).await,
        }
    }
}
