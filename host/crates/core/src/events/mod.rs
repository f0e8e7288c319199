//! Events, the log that keeps them in order, and the filters that select them.

pub mod catalog;
mod chat;
mod compressed;
mod dictionary;
mod facets;
pub mod filters;
pub mod log;
mod name;
mod open;
mod payload;
mod selection;
mod signal;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::ids::{AccountId, ChannelId, EventId, IntegrationId};
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_store::PrefetchSet;

pub use self::chat::{Chat, ChatAction, ChatFile, ChatMessage, MovedChat, Posted, ThreadKind, Visibility};
pub use self::compressed::Compressed;
pub use self::dictionary::Dictionary;
pub(crate) use self::name::HOST_FAMILIES;
pub use self::name::{EventName, NamePattern};
pub use self::open::{HOST_META_FIELDS, OpenEvent};
use self::payload::Apart;
pub use self::selection::Selection;
pub use self::signal::SendSignal;
use crate::intake::integrations::EventIdentity;
use crate::places::mobs::Pair;
use crate::work::sessions::Session;

/// An event as the log stores it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    /// The event's id, which also gives its cursor and the time of its arrival.
    pub id: EventId,
    /// The event's name, origin and source.
    pub facts: Facts,
    /// It is empty if the payload is stored apart.
    payload: Compressed,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    apart: Option<Apart>,
    /// The record of the request that brought it, unless that has a row of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delivery: Option<Compressed>,
    /// The dictionary with which the payload and the delivery are compressed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dictionary: Option<u64>,
    /// Its payload has been edited or erased since it was recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_amended: bool,
    /// The identity by which a redelivery is recognised, for as long as the event is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<EventIdentity>,
}

/// All that is known of an event besides its payload and its place in the log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    /// The name that filters match, such as `github.issues.opened`.
    pub name: EventName,
    /// Where the event came from, which decides who may see it.
    pub origin: Origin,
    /// What the event is about, such as a repository or a chat.
    pub source_id: String,
    /// When it happened at its origin, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<Time>,
    /// An object of more `meta` fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_meta: Option<Document>,
    /// This equals the echo key of the action or reply that caused the event, if one did. It is never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo_key: Option<u128>,
}

/// Where an event came from, which decides who may see it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// It came from a provider that has no chats.
    Integration(IntegrationId),
    /// It came from a chat at a provider.
    Chat {
        /// The integration that received it.
        integration: IntegrationId,
        /// The chat, and what happened there.
        chat: Box<Chat>,
    },
    /// It came from a chat provider, but not from any chat.
    NoChat(IntegrationId),
    /// A caller sent it through the API.
    Signal,
    /// A row of a table changed.
    Table,
    /// A run in this session ended.
    Run(Box<Session>),
    /// A question ended.
    Question {
        /// The session that asked the question.
        session: Box<Session>,
        /// The people who were asked.
        targets: BTreeSet<AccountId>,
    },
    /// Something was written in a mob's channel.
    Channel(ChannelId),
    /// One of these two principals sent the other a direct message.
    Conversation(Pair),
}

impl Origin {
    /// Returns the integration that received the event, unless it is one of the host's own.
    pub fn integration(&self) -> Option<IntegrationId> {
        match *self {
            Self::Integration(id) | Self::Chat { integration: id, .. } | Self::NoChat(id) => Some(id),
            _ => None,
        }
    }

    /// Returns whether this is a provider's event that neither a grant nor being an administrator gives
    /// access to.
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
    /// The event's name, origin and source.
    pub facts: Facts,
    payload: Document,
    packed: Compressed,
    delivery: Option<Compressed>,
    dictionary: Option<Arc<Dictionary>>,
    /// The identity by which a redelivery will be recognised, if the event came from a provider.
    pub(crate) identity: Option<EventIdentity>,
}

impl NewEvent {
    /// Compresses the payload and prepares it for filters, on the calling thread.
    pub fn new(facts: Facts, payload: Document) -> Self {
        Self::with_dictionary(facts, payload, None)
    }

    /// Like [`Self::new`], and uses its integration's dictionary if it may.
    pub fn with_dictionary(facts: Facts, payload: Document, dictionary: Option<&Arc<Dictionary>>) -> Self {
        // Splitting the payload here spares the engine that work. The engine does not look into a large one.
        if payload.text().len() <= open::LARGE_PAYLOAD_BYTES {
            _ = payload.root().children();
        }
        let mut event = Self {
            facts,
            payload,
            packed: Compressed::default(),
            delivery: None,
            dictionary: None,
            identity: None,
        };
        event.dictionary = dictionary.filter(|_| event.is_ordinary()).cloned();
        Self { packed: event.pack(event.payload.text().as_bytes()), ..event }
    }

    /// Whether it is a small event of a provider's that has no chats. Such an event is never private or amended.
    pub(crate) fn is_ordinary(&self) -> bool {
        matches!(self.facts.origin, Origin::Integration(_))
            && self.payload.text().len() <= payload::INLINE_BYTES
    }

    /// Has the record of its request stored with it.
    pub(crate) fn attach_delivery(&mut self, record: &[u8]) {
        self.delivery = Some(self.pack(record));
    }

    pub(crate) fn has_delivery(&self) -> bool {
        self.delivery.is_some()
    }

    fn pack(&self, bytes: &[u8]) -> Compressed {
        Compressed::with(self.dictionary.as_ref().map(|dictionary| &dictionary.encoder), bytes)
    }

    /// Names the rows that recording it will read.
    pub(crate) fn prefetch(&self, prefetch: &mut PrefetchSet) {
        self.dictionary.iter().for_each(|dictionary| dictionary.prefetch(prefetch));
    }

    /// Returns the payload in its uncompressed form.
    pub fn payload(&self) -> &Document {
        &self.payload
    }

    /// Returns the event as it would be read if it had been recorded under this id.
    pub fn preview(&self, id: EventId) -> OpenEvent {
        OpenEvent::new(id, self.facts.clone(), self.payload.clone())
    }
}
