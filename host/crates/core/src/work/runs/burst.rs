//! Gathers the events that come close together under one key into one run.
//!
//! A burst is a run from its first event on, so each event is in the ledger at once, and whatever cancels runs
//! finds it. While it collects, it stands in no line and counts toward no limit. It is admitted when it closes.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{EventId, Id, IntegrationId, RunId};
use wakeline_base::limits;
use wakeline_base::time::Span;
use wakeline_store::{Rows, Table, page};

use super::lists::RUNS_BY_EVENT;
use super::queue::{self, Hold};
use super::{Cause, Lane, Reason, Run, Venue};
use crate::engine::Context;

pub(super) const BURST_EVENTS: Table<(RunId, EventId), ()> = Table::new("burst_events");

/// One run starts when the key has been quiet for `period`, or at either bound.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Debounce {
    period: Span,
    /// The longest from a burst's first event to its run. The default and the most is 24 hours.
    max_wait: Option<Span>,
    /// The most events in one run. The default and the most is 1,000.
    max_events: Option<u32>,
}

impl Debounce {
    pub(crate) fn check(self) -> Result<Self> {
        let period = self.period.within(limits::BURST_TIME).at("period")?;
        if self
            .max_wait
            .map(|span| span.within(limits::BURST_TIME))
            .transpose()
            .at("max_wait")?
            .is_some_and(|it| it < period)
        {
            return Err(Error::invalid("it must be no shorter than `period`").at("max_wait"));
        }
        if !(1..=limits::BURST_EVENTS).contains(&self.max_events()) {
            return Err(Error::invalid(format!("it must be 1 to {}", limits::BURST_EVENTS)).at("max_events"));
        }
        Ok(self)
    }

    fn max_wait(self) -> Duration {
        self.max_wait.map_or(limits::BURST_TIME, |span| span.0)
    }

    fn max_events(self) -> u32 {
        self.max_events.unwrap_or(limits::BURST_EVENTS)
    }
}

/// What a run that stands for a burst knows of its events. The last of them is the run's cause.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Burst {
    pub(super) events: u32,
    payload_bytes: usize,
    /// The run needs a grant on each of these.
    pub(super) sources: BTreeSet<IntegrationId>,
}

/// An event that a routine has taken.
pub(crate) struct BurstEvent {
    pub(crate) cause: Cause,
    pub(crate) payload_bytes: usize,
    /// Where an answer to it would go.
    pub(crate) venue: Venue,
}

/// Adds an event to the burst that is being collected for a lane, and says whether it could. A burst that cannot
/// take the event is closed, so that the event's own run comes after it.
pub(crate) fn join_burst(
    cx: &mut Context,
    lane: Lane,
    event: &BurstEvent,
    debounce: Option<Debounce>,
) -> Result<bool> {
    let Some(mut run) = cx.queue.collecting_for(lane).map(|id| super::get(cx.rows, id)).transpose()? else {
        return Ok(false);
    };
    // A timer can be late, when many are due at once.
    let is_open = run.due_at.is_some_and(|due| cx.now < due) && run.reason_to_stop(cx)?.is_none();
    let has_room = |debounce: &Debounce| {
        run.burst.as_ref().is_some_and(|burst| {
            burst.events < debounce.max_events()
                && burst.payload_bytes + event.payload_bytes <= limits::BURST_BYTES
        })
    };
    match debounce.filter(|debounce| is_open && has_room(debounce)) {
        Some(debounce) => run.collect(cx, event, debounce).map(|()| true),
        None => run.close_burst(cx).map(|()| false),
    }
}

impl Run {
    /// Makes a run that has just been recorded the burst of its event.
    pub(crate) fn open_burst(
        &mut self,
        cx: &mut Context,
        event: &BurstEvent,
        debounce: Debounce,
    ) -> Result<()> {
        self.queue(cx, Some(Reason::Collecting), Some(Hold::Burst));
        self.collect(cx, event, debounce)
    }

    fn collect(&mut self, cx: &mut Context, event: &BurstEvent, debounce: Debounce) -> Result<()> {
        let BurstEvent { cause, payload_bytes, venue } = event;
        BURST_EVENTS.put(cx.rows, &(self.id, cause.event), &());
        RUNS_BY_EVENT.put(cx.rows, &(cause.event.cursor(), self.id), &());
        (self.cause, self.cursor, self.venue) = (Some(*cause), cause.event.cursor(), venue.clone());
        let burst = self.burst.get_or_insert_default();
        burst.events += 1;
        burst.payload_bytes += payload_bytes;
        burst.sources.extend(cause.integration);

        let due = (cx.now + debounce.period.0).min(self.id.created_at() + debounce.max_wait());
        if burst.events >= debounce.max_events() || due <= cx.now {
            return self.close_burst(cx);
        }
        self.set_due(cx, Some(due));
        self.save(cx);
        Ok(())
    }

    pub(super) fn close_burst(&mut self, cx: &mut Context) -> Result<()> {
        if let Some(ending) = self.reason_to_stop(cx)? {
            return self.stop(cx, ending);
        }
        self.set_due(cx, None);
        queue::leave(cx, self)?;
        self.admit(cx)
    }

    /// Returns the events that started the run, in order.
    pub(super) fn events(&self, rows: &dyn Rows) -> Result<Vec<EventId>> {
        match self.burst {
            Some(_) => page::all_under(&BURST_EVENTS, rows, self.id),
            None => Ok(Vec::from_iter(self.cause.map(|cause| cause.event))),
        }
    }
}
