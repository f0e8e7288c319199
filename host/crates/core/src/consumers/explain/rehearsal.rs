//! Tries a filter on past events, without saving anything.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{IntegrationId, SessionId};
use wakeline_base::json::Object;
use wakeline_base::limits;
use wakeline_base::order::Order;

use super::trial::Outcome;
use super::{History, Trial};
use crate::access::{Caller, Viewer};
use crate::engine::Snapshot;
use crate::events::filters::{Filter, with_filter_fields};
use crate::events::{Selection, catalog};

const DEFAULT_EVENTS: usize = 20;

with_filter_fields! {
    /// A filter's fields, and how much history to try them on.
    #[derive(Clone, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub struct FilterTest {
        [
            /// An event name, or one ending in `.*` for all that descend from it.
            event_type: String,
        ]
        ..filter
        [
            /// How many of the latest events to try. The default is 20, and the most is 300.
            #[schema(value_type = Option<u16>, minimum = 1)]
            limit: Option<NonZeroUsize>,
            /// Reads as this session's agent, under the grants that cover its audience.
            session_id: Option<SessionId>,
        ]
    }
}

/// How a filter fared on the latest events.
#[derive(Serialize, ToSchema)]
#[schema(as = FilterTestResult)]
pub struct Rehearsal {
    taken: usize,
    rejected: usize,
    errors: usize,
    warnings: Vec<String>,
    /// If it takes nothing, and that looks like a slip.
    suggestion: Option<String>,
    /// The latest of its name, integration and source, or of its name alone if there are none. Newest first.
    events: Vec<Trial>,
}

impl FilterTest {
    /// Tries the filter on the latest events that the caller may see.
    pub fn run(mut self, at: &Snapshot, caller: &Caller) -> Result<Rehearsal> {
        let Self { limit, session_id, .. } = self;
        let limit = limit.map_or(DEFAULT_EVENTS, usize::from);
        if limit > limits::EXPLAINED_EVENTS {
            return Err(Error::invalid(format!("the most is {}", limits::EXPLAINED_EVENTS)).at("limit"));
        }
        let viewer = Viewer::of_caller(&*at.rows, &at.directory, caller, session_id)?;
        let filter = viewer.pinned(self.take_filter(self.event_type.clone()))?;
        let (mut history, name) = (History::seen_by(at, caller, viewer), &filter.selector.name);

        let mut events = try_latest(&filter, filter.selection(), limit, &mut history)?;
        if events.is_empty() {
            events = try_latest(&filter, Selection::named(name.clone()), limit, &mut history)?;
        }
        let count = |outcome| events.iter().filter(|trial| trial.outcome == outcome).count();
        let nearest = events.iter().max_by_key(|trial| trial.nearness());
        Ok(Rehearsal {
            taken: count(Outcome::Taken),
            rejected: count(Outcome::Rejected),
            errors: count(Outcome::Error),
            warnings: Vec::from_iter(catalog::warning(&at.directory, name)),
            suggestion: nearest.filter(|trial| trial.outcome != Outcome::Taken).and_then(Trial::suggestion),
            events,
        })
    }
}

fn try_latest(
    filter: &Filter,
    selection: Selection,
    most: usize,
    history: &mut History,
) -> Result<Vec<Trial>> {
    let mut events = history.events(selection, [Cursor::MIN, Cursor::MAX], Order::Desc)?;
    let mut trials = Vec::new();
    while trials.len() < most
        && let Some(event) = events.next(history)?
    {
        trials.push(Trial::of(filter, &event, history));
    }
    Ok(trials)
}
