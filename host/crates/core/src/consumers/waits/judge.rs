//! One wait against one event, within an allowance of work.

use std::sync::Arc;

use wakeline_base::error::Result;
use wakeline_store::Rows;

use super::session::question_of;
use super::{Mapped, Take, Terms};
use crate::access::{Directory, Envelope, Viewer};
use crate::events::Origin;
use crate::events::filters::{BYTES_PER_STEP, Budget, Fault, Filter, HURRIED_STEPS};

/// The steps that may be spent on finding that events do not match.
pub(crate) struct Effort {
    left: u64,
    /// On the engine's thread, where everything else is waiting.
    hurried: bool,
}

pub(crate) enum Verdict {
    Takes(Take),
    Passes,
    /// It cannot be told in a hurry.
    Undecided,
}

impl Effort {
    pub(crate) fn hurried(steps: u64) -> Self {
        Self { left: steps, hurried: true }
    }

    /// Each evaluation gets its full budget, so this can be overdrawn but always decides.
    pub(crate) fn patient(steps: u64) -> Self {
        Self { left: steps, hurried: false }
    }

    pub(crate) fn left(&self) -> u64 {
        self.left
    }

    pub(crate) fn spend(&mut self, steps: u64) {
        self.left = self.left.saturating_sub(steps);
    }

    /// Charges for unpacking, unless that would be more than there is time for.
    pub(crate) fn affords_reading(&mut self, bytes: usize) -> bool {
        let steps = bytes as u64 / BYTES_PER_STEP;
        let affords = !self.hurried || steps <= self.left;
        self.spend(steps);
        affords
    }

    fn budget(&self, most: u64) -> Budget {
        if self.hurried { Budget::hurried(HURRIED_STEPS.min(most)) } else { Budget::full() }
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

    /// In a hurry a match is not charged, since a wait has only one.
    pub(super) fn judge(&self, event: &Envelope, effort: &mut Effort) -> Verdict {
        for (branch, filter) in self.branches.iter().enumerate() {
            let mut budget = effort.budget(effort.left);
            let takes = filter.takes(event, &mut budget);
            if takes == Ok(true) {
                return self.take(event, branch, filter, effort);
            }
            effort.spend(budget.spent() + filter.size() as u64 / BYTES_PER_STEP);
            // Any other error is this event's alone, and leaves the wait as it was.
            if effort.hurried && takes == Err(Fault::OverBudget) {
                return Verdict::Undecided;
            }
        }
        // A question ends only once, so a wait that turns its ending down could only time out.
        let ends = |filter: &Filter| question_of(filter).is_some() && filter.selection().holds(&event.facts);
        let ending = matches!(event.facts.origin, Origin::Question { .. })
            .then(|| self.branches.iter().position(ends));
        ending.flatten().map_or(Verdict::Passes, |branch| {
            let result = Mapped::TurnedDown(event.payload().text().into());
            Verdict::Takes(Take { event: event.receipt(), branch, result })
        })
    }

    fn take(&self, event: &Envelope, branch: usize, filter: &Filter, effort: &mut Effort) -> Verdict {
        let mut budget = effort.budget(u64::MAX);
        let mapped = self.mapping.as_ref().map(|mapping| mapping.apply(filter, event, &mut budget));
        // Results are held until their round ends, and can be large.
        if !effort.hurried {
            effort.spend(budget.spent());
        }
        let result = match mapped {
            None => Mapped::Envelope,
            Some(Ok(value)) => Mapped::Value(value),
            Some(Err(Fault::OverBudget)) if effort.hurried => return Verdict::Undecided,
            Some(Err(fault)) => Mapped::Failed(fault.to_string()),
        };
        Verdict::Takes(Take { event: event.receipt(), branch, result })
    }
}
