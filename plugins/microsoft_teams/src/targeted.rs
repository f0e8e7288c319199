//! Targeted messages, which pass between one person and the bot inside a channel or a group chat.
//!
//! Nobody else there can see them. So they get a conversation id of their own, which keeps them out of
//! the chat's session, and which Teams would refuse if it were ever taken for the chat's.

use std::fmt;

use crate::activity::{Activity, is_id};
use crate::buttons;

const PREFIX: &str = "targeted:";

pub struct Targeted<'a> {
    /// The id of the channel or the group chat.
    pub chat: &'a str,
    pub person: &'a str,
}

impl<'a> Targeted<'a> {
    pub fn applies_to(activity: &Activity) -> bool {
        activity.at("/recipient/isTargeted") == true || buttons::is_on_targeted_card(activity)
    }

    /// Gives none for the id of an ordinary conversation.
    pub fn parse(conversation_id: &'a str) -> Option<Self> {
        let (chat, person) = conversation_id.strip_prefix(PREFIX)?.rsplit_once('|')?;
        (is_id(chat) && is_id(person)).then_some(Self { chat, person })
    }
}

impl fmt::Display for Targeted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}|{}", self.chat, self.person)
    }
}
