//! Routes a message in a chat to the run that answers it.

use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{AgentId, EventId, PrincipalId};
use wakeline_base::json::Shape;
use wakeline_base::text;

use super::Room;
use crate::access::Viewer;
use crate::access::agents::AgentState;
use crate::access::grants::Mode;
use crate::consumers::waits::MatchedWait;
use crate::engine::Context;
use crate::events::{Chat, OpenEvent, Origin, log};
use crate::texts::SharedText;
use crate::work::runs::{Cause, NewRun, Source};
use crate::work::sessions::messages::{
    Role, StoredMessage, {self},
};
use crate::work::sessions::{Session, Thread};

/// Gives the event, which has just been recorded, to the agent whose chat it came from.
pub(crate) fn offer(cx: &mut Context, event: &Arc<OpenEvent>, matched_waits: &[MatchedWait]) -> Result<()> {
    let Origin::Chat { integration, chat } = &event.facts.origin else { return Ok(()) };
    let (directory, room) = (cx.directory.clone(), Room::of(*integration, chat));
    let Some(binding) = directory.binding_of(&room).filter(|_| chat.is_new_message()) else { return Ok(()) };
    let has_joined =
        || chat.thread().map_or(Ok(false), |thread| has_joined(cx, binding.agent, &room, thread));
    if !binding.takes(chat, has_joined)? {
        return Ok(());
    }
    if !binding.hears(chat, &directory) {
        return binding.turn_away(cx);
    }
    if directory.agents.get(&binding.agent).is_none_or(|agent| agent.state != AgentState::Deployed) {
        return Ok(());
    }

    let session = session_for(cx, binding.agent, room, chat, event.id.cursor())?;
    let (role, mode) =
        if chat.from_bot { (Role::Peer, Mode::Background) } else { (Role::Person, Mode::Interactive) };
    let viewer = Viewer::in_session(cx.rows, &directory, session.clone(), mode)?;
    let Some(envelope) = viewer.and_then(|viewer| viewer.admit(event)) else { return Ok(()) };
    let words = match envelope.payload().root().get("text").map(|text| text.shape()) {
        Some(Shape::Text(words)) => text::cut_to_passage(words),
        _ => String::new(),
    };
    let words = SharedText::from(words.as_str());
    let message = StoredMessage {
        author_id: chat.author(&directory, *integration).map(PrincipalId::Account),
        chat_author_id: chat.author_id.clone(),
        thread_id: chat.thread().map(String::from),
        event_id: Some(event.id),
        ..StoredMessage::new(cx, session.id, role, words.clone())
    };
    let new = NewRun {
        prompt: Some(words),
        cause: Some(Cause { event: event.id, integration: None }),
        venue: chat.venue(),
        ..NewRun::new(session, Source::Chat, mode)
    };
    message.deliver(cx, matched_waits, Some(new)).map(drop)
}

/// Chooses the session for a message. In a shared chat, an outsider's message goes to the session that
/// outsiders share, and so do colleagues' messages while outsiders are present. If outsiders only may be
/// present, colleagues keep their own session until an outsider has been heard.
fn session_for(cx: &mut Context, agent: AgentId, room: Room, chat: &Chat, cursor: Cursor) -> Result<Session> {
    let outsiders = room.for_outsiders(cursor);
    let exists = |room: &Room| Ok::<_, Error>(Session::about(cx.rows, agent, room.subject())?.is_some());
    let is_with_outsiders = !chat.is_one_to_one
        && (chat.is_from_outsider(&cx.directory, room.integration)
            || room.is_overheard(cx.rows, &cx.directory)?
            || room.audience(cx.rows, &cx.directory, false)?.is_none()
                && (exists(&outsiders)? || !exists(&room)?));
    if is_with_outsiders { outsiders } else { room }.session_of(cx, agent)
}

/// Whether the agent has joined a thread. It checks all of the chat's sessions, so that a thread outlives a
/// change of visibility.
fn has_joined(cx: &Context, agent: AgentId, room: &Room, thread: &str) -> Result<bool> {
    let [public, private] = [true, false].map(|is_public| Room { is_public, ..room.clone() });
    for room in [public, private, room.for_outsiders(cx.head)] {
        if let Some(session) = Session::about(cx.rows, agent, room.subject())?
            && messages::any_in(cx.rows, Thread::of(session.id, Some(thread)))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the binding of a message's chat has since stopped hearing its author.
pub(crate) fn is_author_shut_out(cx: &Context, message: EventId) -> Result<bool> {
    let Some(Origin::Chat { integration, chat }) = log::get(cx.rows, message)?.map(|it| it.facts.origin)
    else {
        return Ok(false);
    };
    let binding = cx.directory.binding_of(&Room::of(integration, &chat));
    Ok(binding.is_some_and(|binding| !binding.hears(&chat, &cx.directory)))
}
