//! The steps of the migration from format 1, in which a binding heard outsiders in its chats' own sessions.

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;

use super::bindings::Binding;
use crate::access::DirectoryRecord;
use crate::engine::{Context, Walk};
use crate::wiring::Cascade;
use crate::work::sessions::{Place, SESSIONS, SESSIONS_BY_SUBJECT, Session};

/// Skips the queued runs of outsiders, whom no stored binding hears unless it names them.
pub(crate) fn turn_outsiders_away(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &Binding::TABLE, |cx, _, it| cx.cascade(Cascade::PlacesChanged(it.agent)))
}

/// Makes the session of each shared chat that has outsiders the one that they share, so that it keeps its memory.
pub(crate) fn share_sessions_with_outsiders(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &SESSIONS, |cx, id, session| {
        let Some(room) = session.room().filter(|room| !room.is_public) else { return Ok(()) };
        if room.is_overheard(cx.rows, &cx.directory)? {
            let shared = room.for_outsiders(Cursor::MIN);
            SESSIONS_BY_SUBJECT.delete(cx.rows, &(session.agent, room.subject()));
            SESSIONS_BY_SUBJECT.put(cx.rows, &(session.agent, shared.subject()), &id);
            SESSIONS.put(cx.rows, &id, &Session { place: Place::Chat(shared), ..session });
        }
        Ok(())
    })
}
