//! `wakeline post`: writes and reads the posts in a channel.

use anyhow::Result;
use clap::Subcommand;
use wakeline_api::{self as api, Post};

use super::channels;
use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;
use crate::input;

const POSTS: Resource<Post> = Resource {
    noun: "post",
    columns: columns![Post::ID, Post::CREATED_AT, Post::AUTHOR_HANDLE, Post::TITLE, Post::BODY],
};

#[derive(Subcommand)]
pub enum Verb {
    /// Post in a channel
    Create {
        /// An id, a name, or MOB/NAME
        channel: String,
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true, value_parser = input::message)]
        body: String,
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
    },
    /// List a channel's posts
    List {
        /// An id, a name, or MOB/NAME
        channel: String,
        #[command(flatten)]
        paging: PageFlags,
    },
    /// Show a post; `comment list` shows its comments
    Get { id: String },
    /// Edit your own post, which starts no run
    Update {
        id: String,
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
        /// The text, or - for standard input
        #[arg(long, allow_hyphen_values = true, value_parser = input::message)]
        body: Option<String>,
    },
    /// Delete a post with its comments
    Delete { id: String },
}

impl Verb {
    pub(super) async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::Create { channel, body, title } => {
                cx.show(api::create_post(&channels::id(cx, &channel).await?).title(title).body(body)).await
            }
            Self::List { channel, paging } => {
                POSTS.list(cx, api::list_posts(&channels::id(cx, &channel).await?), paging).await
            }
            Self::Get { id } => cx.show(api::get_post(&id)).await,
            Self::Update { id, title, body } => cx.update(api::edit_post(&id).title(title).body(body)).await,
            Self::Delete { id } => POSTS.delete(cx, api::delete_post(&id)).await,
        }
    }
}
