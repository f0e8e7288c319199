//! What happened, and the log that keeps it in order.

pub mod catalog;
mod chat;
pub mod filters;
pub mod log;
mod name;
mod open;
mod payload;
mod selection;
mod signal;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeline_base::ids::{AccountId, ChannelId, EventId, IntegrationId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;

pub use self::chat::{Chat, ChatAction, MovedChat, Visibility};
pub(crate) use self::name::HOST_FAMILIES;
pub use self::name::{EventName, NamePattern};
pub use self::open::{HOST_META_FIELDS, OpenEvent};
use self::payload::Apart;
pub use self::payload::Compressed;
pub use self::selection::Selection;
pub use self::signal::SendSignal;
use crate::intake::integrations::EventIdentity;
use crate::places::mobs::Pair;
use crate::work::sessions::Session;

/// An event as the log stores it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    pub id: EventId,
    pub facts: Facts,
    /// It is empty if the payload is stored apart.
    payload: Compressed,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    apart: Option<Apart>,
    /// By which a repeat of it is known, for as long as it is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<EventIdentity>,
}

/// All that is known of an event besides its payload and its place in the log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub name: EventName,
    pub origin: Origin,
    pub source_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<Time>,
    /// An object of more `meta` fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_meta: Option<Document>,
    /// Equals the echo key of the action or reply that caused this event, if one did. It is never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo_key: Option<u128>,
}

/// Where an event came from, which decides who may see it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Integration(IntegrationId),
    Chat {
        integration: IntegrationId,
        chat: Box<Chat>,
    },
    /// From a chat provider, but from no chat.
    NoChat(IntegrationId),
    Signal,
    Table,
    Run(Box<Session>),
    Question {
        session: Box<Session>,
        targets: BTreeSet<AccountId>,
    },
    Channel(ChannelId),
    Conversation(Pair),
}

impl Origin {
    pub fn integration(&self) -> Option<IntegrationId> {
        match *self {
            Self::Integration(id) | Self::Chat { integration: id, .. } | Self::NoChat(id) => Some(id),
            _ => None,
        }
    }

    /// A provider's event that no grant or rank opens.
    pub fn is_private(&self) -> bool {
        match self {
            Self::Chat { chat, .. } => chat.visibility != Visibility::Public,
            Self::NoChat(_) => true,
            _ => false,
        }
    }
}

/// An event on its way to the log. It is compressed here, so that the engine need not.
#[derive(Clone)]
pub struct NewEvent {
    pub facts: Facts,
    payload: Document,
    packed: Compressed,
    pub identity: Option<EventIdentity>,
}

impl NewEvent {
    pub fn new(facts: Facts, payload: Document) -> Self {
        // Splitting it here spares the engine that much. The engine does not look into a large one.
        if payload.text().len() <= open::LARGE_PAYLOAD_BYTES {
            _ = payload.root().children();
        }
        Self { facts, packed: Compressed::new(payload.text().as_bytes()), payload, identity: None }
    }

    pub fn payload(&self) -> &Document {
        &self.payload
    }

    /// As it would be read, had it this id.
    pub fn preview(&self, id: EventId) -> OpenEvent {
        OpenEvent::new(id, self.facts.clone(), self.payload.clone())
    }
}
