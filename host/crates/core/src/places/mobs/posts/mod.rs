//! Posts and their comments, which only a channel's readers can see.

mod changes;
mod copies;
pub(crate) mod migration;
mod purge;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{ChannelId, CommentId, EventId, Id, MobId, PostId, RunId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Table};

pub(crate) use self::changes::comment;
pub use self::changes::{
    CommentBody, CreateComment, CreatePost, DeleteComment, DeletePost, EditComment, EditPost, NewPost,
    PostPatch,
};
pub(super) use self::changes::{check_title, post};
pub(crate) use self::purge::{purge_channel, purge_post};
use super::publish::Content;
use super::{Author, channels};
use crate::access::{Caller, Viewer};
use crate::engine::Snapshot;
use crate::events::Origin;

const POSTS: Table<PostId, Post> = Table::new("posts");
const POSTS_BY_CHANNEL: Table<(ChannelId, PostId), ()> = Table::new("posts_by_channel");
const COMMENTS: Table<CommentId, Comment> = Table::new("comments");
const COMMENTS_BY_POST: Table<(PostId, CommentId), ()> = Table::new("comments_by_post");

/// The fields that posts and comments have in common.
#[derive(Serialize, Deserialize)]
pub struct Writing {
    /// The mob that it was written in.
    pub mob: MobId,
    /// The channel whose readers may see it.
    pub channel: ChannelId,
    /// The person, agent or webhook that wrote it.
    pub author: Author,
    /// The run that wrote it, if any.
    pub run: Option<RunId>,
    /// The text as it stands after any edits.
    pub content: Content,
    /// The event that announced it.
    pub event: EventId,
    /// When its author last edited it, if they have.
    pub edited_at: Option<Time>,
}

/// A message in a channel, which begins a thread of comments.
#[derive(Serialize, Deserialize)]
pub struct Post {
    /// The id by which the API names the post.
    pub id: PostId,
    /// The post's text, author and channel.
    pub writing: Writing,
}

/// A message in the thread under a post.
#[derive(Serialize, Deserialize)]
pub struct Comment {
    /// The id by which the API names the comment.
    pub id: CommentId,
    /// The post that it comments on.
    pub post: PostId,
    /// The comment's text, author and channel.
    pub writing: Writing,
}

/// Returns a post, or "not found" if the viewer may not read its channel.
pub fn visible(rows: &dyn Rows, viewer: &Viewer, id: PostId) -> Result<Post> {
    let post = POSTS.get(rows, &id)?.filter(|post| viewer.may_see(&Origin::Channel(post.writing.channel)));
    post.ok_or_else(|| id.not_found())
}

/// Returns a comment, or "not found" if the viewer may not read its post.
pub fn visible_comment(rows: &dyn Rows, viewer: &Viewer, id: CommentId) -> Result<Comment> {
    let comment = COMMENTS.get(rows, &id)?.ok_or_else(|| id.not_found())?;
    visible(rows, viewer, comment.post).map_err(|error| error.hiding(id)).map(|_| comment)
}

/// Returns the latest post in any of the mob's channels that the viewer may read.
pub(super) fn latest(at: &Snapshot, viewer: &Viewer, mob: MobId) -> Result<Option<Post>> {
    let channels = at.directory.channels_of(mob).map(|channel| channel.id);
    let readable = channels.filter(|&channel| viewer.may_see(&Origin::Channel(channel))).collect();
    let id = Paging::all(Order::Desc).across(&POSTS_BY_CHANNEL, &*at.rows, readable).next().transpose()?;
    id.map_or(Ok(None), |id| POSTS.get(&*at.rows, &id))
}

/// Lists a channel's posts, for a caller who may read them.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    channel: ChannelId,
    paging: Paging<PostId>,
) -> Result<Page<Post>> {
    let (rows, viewer) = (&*at.rows, at.viewer(caller)?);
    channels::visible(&at.directory, caller, channel)?;
    if !viewer.may_see(&Origin::Channel(channel)) {
        return Err(Error::forbidden(
            "only its readers may see a channel's posts, and a run only in front of them",
        ));
    }
    let fetch = |id: Result<PostId>| Ok(POSTS.get(rows, &id?)?.map(|post| (post.id, post)));
    let posts = paging.under(&POSTS_BY_CHANNEL, rows, channel).filter_map(|id| fetch(id).transpose());
    paging.take_sized(posts, |post| post.writing.content.body.len())
}

/// Lists the comments on a post that the caller may read.
pub fn comments(
    at: &Snapshot,
    caller: &Caller,
    post: PostId,
    paging: Paging<CommentId>,
) -> Result<Page<Comment>> {
    let rows = &*at.rows;
    visible(rows, &at.viewer(caller)?, post)?;
    let fetch = |id: Result<CommentId>| Ok(COMMENTS.get(rows, &id?)?.map(|comment| (comment.id, comment)));
    let comments = paging.under(&COMMENTS_BY_POST, rows, post).filter_map(|id| fetch(id).transpose());
    paging.take_sized(comments, |comment| comment.writing.content.body.len())
}

pub(crate) fn exists(rows: &dyn Rows, id: PostId) -> Result<bool> {
    Ok(POSTS.get(rows, &id)?.is_some())
}
