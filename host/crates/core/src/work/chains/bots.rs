//! Chains in chats, where another bot's answer to an agent is one more step of the chain that it answers.
//!
//! In a thread the steps are plain to see. Elsewhere in the chat a bot's message may be an answer or the next
//! of many alerts, so there it counts toward the chain's total and not toward its depth.

use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, IntegrationId};
use wakeline_base::key::Key;
use wakeline_base::{crypto, limits};

use super::{Chain, trails};
use crate::engine::Context;
use crate::events::{Chat, ChatAction};
use crate::places::chats::Room;

#[derive(Clone, Copy)]
enum ChatPosition<'a> {
    /// The latest message in a thread, if a bot or an agent wrote it.
    Thread(Option<&'a str>),
    /// An agent's latest message anywhere in the chat.
    Anywhere,
    /// An agent's latest message that answered nothing in its own thread.
    TopLevel,
}

impl ChatPosition<'_> {
    fn key(self, room: &Room) -> u128 {
        let (kind, thread) = match self {
            Self::Thread(thread) => (0, thread.unwrap_or_default()),
            Self::Anywhere => (1, ""),
            Self::TopLevel => (2, ""),
        };
        let chat = (room.integration, room.conversation_id.clone()).to_bytes();
        crypto::digest(&[&chat, &[kind], thread.as_bytes()])
    }
}

/// Notes that a run is about to write in a chat. `chain` is that of its message.
pub(crate) fn note_reply(cx: &mut Context, room: &Room, thread: Option<&str>, chain: Chain) -> Result<()> {
    note_ours(cx, room, thread, chain, thread.is_none())
}

fn note_ours(
    cx: &mut Context,
    room: &Room,
    thread: Option<&str>,
    chain: Chain,
    is_top_level: bool,
) -> Result<()> {
    trails::leave(cx, ChatPosition::Thread(thread).key(room), chain, true, limits::BOT_THREAD_TIME)?;
    let mut spots =
        [ChatPosition::Anywhere].into_iter().chain(is_top_level.then_some(ChatPosition::TopLevel));
    spots.try_for_each(|spot| trails::leave(cx, spot.key(room), chain, true, limits::BOT_CHAT_TIME))
}

/// Returns the chain of an event in a chat. `echoed` is the chain that its echo key led to.
pub(super) fn follow(
    cx: &mut Context,
    integration: IntegrationId,
    chat: &Chat,
    event: EventId,
    echoed: Option<Chain>,
) -> Result<Option<Chain>> {
    if !matches!(chat.action, ChatAction::Message | ChatAction::Command) {
        return Ok(echoed);
    }
    let (room, fresh) = (&Room::of(integration, chat), Chain::begun_by(event));
    let thread_key = ChatPosition::Thread(chat.thread()).key(room);
    if !chat.from_self && !chat.from_bot {
        return trails::clear(cx, thread_key).map(|()| Some(fresh));
    }
    let latest = trails::get(cx.rows, thread_key)?;
    if chat.from_self {
        let in_thread = latest.map(|it| if it.is_ours { it.chain } else { it.chain.next() });
        let chain = echoed.or(in_thread).unwrap_or(fresh.next());
        return note_ours(cx, room, chat.thread(), chain, latest.is_none()).map(|()| Some(chain));
    }

    if let Some(latest) = latest.filter(|latest| latest.chain.depth > 0) {
        latest.note_answered(cx, thread_key);
        return Ok(Some(latest.chain));
    }
    let spot = if chat.mentioned { ChatPosition::Anywhere } else { ChatPosition::TopLevel };
    let chain = trails::get(cx.rows, spot.key(room))?.map_or(fresh, |it| Chain { depth: 1, ..it.chain });
    trails::leave(cx, thread_key, chain, false, limits::BOT_THREAD_TIME).map(|()| Some(chain))
}
