use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::pages::Paging;
use super::posts::POSTS;
use crate::console::Console;
use crate::input;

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
    pub async fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Create { post, body } => {
                POSTS.act(console, &post, COMMENTS.collection, &json!({ "body": body })).await
            }
            Self::List { post, paging } => COMMENTS.list_under(console, (&POSTS, &post), &(), paging).await,
            Self::Get { id } => COMMENTS.get(console, &id).await,
            Self::Update { id, body } => COMMENTS.update(console, &id, &json!({ "body": body })).await,
            Self::Delete { id } => COMMENTS.delete(console, &id).await,
        }
    }
}
