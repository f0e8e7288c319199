//! The events of the log that one filter takes, as one viewer may see them.

use std::ops::Bound::{Excluded, Included};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{At, Error, Kind, Result};
use wakeline_base::ids::{Id, IntegrationId, SessionId};
use wakeline_base::json::{Document, Object};
use wakeline_base::limits;
use wakeline_base::order::Order;

use crate::access::grants::Use;
use crate::access::{Caller, Envelope, Viewer};
use crate::engine::Snapshot;
use crate::events::filters::{BYTES_PER_STEP, Budget, Filter, FilterSpec, STEPS_PER_RECORD};
use crate::events::{NamePattern, catalog, log};

pub const UNKNOWN_EVENT: &str = "unknown_event";

/// One read stops after this much work, and says that there is more.
const STEPS_PER_READ: u64 = 2_000_000;

/// Which events of a name are wanted. All the parts that are given must hold.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    integration_id: Option<IntegrationId>,
    source_id: Option<String>,
    /// Values that dotted paths must equal, as in `{"event.number": 7}`.
    #[serde(rename = "match")]
    #[schema(value_type = Option<Object>)]
    equalities: Option<Object>,
    /// A CEL expression over `event`, `meta` and `params`.
    condition: Option<String>,
    #[schema(value_type = Option<Object>)]
    params: Option<Object>,
    /// Reads as this session's agent, under the grants that cover its audience.
    session_id: Option<SessionId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Feed {
    /// As it was asked for.
    pub name: String,
    pub filter: Filter,
    pub session: Option<SessionId>,
}

/// Where reading starts.
#[derive(Clone, Copy)]
pub struct Start {
    pub cursor: Cursor,
    /// Events that the reader has not had may lie before it.
    pub is_truncated: bool,
}

pub struct FeedPage {
    pub events: Vec<Envelope>,
    /// Every match up to here is among `events`.
    pub cursor: Cursor,
    pub has_more: bool,
}

fn require_known(at: &Snapshot, name: &NamePattern) -> Result<()> {
    catalog::warning(&at.directory, name)
        .map_or(Ok(()), |why| Err(Error::new(Kind::NotFound, UNKNOWN_EVENT, why)))
}

impl Feed {
    pub fn new(name: &str, arguments: Arguments, at: &Snapshot, caller: &Caller) -> Result<Self> {
        let Arguments { integration_id, source_id, equalities, condition, params, session_id } = arguments;
        let pattern =
            name.parse().map_err(|error: Error| Error::new(Kind::NotFound, UNKNOWN_EVENT, error.message))?;
        require_known(at, &pattern)?;
        let spec =
            FilterSpec { event_type: name.into(), integration_id, source_id, equalities, condition, params };
        let filter =
            Viewer::of_caller(&*at.rows, &at.directory, caller, session_id)?.pinned(spec).at("arguments")?;
        Ok(Self { name: name.into(), filter, session: session_id })
    }

    /// Refuses a caller who has lost the right to it, and everyone once its name has gone.
    pub fn viewer(&self, at: &Snapshot, caller: &Caller) -> Result<Viewer> {
        require_known(at, &self.filter.selector.name)?;
        let viewer = Viewer::of_caller(&*at.rows, &at.directory, caller, self.session)?;
        self.filter.selector.integration.map(|id| viewer.require(Use::Watch, id)).transpose()?;
        Ok(viewer)
    }

    /// With no cursor, that is now.
    pub fn start(
        &self,
        at: &Snapshot,
        viewer: &Viewer,
        cursor: Option<Cursor>,
        max_age: Option<Duration>,
    ) -> Result<Start> {
        let (rows, head) = (&*at.rows, log::head(&*at.rows)?);
        let asked = cursor.unwrap_or(head);
        let kept = asked.clamp(log::tail(rows)?, head);
        let recent = max_age.map_or(Ok(kept), |age| log::cursor_at(rows, at.now - age))?.max(kept);
        let skips_a_match = self.read_until(at, viewer, [kept, recent], 0)?.has_more;
        Ok(Start { cursor: recent, is_truncated: kept != asked || skips_a_match })
    }

    pub fn read(&self, at: &Snapshot, viewer: &Viewer, after: Cursor, most: usize) -> Result<FeedPage> {
        self.read_until(at, viewer, [after, log::head(&*at.rows)?], most)
    }

    fn read_until(
        &self,
        at: &Snapshot,
        viewer: &Viewer,
        [after, until]: [Cursor; 2],
        most: usize,
    ) -> Result<FeedPage> {
        let (selection, mut events, mut steps) = (self.filter.selection(), Vec::new(), 0);
        for event in selection.candidates(&*at.rows, (Excluded(after), Included(until)), Order::Asc) {
            // What the viewer may not see counts for nothing, or `has_more` would tell of it.
            let event = Some(event?).filter(|event| selection.holds(&event.facts));
            let Some(envelope) = event.map_or(Ok(None), |event| viewer.open(event))? else { continue };
            let mut budget = Budget::full();
            let takes = self.filter.takes(&envelope, &mut budget) == Ok(true);
            if steps >= STEPS_PER_READ || takes && events.len() == most {
                return Ok(FeedPage { events, cursor: envelope.id.cursor().previous(), has_more: true });
            }
            steps +=
                STEPS_PER_RECORD + budget.spent() + envelope.payload().text().len() as u64 / BYTES_PER_STEP;
            events.extend(takes.then_some(envelope));
        }
        Ok(FeedPage { events, cursor: until, has_more: false })
    }

    /// An event in the form that MCP's Events give it, less the cursor.
    pub fn occurrence(&self, envelope: &Envelope) -> Value {
        let data = Document::of(envelope);
        let mut occurrence = json!({
            "eventId": envelope.id,
            "name": self.name,
            "timestamp": envelope.facts.occurred_at.unwrap_or(envelope.id.created_at()),
            "data": data.root().abridged(limits::OCCURRENCE_BYTES),
        });
        if data.text().len() > limits::OCCURRENCE_BYTES {
            occurrence["_meta"] = json!({ "wakeline/abridged": true });
        }
        occurrence
    }

    /// The same, with the cursor just past it.
    pub fn placed_occurrence(&self, envelope: &Envelope) -> Value {
        let mut occurrence = self.occurrence(envelope);
        occurrence["cursor"] = json!(envelope.id.cursor());
        occurrence
    }
}
