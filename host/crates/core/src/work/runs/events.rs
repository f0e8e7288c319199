//! Lists the events that started a run, for whoever cannot take a whole burst at once.

use std::ops::RangeBounds;

use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, RunId};
use wakeline_store::page::{Page, Paging, Position};

use crate::access::{Caller, Envelope, Viewer};
use crate::consumers::routines::EventMapper;
use crate::engine::Snapshot;
use crate::events::filters::MappedEvent;
use crate::events::log;

/// One of the events that started a run.
#[derive(Serialize, ToSchema)]
pub struct RunEvent {
    event_id: EventId,
    /// The event's envelope, or what the routine's `payload_mapping` makes of it.
    #[schema(value_type = Object)]
    envelope: MappedEvent,
}

/// Lists those of a run's events that the caller may see, as the run is handed them.
pub fn events_page(
    at: &Snapshot,
    caller: &Caller,
    id: RunId,
    paging: Paging<Position>,
) -> Result<Page<RunEvent>> {
    let rows = &*at.rows;
    // A confined run cannot see its own record, but has been handed its events.
    let run = if caller.run() == Some(id) {
        super::get(rows, id)
    } else {
        super::visible(rows, &at.directory, caller, id)
    }?;
    let (viewer, mapper) = (at.viewer(caller)?, EventMapper::of(rows, run.routine())?);
    let remaining = paging.remaining(Position(0), Position(usize::MAX));
    let places = run.events(rows)?.into_iter().enumerate().map(|(place, event)| (Position(place), event));
    let places = paging.order.arrange(places.filter(|(place, _)| remaining.contains(place)));
    let read = |(place, event_id)| -> Result<_> {
        let envelope = open(at, &viewer, event_id)?.map(|event| mapper.map_or_keep(event));
        Ok(envelope.map(|envelope| (place, RunEvent { event_id, envelope })))
    };
    paging.take_sized(places.filter_map(|it| read(it).transpose()), |it| it.envelope.bytes())
}

pub(super) fn open(at: &Snapshot, viewer: &Viewer, id: EventId) -> Result<Option<Envelope>> {
    log::get(&*at.rows, id)?.map_or(Ok(None), |event| viewer.open(&*at.rows, event))
}
