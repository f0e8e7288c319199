//! Visits ranges of rows for as long as a command's budget lasts, and resumes from there in a later command.

use std::ops::{Bound, RangeBounds};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_store::Table;

use super::Context;

const ROWS_PER_READ: usize = 24;

/// The point that a walk has reached.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The number of ranges that are finished.
    pub(crate) step: usize,
    /// The last key that was visited in the next range.
    pub(crate) after: Option<Vec<u8>>,
}

/// The code that drives a walk runs again from its top in each command, and must ask for the same ranges in
/// the same order. Those that are finished, or come after the point where the budget ran out, are passed over.
pub(crate) struct Walk {
    position: Position,
    ranges_met: usize,
    /// A command whose only purpose is to resume the walk visits one row whatever that costs.
    owes_a_row: bool,
}

impl Walk {
    /// Begins a walk, within a command that has other things to do.
    pub(crate) fn begin() -> Self {
        Self { position: Position::default(), ranges_met: 0, owes_a_row: false }
    }

    pub(crate) fn resume(position: Position) -> Self {
        Self { position, ranges_met: 0, owes_a_row: true }
    }

    /// Returns the position at which to resume, unless the walk is finished.
    pub(crate) fn rest(self) -> Option<Position> {
        Some(self.position).filter(|position| position.step < self.ranges_met)
    }

    /// Visits each row of a range.
    pub(crate) fn each<K: Key + Clone, V: Serialize + DeserializeOwned>(
        &mut self,
        cx: &mut Context,
        table: &Table<K, V>,
        (keys, order): (impl RangeBounds<K>, Order),
        mut visit: impl FnMut(&mut Context, K, V) -> Result<()>,
    ) -> Result<()> {
        self.ranges_met += 1;
        while self.position.step + 1 == self.ranges_met && (self.owes_a_row || cx.has_budget()) {
            let (mut start, mut end) = (keys.start_bound().cloned(), keys.end_bound().cloned());
            if let Some(mut last) = self.position.after.as_deref() {
                let last =
                    K::read(&mut last).ok_or_else(|| Error::internal("a walk's position cannot be read"))?;
                *(if order == Order::Asc { &mut start } else { &mut end }) = Bound::Excluded(last);
            }
            let rows =
                table.scan(cx.rows, (start, end), order).take(ROWS_PER_READ).collect::<Result<Vec<_>>>()?;
            let is_last_read = rows.len() < ROWS_PER_READ;
            for (key, value) in rows {
                if !std::mem::take(&mut self.owes_a_row) && !cx.has_budget() {
                    return Ok(());
                }
                self.position.after = Some(key.to_bytes());
                visit(cx, key, value)?;
            }
            if is_last_read {
                self.position = Position { step: self.ranges_met, after: None };
            }
        }
        Ok(())
    }

    /// Repeats a step until it says that nothing was left. It is for what is not in a table, and keeps no
    /// position, so each step must remove what it has dealt with.
    pub(crate) fn drain(
        &mut self,
        cx: &mut Context,
        mut step: impl FnMut(&mut Context) -> Result<bool>,
    ) -> Result<()> {
        self.ranges_met += 1;
        while self.position.step + 1 == self.ranges_met
            && (std::mem::take(&mut self.owes_a_row) || cx.has_budget())
        {
            if !step(cx)? {
                self.position = Position { step: self.ranges_met, after: None };
            }
        }
        Ok(())
    }

    /// Visits each row of a table.
    pub(crate) fn all<K: Key + Clone, V: Serialize + DeserializeOwned>(
        &mut self,
        cx: &mut Context,
        table: &Table<K, V>,
        visit: impl FnMut(&mut Context, K, V) -> Result<()>,
    ) -> Result<()> {
        self.each(cx, table, (.., Order::Asc), visit)
    }

    /// Visits each id that an index has under a parent, oldest first.
    pub(crate) fn under<P: Key + Copy, I: Id, V: Serialize + DeserializeOwned>(
        &mut self,
        cx: &mut Context,
        index: &Table<(P, I), V>,
        parent: P,
        mut visit: impl FnMut(&mut Context, I) -> Result<()>,
    ) -> Result<()> {
        self.each(cx, index, ((parent, I::MIN)..=(parent, I::MAX), Order::Asc), |cx, (_, id), _| {
            visit(cx, id)
        })
    }
}
