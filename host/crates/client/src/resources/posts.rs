use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::channels::{
    CHANNELS, {self},
};
use super::pages::Paging;
use crate::input;
use crate::terminal::Terminal;

pub(crate) const POSTS: Resource = Resource {
    noun: "post",
    collection: "posts",
    columns: &["id", "created_at", "author_handle", "title", "body"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Post in a channel
    Create {
        /// An id, a name, or MOB/NAME
        channel: String,
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true, value_parser = input::words)]
        body: String,
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
    },
    /// List a channel's posts
    List {
        /// An id, a name, or MOB/NAME
        channel: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a post; `comment list` shows its comments
    Get { id: String },
    /// Edit your own post, which starts no run
    Update {
        id: String,
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
        /// The text, or - for standard input
        #[arg(long, allow_hyphen_values = true, value_parser = input::words)]
        body: Option<String>,
    },
    /// Delete a post with its comments
    Delete { id: String },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create { channel, body, title } => {
                let (channel, new) =
                    (channels::id(terminal, &channel).await?, json!({ "title": title, "body": body }));
                CHANNELS.act(terminal, &channel, POSTS.collection, &new).await
            }
            Self::List { channel, paging } => {
                POSTS
                    .list_under(terminal, (&CHANNELS, &channels::id(terminal, &channel).await?), &(), paging)
                    .await
            }
            Self::Get { id } => POSTS.get(terminal, &id).await,
            Self::Update { id, title, body } => {
                POSTS.update(terminal, &id, &json!({ "title": title, "body": body })).await
            }
            Self::Delete { id } => POSTS.delete(terminal, &id).await,
        }
    }
}
