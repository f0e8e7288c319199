//! Drops what a deleted channel or post held.

use wakeline_base::error::Result;
use wakeline_base::ids::{ChannelId, CommentId, PostId};

use super::{COMMENTS, COMMENTS_BY_POST, POSTS, POSTS_BY_CHANNEL};
use crate::engine::{Context, Walk};
use crate::wiring::Cascade;

/// Deletes a post, and then its comments as the budget allows.
pub(super) fn drop_post(cx: &mut Context, channel: ChannelId, id: PostId) -> Result<()> {
    if let Some(post) = POSTS.get(cx.rows, &id)? {
        post.writing.revise_copies(cx, None)?;
    }
    POSTS.delete(cx.rows, &id);
    POSTS_BY_CHANNEL.delete(cx.rows, &(channel, id));
    cx.cascade(Cascade::PostDeleted(id))
}

pub(super) fn drop_comment(cx: &mut Context, post: PostId, id: CommentId) -> Result<()> {
    if let Some(comment) = COMMENTS.get(cx.rows, &id)? {
        comment.writing.revise_copies(cx, None)?;
    }
    COMMENTS.delete(cx.rows, &id);
    COMMENTS_BY_POST.delete(cx.rows, &(post, id));
    Ok(())
}

pub(crate) fn purge_channel(cx: &mut Context, walk: &mut Walk, channel: ChannelId) -> Result<()> {
    walk.under(cx, &POSTS_BY_CHANNEL, channel, |cx, post| drop_post(cx, channel, post))
}

pub(crate) fn purge_post(cx: &mut Context, walk: &mut Walk, post: PostId) -> Result<()> {
    walk.under(cx, &COMMENTS_BY_POST, post, |cx, comment| drop_comment(cx, post, comment))
}
