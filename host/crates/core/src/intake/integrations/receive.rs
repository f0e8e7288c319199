//! One request's events, their dedupe keys and its record, in one commit.

use serde::{Deserialize, Serialize};
use wakeline_base::crypto;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id, IntegrationId};
use wakeline_base::key::Key;
use wakeline_base::time::Time;
use wakeline_store::{PrefetchSet, Rows, Table};

use super::deliveries::{Delivery, KeptRequest, Outcome};
use crate::engine::{Command, Context};
use crate::events::{NewEvent, Origin};
use crate::places::chats;
use crate::places::chats::{link_codes, standing};
use crate::work::chains;

const DEDUPE_KEYS: Table<u128, EventId> = Table::new("dedupe_keys");
/// The latest event of each.
const BODY_HASHES: Table<u128, EventId> = Table::new("likenesses");

#[derive(Clone)]
pub struct Receive {
    pub integration: IntegrationId,
    pub received_at: Time,
    pub status: u16,
    pub body_bytes: usize,
    pub request: Option<KeptRequest>,
    pub finding: TranslationResult,
}

/// What became of a request before it reached the engine.
#[derive(Clone)]
pub enum TranslationResult {
    /// At least one.
    Events(Vec<Arrival>),
    /// Only for a mob's webhook.
    Post {
        title: Option<String>,
        body: String,
    },
    Handshake,
    Ignored(String),
    Rejected(String),
    AdapterFailed(String),
}

#[derive(Clone)]
pub struct Arrival {
    pub event: NewEvent,
    pub identity: EventIdentity,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventIdentity {
    /// The adapter's dedupe key.
    Key(u128),
    /// With no key, the request's body, which a repeat shares but so may another event.
    #[serde(rename = "likeness")]
    BodyHash(u128),
}

impl EventIdentity {
    pub fn of_key(integration: IntegrationId, key: &str) -> Self {
        Self::Key(crypto::digest(&[&integration.to_bytes(), key.as_bytes()]))
    }

    pub fn of_body(integration: IntegrationId, body: &[u8]) -> Self {
        Self::BodyHash(crypto::digest(&[&integration.to_bytes(), body]))
    }

    pub fn forget(self, cx: &mut Context, event: EventId) -> Result<()> {
        match self {
            Self::Key(key) => DEDUPE_KEYS.delete(cx.rows, &key),
            Self::BodyHash(hash) if BODY_HASHES.get(cx.rows, &hash)? == Some(event) => {
                BODY_HASHES.delete(cx.rows, &hash)
            }
            Self::BodyHash(_) => {}
        }
        Ok(())
    }
}

impl Arrival {
    pub fn key(&self) -> Option<u128> {
        if let EventIdentity::Key(key) = self.identity { Some(key) } else { None }
    }

    pub fn is_private(&self) -> bool {
        self.event.facts.origin.is_private()
    }

    /// It is a press on a button of ours, or may hold a link code. Neither is ever an event.
    pub(super) fn may_be_for_host(&self) -> bool {
        matches!(&self.event.facts.origin, Origin::Chat { chat, .. } if chat.button_value.is_some())
            || link_codes::find_in(&self.event).is_some()
    }

    /// Acts on a press or on a link code, and says whether it was one.
    fn hand_to_host(&self, cx: &mut Context) -> Result<bool> {
        let Origin::Chat { integration, chat } = &self.event.facts.origin else { return Ok(false) };
        if chat.button_value.is_some() {
            return chats::press(cx, *integration, chat).map(|()| true);
        }
        link_codes::find_in(&self.event)
            .map_or(Ok(false), |code| link_codes::redeem(cx, *integration, chat, code))
    }

    /// Stores what it shows of its chat, unless it is a repeat, and corrects it by all that is stored.
    pub(super) fn judge_chat(&mut self, cx: &mut Context) -> Result<()> {
        let key = self.key();
        let Origin::Chat { integration, chat } = &mut self.event.facts.origin else { return Ok(()) };
        if key.map_or(Ok(None), |key| DEDUPE_KEYS.get(cx.rows, &key))?.is_none() {
            standing::learn(cx, *integration, chat)?;
        }
        standing::correct(cx, *integration, chat)
    }

    /// The event that it is a repeat of.
    pub(super) fn repeats(&self, rows: &dyn Rows) -> Result<Option<EventId>> {
        self.key().map_or(Ok(None), |key| DEDUPE_KEYS.get(rows, &key))
    }

    /// Whether, having no key, it looks like an event that was recorded since this time.
    pub(super) fn has_twin_since(&self, rows: &dyn Rows, time: Time) -> Result<bool> {
        let EventIdentity::BodyHash(hash) = self.identity else { return Ok(false) };
        Ok(BODY_HASHES.get(rows, &hash)?.is_some_and(|latest| latest.created_at() >= time))
    }

    /// The id of the event that it is, or is a repeat of.
    pub(super) fn record(mut self, cx: &mut Context) -> Result<EventId> {
        if let Some(first) = self.repeats(cx.rows)? {
            return Ok(first);
        }
        self.event.identity = Some(self.identity);
        let id = chains::append_arrival(cx, self.event)?;
        match self.identity {
            EventIdentity::Key(key) => DEDUPE_KEYS.put(cx.rows, &key, &id),
            EventIdentity::BodyHash(hash) => BODY_HASHES.put(cx.rows, &hash, &id),
        }
        Ok(id)
    }
}

impl TranslationResult {
    /// Its outcome if it is no repeat, the reason for that, and its events.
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

    fn prefetch(&self, wanted: &mut PrefetchSet) {
        if let TranslationResult::Events(arrivals) = &self.finding {
            arrivals.iter().filter_map(Arrival::key).for_each(|key| DEDUPE_KEYS.prefetch(wanted, &key));
        }
    }

    fn apply(self, cx: &mut Context) -> Result<Self::Output> {
        let Self { integration, received_at, status, body_bytes, request, finding } = self;
        if !cx.directory.integrations.contains_key(&integration) {
            return Err(integration.not_found());
        }
        let ((outcome, reason, mut arrivals), head) = (finding.into_parts(), cx.head);
        arrivals.iter_mut().try_for_each(|arrival| arrival.judge_chat(cx))?;
        let is_private = arrivals.iter().any(Arrival::is_private);
        let is_verified =
            !arrivals.is_empty() || request.as_ref().is_some_and(|request| !request.proofs.is_empty());
        let (mut event_ids, mut is_for_host) = (Vec::new(), false);
        for arrival in arrivals {
            if arrival.hand_to_host(cx)? {
                is_for_host = true;
            } else {
                event_ids.push(arrival.record(cx)?);
            }
        }

        let mut delivery = Delivery {
            id: cx.new_id(),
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
            is_private,
            replayed_at: None,
        };
        delivery.drop_needless_request();
        let outcome = delivery.outcome;
        if !is_verified {
            return delivery.save_unverified(cx).map(|()| (outcome, Vec::new()));
        }
        delivery.save(cx);
        Ok((outcome, delivery.event_ids))
    }
}
