//! Unpacked events, and the `meta` object that is derived from their facts.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde::ser::{Serialize, SerializeMap, Serializer};
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id};
use wakeline_base::json::{Document, WeakDocument};
use wakeline_store::Rows;

use super::{Event, Facts, Origin, payload};

pub(super) const LARGE_PAYLOAD_BYTES: usize = 512 << 10;

/// The large payloads that someone holds unpacked, or is unpacking.
static SHARED: Mutex<BTreeMap<u128, Arc<Mutex<WeakDocument>>>> = Mutex::new(BTreeMap::new());

/// The small payloads that have just woken someone, who is about to read them.
static JUST_TAKEN: LazyLock<Cache<EventId, Document>> = LazyLock::new(|| Cache::new(128));

/// The fields of `meta` that only the host sets.
pub const HOST_META_FIELDS: [&str; 16] = [
    "id",
    "event_type",
    "source_kind",
    "source_id",
    "received_at",
    "cursor",
    "provider",
    "integration_id",
    "occurred_at",
    "conversation_id",
    "thread_id",
    "author_id",
    "visibility",
    "chat_action",
    "mentioned",
    "from_self",
];

/// An event with its payload unpacked, for filters to look into. It cannot be serialised: only an
/// [`Envelope`](crate::access::Envelope) can.
pub struct OpenEvent {
    /// The event's id, which also gives its cursor and the time of its arrival.
    pub id: EventId,
    /// The event's name, origin and source.
    pub facts: Facts,
    payload: Document,
    meta: OnceLock<Document>,
}

impl OpenEvent {
    /// Assembles an event from a payload that is already unpacked.
    pub fn new(id: EventId, facts: Facts, payload: Document) -> Self {
        Self { id, facts, payload, meta: OnceLock::new() }
    }

    /// Unpacks a stored event. All readers who hold a large payload at the same time share one copy of it.
    pub(crate) fn unpack(rows: &dyn Rows, event: Event) -> Result<Arc<Self>> {
        rows.reserve(event.payload_bytes())?;
        let unpack = || Document::restore(event.read_payload(rows)?);
        let payload = match event.sharing_key() {
            Some(key) => shared_payload(key, unpack)?,
            None => JUST_TAKEN
                .remove(&event.id)
                .filter(|_| !event.is_amended)
                .map_or_else(unpack, |it| Ok(it.1))?,
        };
        Ok(Arc::new(Self::new(event.id, event.facts, payload)))
    }

    /// Spares the next reader the unpacking, if it comes soon.
    pub(crate) fn hand_over(&self) {
        if self.payload.text().len() <= payload::INLINE_BYTES {
            JUST_TAKEN.insert(self.id, self.payload.clone());
        }
    }

    /// Opens an event with an empty payload, for a reader that needs only its `meta`.
    pub(crate) fn without_payload(event: Event) -> Self {
        Self::new(event.id, event.facts, Document::of(&()))
    }

    /// Returns whether looking into the payload could take longer than the writer may spend.
    pub(crate) fn is_large(&self) -> bool {
        self.payload.text().len() > LARGE_PAYLOAD_BYTES
    }

    /// Returns the JSON that filters see as `event`.
    pub fn payload(&self) -> &Document {
        &self.payload
    }

    /// Returns the JSON that filters see as `meta`, which is built on first use.
    pub fn meta(&self) -> &Document {
        self.meta.get_or_init(|| Document::of(&Meta(self)))
    }
}

/// Returns the copy of a large payload that someone already holds, or else unpacks one for others to find.
fn shared_payload(key: u128, unpack: impl FnOnce() -> Result<Document>) -> Result<Document> {
    let slot = {
        let mut shared = SHARED.lock();
        shared.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().upgrade().is_some());
        shared.entry(key).or_default().clone()
    };
    let mut held = slot.lock();
    held.upgrade().map_or_else(|| unpack().inspect(|payload| *held = WeakDocument::new(payload)), Ok)
}

struct Meta<'a>(&'a OpenEvent);

impl Serialize for Meta<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let OpenEvent { id, facts, .. } = self.0;
        let source_kind = match facts.origin {
            Origin::Integration(_) | Origin::Chat { .. } | Origin::NoChat(_) => "integration",
            Origin::Signal => "signal",
            Origin::Table => "table_row",
            Origin::Run(_) => "run",
            Origin::Question { .. } => "interaction",
            Origin::Channel(_) | Origin::Conversation(_) => "mob",
        };

        let mut meta = serializer.serialize_map(None)?;
        meta.serialize_entry("id", id)?;
        meta.serialize_entry("event_type", &facts.name)?;
        meta.serialize_entry("source_kind", source_kind)?;
        meta.serialize_entry("source_id", &facts.source_id)?;
        meta.serialize_entry("received_at", &id.created_at())?;
        meta.serialize_entry("cursor", &id.cursor())?;
        if let Some(integration) = facts.origin.integration() {
            meta.serialize_entry("provider", facts.name.family())?;
            meta.serialize_entry("integration_id", &integration)?;
        }
        if let Some(occurred_at) = &facts.occurred_at {
            meta.serialize_entry("occurred_at", occurred_at)?;
        }
        if let Origin::Chat { chat, .. } = &facts.origin {
            meta.serialize_entry("conversation_id", &chat.conversation_id)?;
            meta.serialize_entry("thread_id", &chat.thread_id)?;
            meta.serialize_entry("author_id", &chat.author_id)?;
            meta.serialize_entry("visibility", &chat.visibility)?;
            meta.serialize_entry("chat_action", &chat.action)?;
            meta.serialize_entry("mentioned", &chat.mentioned)?;
            meta.serialize_entry("from_self", &chat.from_self)?;
            // An adapter may set this field itself. A stored event may have `from_self` alone.
            if facts.extra_meta.as_ref().is_none_or(|extra| extra.root().get("from_bot").is_none()) {
                meta.serialize_entry("from_bot", &(chat.from_bot || chat.from_self))?;
            }
        }
        for (field, value) in facts.extra_meta.iter().flat_map(|extra| extra.root().children()) {
            meta.serialize_entry(field, &value)?;
        }
        meta.end()
    }
}
