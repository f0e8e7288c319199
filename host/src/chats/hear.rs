//! From a message in a chat to the run that answers it.

use std::sync::Arc;

use super::Room;
use crate::access::Viewer;
use crate::access::agents::AgentState;
use crate::access::grants::Mode;
use crate::engine::Context;
use crate::error::Result;
use crate::events::{OpenEvent, Origin};
use crate::ids::{AgentId, PrincipalId};
use crate::json::Shape;
use crate::runs::{Cause, NewRun, Source, Venue};
use crate::sessions::messages::{self, Message, Role};
use crate::sessions::{Session, Thread};
use crate::text;
use crate::waits::Taker;

/// Gives the event, which has just been recorded, to the agent whose chat it came from.
pub fn offer(cx: &mut Context, event: &Arc<OpenEvent>, takers: &[Taker]) -> Result<()> {
    let Origin::Chat { integration, chat } = &event.facts.origin else { return Ok(()) };
    let (directory, room) = (cx.directory.clone(), Room::of(*integration, chat));
    let Some(binding) = directory.binding_of(&room).filter(|_| chat.is_new_message()) else { return Ok(()) };
    let has_joined =
        || chat.thread().map_or(Ok(false), |thread| has_joined(cx, binding.agent, &room, thread));
    if !binding.takes(chat, has_joined)? {
        return Ok(());
    }
    let (author, is_outsider) =
        (chat.author(&directory, *integration), chat.is_from_outsider(&directory, *integration));
    if !binding.hears(chat, author, is_outsider) {
        return binding.turn_away(cx);
    }
    if directory.agents.get(&binding.agent).is_none_or(|agent| agent.state != AgentState::Deployed) {
        return Ok(());
    }

    let session = room.session_of(cx, binding.agent)?;
    let (role, mode) =
        if chat.from_bot { (Role::Peer, Mode::Background) } else { (Role::Person, Mode::Interactive) };
    let viewer = Viewer::in_session(cx.rows, &directory, session.clone(), mode)?;
    let Some(envelope) = viewer.and_then(|viewer| viewer.admit(event)) else { return Ok(()) };
    let words = match envelope.payload().root().get("text").map(|text| text.shape()) {
        Some(Shape::Text(words)) => text::cut_to_passage(words),
        _ => String::new(),
    };
    let message = Message {
        author_id: author.map(PrincipalId::Account),
        chat_author_id: chat.author_id.clone(),
        thread_id: chat.thread().map(String::from),
        event_id: Some(event.id),
        ..Message::new(cx, session.id, role, words.clone())
    };
    let new = NewRun {
        prompt: Some(words),
        cause: Some(Cause { event: event.id, integration: None }),
        venue: Venue {
            outsider: is_outsider.then(|| chat.author_id.clone().unwrap_or_default()),
            ..chat.venue()
        },
        ..NewRun::new(session, Source::Chat, mode)
    };
    message.deliver(cx, takers, Some(new)).map(drop)
}

/// In either of the chat's sessions, so that a thread outlives a change of visibility.
fn has_joined(cx: &Context, agent: AgentId, room: &Room, thread: &str) -> Result<bool> {
    for is_public in [true, false] {
        if let Some(session) = Session::about(cx.rows, agent, Room { is_public, ..room.clone() }.subject())?
            && messages::any_in(cx.rows, Thread::of(session.id, Some(thread)))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
