//! The steps of the migration from format 1, in which an edit or a deletion left the old words in their copies.
//!
//! They gather the events that have copies, strike out those whose post or comment still stands, and erase the
//! words of the rest.

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_store::Table;

use super::{COMMENTS, POSTS, Writing, copies};
use crate::engine::{Context, Walk};
use crate::events::{Origin, log};
use crate::work::sessions::messages::MESSAGES;
use crate::work::sessions::{
    Place, {self},
};

/// Format 1 has a row here for each kept event of a mob or of a direct message. It is empty afterwards.
const GATHERED: Table<Cursor, u8> = Table::new("event_chains");

/// Saves each message that came with an event again, which enters it in the index by event.
pub(crate) fn list_messages(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &MESSAGES, |cx, _, message| {
        let Some(event) = message.event_id else { return Ok(()) };
        if sessions::get(cx.rows, message.session_id)?.is_some_and(|it| matches!(it.place, Place::Channel(_)))
            && message.interaction_id.is_none()
        {
            message.save(cx)?;
            GATHERED.put(cx.rows, &event.cursor(), &0);
        }
        Ok(())
    })
}

pub(crate) fn revise_posts(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &POSTS, |cx, _, post| keep(cx, &post.writing))
}

pub(crate) fn revise_comments(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &COMMENTS, |cx, _, comment| keep(cx, &comment.writing))
}

fn keep(cx: &mut Context, writing: &Writing) -> Result<()> {
    GATHERED.delete(cx.rows, &writing.event.cursor());
    if writing.edited_at.is_some() {
        copies::revise(cx, writing.event.cursor(), writing.run, Some(&writing.content))?;
    }
    Ok(())
}

pub(crate) fn erase_deleted(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &GATHERED, |cx, cursor, _| {
        GATHERED.delete(cx.rows, &cursor);
        if log::at(cx.rows, cursor)?.is_none_or(|event| matches!(event.facts.origin, Origin::Channel(_))) {
            copies::revise(cx, cursor, None, None)?;
        }
        Ok(())
    })
}
