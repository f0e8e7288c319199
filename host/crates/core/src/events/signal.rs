//! Signals: events that callers send through the API.

use serde_json::json;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::EventId;
use wakeline_base::json::Document;
use wakeline_base::text;

use super::{Facts, NewEvent, Origin, log};
use crate::access::{Caller, Change};
use crate::engine::Context;

/// Records an event that a caller defines, for anyone in the organisation to wait on.
#[derive(Clone)]
pub struct SendSignal(NewEvent);

impl SendSignal {
    /// Checks a signal's name and payload. The prefix `signal.` is optional, and the source defaults to the name.
    pub fn new(name: &str, source_id: Option<&str>, payload: Document) -> Result<Self> {
        if !payload.root().is_object() {
            return Err(Error::invalid("a signal's body must be a JSON object"));
        }
        let name = name.trim();
        let prefixed = name.split_once('.').filter(|(first, _)| first.eq_ignore_ascii_case("signal"));
        let name = prefixed.map_or(name, |(_, rest)| rest);
        let facts = Facts {
            name: format!("signal.{name}").parse().at("name")?,
            origin: Origin::Signal,
            source_id: text::label(source_id.unwrap_or(name)).at("source_id")?,
            occurred_at: None,
            extra_meta: None,
            echo_key: None,
        };
        Ok(Self(NewEvent::new(facts, payload)))
    }
}

impl Change for SendSignal {
    type Output = EventId;

    fn apply(mut self, caller: &Caller, cx: &mut Context) -> Result<EventId> {
        self.0.facts.extra_meta = Some(Document::of(&json!({ "sender_id": caller.id() })));
        log::append(cx, self.0)
    }
}
