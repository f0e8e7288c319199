//! Drops what a deleted channel or post held, a little at a time so that requests share the engine.

use std::time::Duration;

use wakeline_base::error::Result;
use wakeline_base::ids::{ChannelId, CommentId, Id, PostId};
use wakeline_base::order::Order;
use wakeline_store::Table;
use wakeline_store::page::Paging;

use super::{COMMENTS, COMMENTS_BY_POST, POSTS, POSTS_BY_CHANNEL, Writing};
use crate::engine::{Context, Timer};

const RECORDS_PER_PURGE: usize = 20;
const PAUSE_BETWEEN_PURGES: Duration = Duration::from_millis(10);

/// Deletes a post, and leaves its comments for [`purge_post`].
pub(super) fn drop_post(cx: &mut Context, channel: ChannelId, id: PostId) -> Result<()> {
    POSTS.get(cx.rows, &id)?.map_or(Ok(()), |post| post.writing.erase(cx))?;
    POSTS.delete(cx.rows, &id);
    POSTS_BY_CHANNEL.delete(cx.rows, &(channel, id));
    Timer::PurgePost(id).set(cx, cx.now);
    Ok(())
}

pub(super) fn drop_comment(cx: &mut Context, post: PostId, id: CommentId) -> Result<()> {
    COMMENTS.get(cx.rows, &id)?.map_or(Ok(()), |comment| comment.writing.erase(cx))?;
    COMMENTS.delete(cx.rows, &id);
    COMMENTS_BY_POST.delete(cx.rows, &(post, id));
    Ok(())
}

impl Writing {
    fn erase(&self, cx: &mut Context) -> Result<()> {
        self.revise_copies(cx, None).map(drop)
    }
}

pub(crate) fn purge_channel(cx: &mut Context, id: ChannelId) -> Result<()> {
    purge(cx, &POSTS_BY_CHANNEL, id, drop_post, Timer::PurgeChannel(id))
}

pub(crate) fn purge_post(cx: &mut Context, id: PostId) -> Result<()> {
    purge(cx, &COMMENTS_BY_POST, id, drop_comment, Timer::PurgePost(id))
}

fn purge<P: Id, I: Id>(
    cx: &mut Context,
    index: &Table<(P, I), ()>,
    parent: P,
    drop_one: fn(&mut Context, P, I) -> Result<()>,
    again: Timer,
) -> Result<()> {
    let oldest =
        Paging { cursor: None, limit: RECORDS_PER_PURGE, order: Order::Asc }.under(index, cx.rows, parent);
    let ids = oldest.take(RECORDS_PER_PURGE).collect::<Result<Vec<_>>>()?;
    let mut is_finished = ids.len() < RECORDS_PER_PURGE;
    for (done, id) in ids.into_iter().enumerate() {
        if done > 0 && !cx.has_budget() {
            is_finished = false;
            break;
        }
        drop_one(cx, parent, id)?;
    }
    if !is_finished {
        again.set(cx, cx.now + PAUSE_BETWEEN_PURGES);
    }
    Ok(())
}
