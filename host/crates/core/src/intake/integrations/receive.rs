//! Records one request's events, their dedupe keys and its delivery in one commit.

use serde::{Deserialize, Serialize};
use wakeline_base::crypto;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id, IntegrationId};
use wakeline_base::json::Document;
use wakeline_base::key::Key;
use wakeline_base::time::Time;
use wakeline_store::{PrefetchSet, Rows, Table};

use super::AdapterCall;
use super::deliveries::{Delivery, KeptRequest, Outcome};
use crate::access::Directory;
use crate::engine::{Command, Context};
use crate::events::{ChatAction, NewEvent, Origin, Visibility, log};
use crate::intake::sources::notes;
use crate::places::chats;
use crate::places::chats::link_codes;
use crate::salvage::Orphans;
use crate::work::chains;

const DEDUPE_KEYS: Table<u128, EventId> = Table::new("dedupe_keys");
/// Holds the latest event with each body hash, for requests that have no dedupe key.
const BODY_HASHES: Table<u128, EventId> = Table::new("likenesses");

/// Records a request that an adapter has handled, and appends its new events to the log.
#[derive(Clone)]
pub struct Receive {
    /// The integration that the request was addressed to.
    pub integration: IntegrationId,
    /// When the request arrived.
    pub received_at: Time,
    /// The HTTP status with which the sender will be answered.
    pub status: u16,
    /// The size of the request's body.
    pub body_bytes: usize,
    /// The request itself, if it can be kept for a replay.
    pub request: Option<KeptRequest>,
    /// The call in which the adapter handled it, if one did.
    pub call: Option<AdapterCall>,
    /// What the adapter made of the request.
    pub finding: TranslationResult,
}

/// What became of a request before it reached the engine.
#[derive(Clone)]
pub enum TranslationResult {
    /// The request produced at least one event.
    Events(Vec<Arrival>),
    /// The request produced a post, which happens only for a mob's webhook.
    Post {
        /// The post's title, if it has one.
        title: Option<String>,
        /// The post's text.
        body: String,
    },
    /// The provider was checking the endpoint.
    Handshake,
    /// The request was valid but of no interest, for this reason.
    Ignored(String),
    /// The request was refused, for this reason.
    Rejected(String),
    /// The adapter failed, for this reason.
    AdapterFailed(String),
}

/// An event that an adapter has produced, and that has yet to be checked for being a repeat.
#[derive(Clone)]
pub struct Arrival {
    /// The event to record.
    pub event: NewEvent,
    /// The identity by which a repeat is recognised.
    pub identity: EventIdentity,
    /// What the adapter wants its source to be told, once the event is recorded.
    pub note: Option<Document>,
}

/// The digest by which a redelivered event is recognised.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventIdentity {
    /// The adapter's dedupe key.
    Key(u128),
    /// The hash of the request's body, used when there is no key. A repeat has the same hash, but another
    /// event may too.
    #[serde(rename = "likeness")]
    BodyHash(u128),
}

impl EventIdentity {
    /// Derives an identity from an adapter's dedupe key, which is unique only within one integration.
    pub fn of_key(integration: IntegrationId, key: &str) -> Self {
        Self::Key(crypto::digest(&[&integration.to_bytes(), key.as_bytes()]))
    }

    /// Derives an identity from the request's body, for an event that has no dedupe key.
    pub fn of_body(integration: IntegrationId, body: &[u8]) -> Self {
        Self::BodyHash(crypto::digest(&[&integration.to_bytes(), body]))
    }

    /// Removes the identity from its index when its event is erased.
    pub fn forget(self, cx: &mut Context, event: EventId) -> Result<()> {
        match self {
            Self::Key(key) if DEDUPE_KEYS.get(cx.rows, &key)? == Some(event) => {
                DEDUPE_KEYS.delete(cx.rows, &key)
            }
            Self::BodyHash(hash) if BODY_HASHES.get(cx.rows, &hash)? == Some(event) => {
                BODY_HASHES.delete(cx.rows, &hash)
            }
            Self::Key(_) | Self::BodyHash(_) => {}
        }
        Ok(())
    }
}

