//! Decides whether one event ends one wait.

use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_store::Rows;

use super::session::question_of;
use super::{Mapped, Take, Terms};
use crate::access::{Directory, Envelope, Viewer};
use crate::consumers::dispatch::{Allowance, Matcher, Verdict};
use crate::events::filters::{BYTES_PER_STEP, Filter};
use crate::events::{Event, NamePattern, Origin, Selection};

/// A larger result is made again from the event whenever it is read, so that the event stays its only copy.
const STORED_RESULT_BYTES: usize = 1024;

pub(super) struct Judge<'a> {
    pub(super) terms: &'a Terms,
    pub(super) viewer: Viewer,
    pub(super) made_at: Cursor,
}

impl Terms {
    pub(super) fn viewer(&self, rows: &dyn Rows, directory: &Arc<Directory>) -> Result<Option<Viewer>> {
        Viewer::of_principal(
            rows,
            directory,
            self.principal,
            self.session.map(|session| (session, self.mode)),
        )
    }
}

impl Matcher for Judge<'_> {
    type Match = Take;

    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    /// Returns a selection that covers all the branches.
    fn selection(&self) -> Selection {
        let common = |a: Selection, b: Selection| Selection {
            name: if a.name == b.name { a.name } else { NamePattern::everything() },
            integration: a.integration.filter(|_| a.integration == b.integration),
            source_id: a.source_id.filter(|id| Some(id) == b.source_id.as_ref()),
        };
        self.terms.branches.iter().map(Filter::selection).reduce(common).unwrap_or_else(Selection::everything)
    }

    fn wants(&self, rows: &dyn Rows, event: &Event) -> Result<bool> {
        Ok(self.terms.branches.iter().any(|filter| filter.selection().holds(&event.facts))
            && !self.terms.passes_over(rows, event.id.cursor(), self.made_at)?)
    }

    fn reads_payload(&self) -> bool {
        self.terms.mapping.is_some() || self.terms.branches.iter().any(Filter::reads_payload)
    }

    fn judge(&self, event: &Envelope, allowance: &mut Allowance) -> Verdict<Take> {
        let branches = &self.terms.branches;
        for (branch, filter) in branches.iter().enumerate() {
            match allowance.evaluate(|budget| filter.takes(event, budget)) {
                None => return Verdict::Undecided,
                Some(Ok(true)) => return self.take(event, branch, allowance),
                // An error counts as a miss for this event only, and leaves the wait as it was.
                Some(_) => allowance.spend(filter.size() as u64 / BYTES_PER_STEP),
            }
        }
        // A question ends only once, so a wait that rejects its ending could only time out.
        let ends = |filter: &Filter| question_of(filter).is_some() && filter.selection().holds(&event.facts);
        let ending =
            matches!(event.facts.origin, Origin::Question { .. }).then(|| branches.iter().position(ends));
        ending.flatten().map_or(Verdict::Miss, |branch| {
            let result = Mapped::TurnedDown(event.payload().text().into());
            Verdict::Match(Take { event: event.receipt(), branch, result })
        })
    }
}

impl Judge<'_> {
    fn take(&self, event: &Envelope, branch: usize, allowance: &mut Allowance) -> Verdict<Take> {
        let (filter, mapping) = (&self.terms.branches[branch], self.terms.mapping.as_ref());
        let result = match mapping.map(|it| allowance.evaluate(|budget| it.apply(filter, event, budget))) {
            None => Mapped::Envelope,
            Some(None) => return Verdict::Undecided,
            Some(Some(Ok(value))) if value.text().len() > STORED_RESULT_BYTES => Mapped::OnReading,
            Some(Some(Ok(value))) => Mapped::Value(value),
            Some(Some(Err(fault))) => Mapped::Failed(fault.to_string()),
        };
        Verdict::Match(Take { event: event.receipt(), branch, result })
    }
}
