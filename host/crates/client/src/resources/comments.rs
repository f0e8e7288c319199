//! `wakeline comment`: writes and reads the comments on a post.

use anyhow::Result;
use clap::Subcommand;
use wakeline_api::{self as api, Comment};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;
use crate::input;

const COMMENTS: Resource<Comment> = Resource {
    noun: "comment",
    columns: columns![Comment::ID, Comment::CREATED_AT, Comment::AUTHOR_HANDLE, Comment::BODY],
};

#[derive(Subcommand)]
pub enum Verb {
    /// Comment on a post
    Create {
        post: String,
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true, value_parser = input::message)]
        body: String,
    },
    /// List a post's comments
    List {
        post: String,
        #[command(flatten)]
        paging: PageFlags,
    },
    /// Show a comment
    Get { id: String },
    /// Edit your own comment, which starts no run
    Update {
        id: String,
        /// The text, or - for standard input
        #[arg(long, allow_hyphen_values = true, value_parser = input::message)]
        body: String,
    },
    /// Delete a comment
    Delete { id: String },
}

impl Verb {
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::Create { post, body } => cx.show(api::create_comment(&post).body(body)).await,
            Self::List { post, paging } => COMMENTS.list(cx, api::list_comments(&post), paging).await,
            Self::Get { id } => cx.show(api::get_comment(&id)).await,
            Self::Update { id, body } => cx.update(api::edit_comment(&id).body(body)).await,
            Self::Delete { id } => COMMENTS.delete(cx, api::delete_comment(&id)).await,
        }
    }
}
