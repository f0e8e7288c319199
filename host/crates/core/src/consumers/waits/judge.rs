//! Decides which of a wait's branches take an event.

use std::cell::RefCell;
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_store::Rows;

use super::session::question_of;
use super::{Mapped, Take, Terms, Wait};
use crate::access::{Directory, Envelope, Viewer};
use crate::consumers::dispatch::{Allowance, Matcher, Verdict};
use crate::events::filters::{BYTES_PER_STEP, Filter};
use crate::events::{Event, NamePattern, Origin, Selection};

/// A larger result is made again from the event whenever it is read, so that the event stays its only copy.
const STORED_RESULT_BYTES: usize = 1024;

pub(super) struct Judge<'a> {
    terms: &'a Terms,
    viewer: Viewer,
    made_at: Cursor,
    /// Only the ending of a question counts from here or before.
    after: Cursor,
    /// The branches that can still take something. One that does leaves this, so a scan finds only its first match.
    open: RefCell<Vec<usize>>,
}

impl<'a> Judge<'a> {
    /// Judges for a wait that is yet to be made, and starts after a cursor.
    pub(super) fn looking_back(terms: &'a Terms, viewer: Viewer, after: Cursor) -> Self {
        Self {
            terms,
            viewer,
            made_at: Cursor::MAX,
            after,
            open: Vec::from_iter(0..terms.branches.len()).into(),
        }
    }

    pub(super) fn of(wait: &'a Wait, viewer: Viewer) -> Self {
        let open = Vec::from_iter(wait.open_branches()).into();
        Self { terms: &wait.terms, viewer, made_at: wait.made_at, after: wait.after, open }
    }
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
    type Match = Vec<Take>;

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
        // A question ends only once, so `all_of` could never end without it.
        let is_needed = self.terms.needs_all && matches!(event.facts.origin, Origin::Question { .. });
        Ok(self
            .open
            .borrow()
            .iter()
            .any(|&branch| self.terms.branches[branch].selection().holds(&event.facts))
            && (is_needed || !self.terms.passes_over(rows, event.id.cursor(), self.made_at)?))
    }

    fn reads_payload(&self) -> bool {
        let Terms { mapping, branch_mappings, branches, .. } = self.terms;
        mapping.is_some() || !branch_mappings.is_empty() || branches.iter().any(Filter::reads_payload)
    }

    fn judge(&self, event: &Envelope, allowance: &mut Allowance) -> Verdict<Vec<Take>> {
        let is_question = matches!(event.facts.origin, Origin::Question { .. });
        if event.id.cursor() <= self.after && !is_question {
            return Verdict::Miss;
        }
        let (mut open, mut takes) = (self.open.borrow_mut(), Vec::new());
        for &branch in open.iter() {
            match self.judge_for(branch, event, allowance) {
                Verdict::Undecided => return Verdict::Undecided,
                Verdict::Miss => {}
                Verdict::Match(take) => takes.push(take),
            }
            if !takes.is_empty() && !self.terms.needs_all {
                break;
            }
        }

        // A question ends only once, so a wait that rejects its ending could only time out.
        if is_question && (takes.is_empty() || self.terms.needs_all) {
            let turns_down = |branch: &&usize| {
                let filter = &self.terms.branches[**branch];
                question_of(filter).is_some()
                    && filter.selection().holds(&event.facts)
                    && takes.iter().all(|take| take.branch != **branch)
            };
            let result = Mapped::TurnedDown(event.payload().text().into());
            takes.extend(open.iter().find(turns_down).map(|&branch| Take {
                event: event.receipt(),
                branch,
                result,
            }));
        }
        if takes.is_empty() {
            return Verdict::Miss;
        }
        let goes_on = self.terms.needs_all && !takes.iter().any(Take::has_failed);
        open.retain(|&branch| goes_on && takes.iter().all(|take| take.branch != branch));
        Verdict::Match(takes)
    }

    fn is_satisfied(&self) -> bool {
        self.open.borrow().is_empty()
    }
}

impl Judge<'_> {
    fn judge_for(&self, branch: usize, event: &Envelope, allowance: &mut Allowance) -> Verdict<Take> {
        let filter = &self.terms.branches[branch];
        match allowance.evaluate(|budget| filter.takes(event, budget)) {
            None => return Verdict::Undecided,
            Some(Ok(true)) => {}
            // An error counts as a miss for this event only, and leaves the wait as it was.
            Some(_) => {
                allowance.spend(filter.size() as u64 / BYTES_PER_STEP);
                return Verdict::Miss;
            }
        }
        let mapping = self.terms.mapping_of(branch);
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
