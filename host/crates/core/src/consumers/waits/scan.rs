//! Reading the log on a wait's behalf.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::order::Order;
use wakeline_store::Rows;

use super::judge::{Effort, Verdict};
use super::{Take, Terms};
use crate::access::Viewer;
use crate::events::filters::{Filter, STEPS_PER_RECORD};
use crate::events::log::Selection;
use crate::events::{NamePattern, OpenEvent};

/// How far a wait has got through the log.
#[derive(Clone)]
pub(super) enum Progress {
    Found(Take),
    /// Nothing up to and including here matches.
    ClearTo(Cursor),
}

impl Progress {
    pub(crate) fn clear_to(&self) -> Cursor {
        match self {
            Self::Found(take) => take.event.event_id().cursor().previous(),
            Self::ClearTo(cursor) => *cursor,
        }
    }
}

/// Keeps the events that it has unpacked, for the next wait that wants them.
pub(crate) struct Scanner<'a> {
    rows: &'a dyn Rows,
    unpacked: HashMap<Cursor, Arc<OpenEvent>>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(rows: &'a dyn Rows) -> Self {
        Self { rows, unpacked: HashMap::new() }
    }

    /// Looks for the first match after one cursor and up to another, until the effort is spent.
    pub(crate) fn scan(
        &mut self,
        terms: &Terms,
        viewer: &Viewer,
        [after, until]: [Cursor; 2],
        effort: &mut Effort,
    ) -> Result<Progress> {
        let selections: Vec<_> = terms.branches.iter().map(Filter::selection).collect();
        for event in
            enclosing(&selections).candidates(self.rows, (Excluded(after), Included(until)), Order::Asc)
        {
            let event = event?;
            let cursor = event.id.cursor();
            let stop_short = Ok(Progress::ClearTo(cursor.previous()));
            if effort.left() == 0 {
                return stop_short;
            }
            effort.spend(STEPS_PER_RECORD);
            if !selections.iter().any(|selection| selection.holds(&event.facts))
                || !viewer.may_see(&event.facts.origin)
                || terms.passes_over(self.rows, cursor)?
            {
                continue;
            }
            let event = match self.unpacked.entry(cursor) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(_) if !effort.affords_reading(event.payload.unpacked_len()) => {
                    return stop_short;
                }
                Entry::Vacant(unknown) => unknown.insert(Arc::new(OpenEvent::unpack(event)?)),
            };
            match viewer.admit(event).map_or(Verdict::Passes, |envelope| terms.judge(&envelope, effort)) {
                Verdict::Takes(take) => return Ok(Progress::Found(take)),
                Verdict::Undecided => return stop_short,
                Verdict::Passes => {}
            }
        }
        Ok(Progress::ClearTo(until.max(after)))
    }
}

/// What all the selections have in common.
fn enclosing(selections: &[Selection]) -> Selection {
    let common = |a: Selection, b: Selection| Selection {
        name: if a.name == b.name { a.name } else { NamePattern::everything() },
        integration: a.integration.filter(|_| a.integration == b.integration),
        source_id: a.source_id.filter(|id| Some(id) == b.source_id.as_ref()),
    };
    selections.iter().cloned().reduce(common).unwrap_or_else(Selection::everything)
}