/// Lets a provider's redelivery bring back an event that a salvage lost.
pub(crate) fn drop_keys_of_lost_events(orphans: &Orphans) -> Result<()> {
    let is_kept = |rows: &dyn Rows, _: &u128, event| Ok(log::get(rows, event)?.is_some());
    [DEDUPE_KEYS, BODY_HASHES].iter().try_for_each(|keys| orphans.unless(keys, is_kept).map(drop))
}

impl Arrival {
    /// Returns the digest of the dedupe key, if the adapter gave one.
    pub fn key(&self) -> Option<u128> {
        if let EventIdentity::Key(key) = self.identity { Some(key) } else { None }
    }

    /// Returns whether the event is hidden even from administrators.
    pub fn is_private(&self) -> bool {
        self.event.facts.origin.is_private()
    }

    /// Returns whether this is a press on one of the host's buttons, or may hold a link code or quote a
    /// question. None of those is recorded as an event.
    pub(super) fn may_be_for_host(&self, rows: &dyn Rows) -> Result<bool> {
        let Origin::Chat { integration, chat } = &self.event.facts.origin else { return Ok(false) };
        Ok(chat.button_value.is_some()
            || link_codes::find_in(&self.event).is_some()
            || chats::answers::quoted_question(rows, *integration, chat)?.is_some())
    }

    /// Acts on a press, a reply that quotes a question, or a link code, and says whether it was one.
    fn hand_to_host(&self, cx: &mut Context) -> Result<bool> {
        let Origin::Chat { integration, chat } = &self.event.facts.origin else { return Ok(false) };
        if chat.button_value.is_some() {
            return chats::press(cx, *integration, chat).map(|()| true);
        }
        if chats::answers::take_quoting(cx, *integration, chat, self.event.payload())? {
            return Ok(true);
        }
        link_codes::find_in(&self.event)
            .map_or(Ok(false), |code| link_codes::redeem(cx, *integration, chat, code))
    }

    /// Stores what the event shows of its chat, unless it is a repeat, and then corrects the event by all
    /// that is stored.
    pub(super) fn judge_chat(&mut self, cx: &mut Context) -> Result<()> {
        let is_new =
            matches!(self.event.facts.origin, Origin::Chat { .. }) && self.repeats(cx.rows)?.is_none();
        let Origin::Chat { integration, chat } = &mut self.event.facts.origin else { return Ok(()) };
        if is_new {
            chats::state::learn(cx, *integration, chat)?;
        }
        chats::state::correct(cx, *integration, chat)
    }

    /// Returns the recorded event that this one repeats, if there is one. A message that came from a chat of unknown
    /// visibility reached almost nobody, so a copy that knows better is no repeat.
    pub(super) fn repeats(&self, rows: &dyn Rows) -> Result<Option<EventId>> {
        let first = self.key().map_or(Ok(None), |key| DEDUPE_KEYS.get(rows, &key))?;
        let (Some(id), Origin::Chat { chat, .. }) = (first, &self.event.facts.origin) else {
            return Ok(first);
        };
        let is_placed = chat.action == ChatAction::Message
            && chat.message_id().is_some()
            && chat.visibility != Visibility::Unknown;
        let knows_better = is_placed
            && matches!(log::get(rows, id)?.map(|it| it.facts.origin), Some(Origin::Chat { chat, .. })
                if chat.visibility == Visibility::Unknown);
        Ok(first.filter(|_| !knows_better))
    }

    /// Returns whether the event has no key, and has the same body hash as one recorded since this time.
    pub(super) fn has_twin_since(&self, rows: &dyn Rows, time: Time) -> Result<bool> {
        let EventIdentity::BodyHash(hash) = self.identity else { return Ok(false) };
        Ok(BODY_HASHES.get(rows, &hash)?.is_some_and(|latest| latest.created_at() >= time))
    }

