//! Reads a stretch of the log for one consumer, within an allowance of work.

use std::collections::HashMap;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::order::Order;
use wakeline_store::Rows;

use crate::access::{Envelope, Viewer};
use crate::events::filters::{
    BYTES_PER_SPLITTING_STEP, BYTES_PER_STEP, Budget, Fault, HURRIED_STEPS, STEPS_PER_RECORD,
};
use crate::events::{Event, OpenEvent, Selection};

/// A scanner lets go of the payloads that it has kept once they come to this.
const KEPT_PAYLOAD_BYTES: usize = 16 << 20;

/// Decides which events one consumer takes.
pub(crate) trait Matcher {
    type Match;

    /// Whether an event that the viewer may not see uses up the allowance. It must not where the caller is told
    /// that the scan stopped short, since that would give the event away.
    const COUNTS_HIDDEN: bool = true;

    fn viewer(&self) -> &Viewer;

    /// The part of the log outside which it takes nothing.
    fn selection(&self) -> Selection;

    /// Lets it pass over a selected event without having that unpacked.
    fn wants(&self, _: &dyn Rows, _: &Event) -> Result<bool> {
        Ok(true)
    }

    /// Whether judging an event may look into its payload.
    fn reads_payload(&self) -> bool;

    fn judge(&self, event: &Envelope, allowance: &mut Allowance) -> Verdict<Self::Match>;

    /// Whether the matches that it has found are all that its consumer can take.
    fn is_satisfied(&self) -> bool {
        false
    }
}

pub(crate) enum Verdict<M> {
    Match(M),
    Miss,
    /// It cannot be told in a hurry.
    Undecided,
}

/// The steps that judging some events may take.
pub(crate) struct Allowance {
    left: u64,
    spent: u64,
    is_hurried: bool,
}

impl Allowance {
    /// For the writer, where everything else is waiting. An evaluation that does not fit is left undecided.
    pub(crate) fn hurried(steps: u64) -> Self {
        Self { left: steps, spent: 0, is_hurried: true }
    }

    /// For any other thread. Each evaluation gets its full budget, so this can be overdrawn but always decides.
    pub(crate) fn patient(steps: u64) -> Self {
        Self { left: steps, spent: 0, is_hurried: false }
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent
    }

    pub(crate) fn spend(&mut self, steps: u64) {
        (self.left, self.spent) = (self.left.saturating_sub(steps), self.spent + steps);
    }

    /// Runs one evaluation and charges for it. Gives nothing if a hurry cut it short.
    pub(crate) fn evaluate<T>(
        &mut self,
        run: impl FnOnce(&mut Budget) -> Result<T, Fault>,
    ) -> Option<Result<T, Fault>> {
        let mut budget =
            if self.is_hurried { Budget::hurried(HURRIED_STEPS.min(self.left)) } else { Budget::full() };
        let outcome = run(&mut budget);
        self.spend(budget.spent());
        Some(outcome).filter(|outcome| !(self.is_hurried && matches!(outcome, Err(Fault::OverBudget))))
    }

    /// Charges for unpacking a payload, unless that would be more than there is time for.
    fn affords_reading(&mut self, bytes: usize) -> bool {
        let steps = bytes as u64 / if self.is_hurried { BYTES_PER_SPLITTING_STEP } else { BYTES_PER_STEP };
        let affords = !self.is_hurried || steps <= self.left;
        self.spend(if affords { steps } else { 0 });
        affords
    }
}

/// What a stretch of the log held for one consumer.
#[derive(Clone)]
pub(crate) struct Scan<M> {
    pub(crate) matches: Vec<(Cursor, M)>,
    /// Every match up to and including here is among those.
    pub(crate) clear_to: Cursor,
}

impl<M> Scan<M> {
    pub(crate) fn empty(clear_to: Cursor) -> Self {
        Self { matches: Vec::new(), clear_to }
    }
}

/// Keeps the events that it has lately unpacked, for the next consumer that wants them.
pub(crate) struct Scanner<'a> {
    rows: &'a dyn Rows,
    unpacked: HashMap<Cursor, Arc<OpenEvent>>,
    unpacked_bytes: usize,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(rows: &'a dyn Rows) -> Self {
        Self { rows, unpacked: HashMap::new(), unpacked_bytes: 0 }
    }

    pub(crate) fn rows(&self) -> &'a dyn Rows {
        self.rows
    }

    /// Looks after one cursor and up to another, until it has the `most` matches, the matcher is satisfied or the allowance is spent.
    pub(crate) fn scan<M: Matcher>(
        &mut self,
        matcher: &M,
        [after, until]: [Cursor; 2],
        most: usize,
        allowance: &mut Allowance,
    ) -> Result<Scan<M::Match>> {
        let (selection, viewer, mut matches) = (matcher.selection(), matcher.viewer(), Vec::new());
        for event in selection.candidates(self.rows, (Excluded(after), Included(until)), Order::Asc) {
            let event = event?;
            let cursor = event.id.cursor();
            let is_shown = selection.holds(&event.facts) && viewer.may_see_at(&event.facts.origin, cursor);
            if !is_shown && !M::COUNTS_HIDDEN {
                continue;
            }
            let verdict = match allowance.left {
                0 => Verdict::Undecided,
                _ if is_shown && matcher.wants(self.rows, &event)? => {
                    self.judge(matcher, event, allowance)?
                }
                _ => Verdict::Miss,
            };
            allowance.spend(STEPS_PER_RECORD);
            match verdict {
                Verdict::Undecided => return Ok(Scan { matches, clear_to: cursor.previous() }),
                Verdict::Match(found) => matches.push((cursor, found)),
                Verdict::Miss => {}
            }
            if matches.len() == most || matcher.is_satisfied() {
                return Ok(Scan { matches, clear_to: cursor });
            }
        }
        Ok(Scan { matches, clear_to: until.max(after) })
    }

    fn judge<M: Matcher>(
        &mut self,
        matcher: &M,
        event: Event,
        allowance: &mut Allowance,
    ) -> Result<Verdict<M::Match>> {
        let (cursor, bytes) = (event.id.cursor(), event.payload_bytes());
        if !self.unpacked.contains_key(&cursor) {
            if !allowance.affords_reading(bytes) {
                return Ok(Verdict::Undecided);
            }
            if self.unpacked_bytes > KEPT_PAYLOAD_BYTES {
                *self = Self::new(self.rows);
            }
            self.unpacked.insert(cursor, OpenEvent::unpack(self.rows, event)?);
            self.unpacked_bytes += bytes;
        }
        let envelope = matcher.viewer().admit(&self.unpacked[&cursor]);
        Ok(envelope.map_or(Verdict::Miss, |envelope| matcher.judge(&envelope, allowance)))
    }
}
