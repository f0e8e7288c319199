//! A routine's `payload_mapping`, which shapes the event that its runs are handed.
//!
//! It is stored apart from the routine and applied when a job is read, so it costs the writer nothing when the
//! routine fires.

use wakeline_base::error::{Error, Result};
use wakeline_base::ids::RoutineId;
use wakeline_base::limits;
use wakeline_store::{Rows, Table};

use super::Routine;
use crate::access::Envelope;
use crate::engine::Context;
use crate::events::filters::{Budget, Filter, MappedEvent, Mapping};

const MAPPINGS: Table<RoutineId, Mapping> = Table::new("routine_mappings");

/// Reading a job fails with this code if its routine's mapping fails. Whoever holds the lease then fails the run.
pub const MAPPING_ERROR: &str = "mapping_error";

impl Routine {
    pub(super) fn mapping(&self, rows: &dyn Rows) -> Result<Option<Mapping>> {
        if self.mapping_bytes == 0 { Ok(None) } else { MAPPINGS.get(rows, &self.id) }
    }

    /// Stores or removes the mapping. The caller must then save the routine.
    pub(super) fn set_mapping(&mut self, cx: &mut Context, mapping: Option<&Mapping>) {
        match mapping {
            Some(mapping) => MAPPINGS.put(cx.rows, &self.id, mapping),
            None if self.mapping_bytes > 0 => MAPPINGS.delete(cx.rows, &self.id),
            None => {}
        }
        self.mapping_bytes = mapping.map_or(0, Mapping::size);
    }
}

/// Hands events to a run as its routine, as it is now, maps them.
pub(crate) struct EventMapper(Option<(Mapping, Filter)>);

impl EventMapper {
    pub(crate) fn of(rows: &dyn Rows, routine: Option<RoutineId>) -> Result<Self> {
        let Some(id) = routine else { return Ok(Self(None)) };
        let Some(mapping) = MAPPINGS.get(rows, &id)? else { return Ok(Self(None)) };
        let filter = super::get(rows, id)?.and_then(|routine| Some(routine.watch()?.filter.clone()));
        let filter = filter.ok_or_else(|| Error::internal("a mapping has outlived its trigger"))?;
        // A result may be large. Taking room for it also keeps the evaluation off the threads that serve requests.
        rows.reserve(limits::API_BODY_BYTES)?;
        Ok(Self(Some((mapping, filter))))
    }

    /// Fails with [`MAPPING_ERROR`].
    pub(crate) fn map(&self, event: &Envelope) -> Result<MappedEvent> {
        let Some((mapping, filter)) = &self.0 else { return Ok(MappedEvent::Envelope(event.clone())) };
        mapping.apply(filter, event, &mut Budget::full()).map(MappedEvent::Mapped).map_err(|fault| {
            Error::invalid(format!("`payload_mapping` failed on {}: {fault}", event.id)).code(MAPPING_ERROR)
        })
    }

    /// Gives the whole envelope if the mapping fails on it.
    pub(crate) fn map_or_keep(&self, event: Envelope) -> MappedEvent {
        self.map(&event).unwrap_or(MappedEvent::Envelope(event))
    }
}