    /// Records the event unless it is a repeat, and returns its id or that of the original.
    pub(super) fn record(mut self, cx: &mut Context) -> Result<EventId> {
        if let Some(first) = self.repeats(cx.rows)? {
            return Ok(first);
        }
        self.event.identity = Some(self.identity);
        let note = self.note.zip(self.event.facts.origin.integration());
        let id = chains::append_arrival(cx, self.event)?;
        if let Some((note, integration)) = note {
            notes::leave(cx, integration, id, note);
        }
        match self.identity {
            EventIdentity::Key(key) => DEDUPE_KEYS.put(cx.rows, &key, &id),
            EventIdentity::BodyHash(hash) => BODY_HASHES.put(cx.rows, &hash, &id),
        }
        Ok(id)
    }
}

impl TranslationResult {
    /// Splits the result into the outcome that it has unless it is a repeat, the reason for that, and its events.
    pub fn into_parts(self) -> (Outcome, Option<String>, Vec<Arrival>) {
        match self {
            Self::Events(arrivals) => (Outcome::Accepted, None, arrivals),
            Self::Post { .. } => (Outcome::Accepted, None, Vec::new()),
            Self::Handshake => (Outcome::Handshake, None, Vec::new()),
            Self::Ignored(reason) => (Outcome::Ignored, Some(reason), Vec::new()),
            Self::Rejected(reason) => (Outcome::Rejected, Some(reason), Vec::new()),
            Self::AdapterFailed(reason) => (Outcome::AdapterFailed, Some(reason), Vec::new()),
        }
    }
}

impl Command for Receive {
    type Output = (Outcome, Vec<EventId>);

    fn prefetch(&self, prefetch: &mut PrefetchSet) {
        if let TranslationResult::Events(arrivals) = &self.finding {
            arrivals.iter().filter_map(Arrival::key).for_each(|key| DEDUPE_KEYS.prefetch(prefetch, &key));
            arrivals.iter().take(1).for_each(|arrival| arrival.event.prefetch(prefetch));
        }
    }

    fn sender(&self, directory: &Directory) -> u128 {
        let owner = directory.integrations.get(&self.integration).and_then(|it| it.owner);
        owner.map_or(self.integration.bits(), Id::bits)
    }

    fn apply(self, cx: &mut Context) -> Result<Self::Output> {
        let Self { integration, received_at, status, body_bytes, request, call, finding } = self;
        if !cx.directory.integrations.contains_key(&integration) {
            return Err(integration.not_found());
        }
        let ((outcome, reason, mut arrivals), head) = (finding.into_parts(), cx.head);
        arrivals.iter_mut().try_for_each(|arrival| arrival.judge_chat(cx))?;
        let is_private = arrivals.iter().any(Arrival::is_private);
        let is_verified =
            !arrivals.is_empty() || request.as_ref().is_some_and(|request| !request.proofs.is_empty());
        let is_folded = arrivals.iter().any(|arrival| arrival.event.has_delivery());
        let (mut event_ids, mut is_for_host) = (Vec::new(), false);
        for arrival in arrivals {
            if arrival.hand_to_host(cx)? {
                is_for_host = true;
            } else {
                event_ids.push(arrival.record(cx)?);
            }
        }
        if is_folded && cx.head != head {
            return Ok((outcome, event_ids));
        }

        let mut delivery = Delivery {
            id: cx.new_delivery_id(),
            integration,
            received_at,
            outcome: if outcome == Outcome::Accepted && cx.head == head && !is_for_host {
                Outcome::Duplicate
            } else {
                outcome
            },
            reason,
            status,
            event_ids,
            body_bytes,
            request: request.filter(|_| !is_for_host),
            call: call.filter(|_| !is_for_host),
            is_private,
            replayed_at: None,
        };
        delivery.drop_what_is_not_kept(&cx.directory);
        let outcome = delivery.outcome;
        if !is_verified {
            return delivery.save_unverified(cx).map(|()| (outcome, Vec::new()));
        }
        delivery.save(cx);
        Ok((outcome, delivery.event_ids))
    }
}
