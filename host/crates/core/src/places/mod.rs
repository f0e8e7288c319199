//! Where people and agents talk.

pub mod chats;
pub mod mobs;
