//! The log as whoever asks may see it, read with a bounded effort however long it is.

use std::collections::HashSet;
use std::ops::Bound::{Excluded, Included};

use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Kind, Result};
use wakeline_base::ids::{EventId, SessionId};
use wakeline_base::limits;
use wakeline_base::order::Order;

use crate::access::{Caller, Envelope, Viewer};
use crate::engine::Snapshot;
use crate::events::filters::{BYTES_PER_STEP, STEPS_PER_RECORD};
use crate::events::log::{self};
use crate::events::{Event, Selection};

/// After the first, and up to the second.
pub(crate) type Stretch = [Cursor; 2];

pub struct History<'a> {
    pub at: &'a Snapshot,
    pub caller: &'a Caller,
    /// The caller as themselves, and in a session if they may act there.
    viewers: Vec<Viewer>,
    steps_left: u64,
    read: HashSet<Cursor>,
}

impl<'a> History<'a> {
    pub fn new(at: &'a Snapshot, caller: &'a Caller, session: Option<SessionId>) -> Result<Self> {
        let mut viewers = vec![at.viewer(caller)?];
        match session.map(|id| Viewer::of_caller(&*at.rows, &at.directory, caller, Some(id))) {
            Some(Err(refusal)) if matches!(refusal.kind, Kind::NotFound | Kind::Forbidden) => {}
            in_session => viewers.extend(in_session.transpose()?),
        }
        Ok(Self { viewers, ..Self::blind(at, caller) })
    }

    /// Only as this viewer, whom the caller has been found to stand for.
    pub(crate) fn seen_by(at: &'a Snapshot, caller: &'a Caller, viewer: Viewer) -> Self {
        Self { viewers: vec![viewer], ..Self::blind(at, caller) }
    }

    fn blind(at: &'a Snapshot, caller: &'a Caller) -> Self {
        Self { at, caller, viewers: Vec::new(), steps_left: limits::EXPLANATION_STEPS, read: HashSet::new() }
    }

    pub(crate) fn viewers(&self) -> &[Viewer] {
        &self.viewers
    }

    pub(crate) fn spend(&mut self, steps: u64) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    pub fn get(&mut self, id: EventId) -> Result<Option<Envelope>> {
        log::get(&*self.at.rows, id)?.map_or(Ok(None), |event| self.open(event))
    }

    /// The selected events at one end of a stretch, less those that were given before.
    pub fn events(&self, selection: Selection, [after, until]: Stretch, order: Order) -> Result<Events<'a>> {
        let records =
            selection.candidates_for(&*self.at.rows, None, (Excluded(after), Included(until)), order)?;
        Ok(Events { records: Box::new(records.take(limits::EXPLAINED_EVENTS)), selection })
    }

    /// So that the next search can have the same events.
    pub(crate) fn rewind(&mut self) {
        self.read.clear();
    }

    fn open(&mut self, event: Event) -> Result<Option<Envelope>> {
        let Some(viewer) = self.viewers.iter().find(|viewer| viewer.may_see(&event.facts.origin)) else {
            return Ok(None);
        };
        let bytes = event.payload_bytes() as u64;
        let envelope = viewer.open(&*self.at.rows, event);
        self.spend(bytes / BYTES_PER_STEP);
        envelope
    }
}

pub struct Events<'a> {
    records: Box<dyn Iterator<Item = Result<Event>> + 'a>,
    selection: Selection,
}

impl Events<'_> {
    pub fn next(&mut self, history: &mut History) -> Result<Option<Envelope>> {
        while history.steps_left > 0
            && let Some(event) = self.records.next().transpose()?
        {
            history.spend(STEPS_PER_RECORD);
            if self.selection.holds(&event.facts)
                && history.read.insert(event.id.cursor())
                && let Some(envelope) = history.open(event)?
            {
                return Ok(Some(envelope));
            }
        }
        Ok(None)
    }
}
