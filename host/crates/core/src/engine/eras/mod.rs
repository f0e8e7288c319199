//! Handles a clock that is earlier than the store's last commit.
//!
//! Either that commit's time or the present one is wrong, and the engine cannot tell which. So it takes the
//! clock at its word, in a way that loses nothing if the clock comes back: it begins a new *era*. An id holds
//! its era above its time, so ids still grow, and each tells the time that the clock gave it.

#[cfg(test)]
mod tests;

use std::ops::Bound;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::Moment;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::{Context, timers};
use crate::wiring;

/// Holds the setback with which each era but the first began.
const ERAS: Table<u8, Setback> = Table::new("clock_eras");

/// A clock that is no further back than this is waited for, while ids keep the last commit's time.
pub(super) const TOLERANCE: Duration = Duration::from_secs(60);

/// A step back of the clock.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Setback {
    pub(crate) from: Time,
    pub(crate) to: Time,
    /// The time at which the clock jumped forward again, which showed that `to` was wrong.
    undone_at: Option<Time>,
}

impl Setback {
    pub(crate) fn length(self) -> Duration {
        self.from.since(self.to)
    }

    /// Returns whether the clock has come back by a jump from `last` to `now`, and not by the passing of time.
    fn is_undone_by(self, last: Time, now: Time) -> bool {
        // The clock may have been a little fast before the setback, so the jump need not reach `from`.
        self.undone_at.is_none()
            && last < self.from
            && self.from - self.length() / 10 <= now
            && now.since(last) > self.length() / 2
    }
}

/// Returns the moment that divides the ids made before `time` from those made since.
///
/// An id that was made under a wrong clock counts as made when the clock was put right.
pub(crate) fn moment_at(rows: &dyn Rows, time: Time) -> Result<Moment> {
    for row in ERAS.scan(rows, .., Order::Desc) {
        let (era, setback) = row?;
        if time >= setback.undone_at.unwrap_or(setback.to) {
            return Ok(Moment::new(era, time));
        }
    }
    Ok(Moment::new(0, time))
}

/// Works like [`moment_at`], for a horizon past which records are removed. An era that still has events, and
/// whose last times could be true and within `age`, is judged by its own times, whatever later eras suggest.
/// `oldest` is the moment of the oldest event that is kept.
pub(crate) fn horizon_at(
    rows: &dyn Rows,
    now: Time,
    age: Duration,
    oldest: Option<Moment>,
) -> Result<Moment> {
    let (time, horizon) = (now - age, moment_at(rows, now - age)?);
    let oldest_kept = oldest.map_or(u8::MAX, Moment::era);
    for row in ERAS.scan(rows, (Bound::Excluded(oldest_kept), Bound::Unbounded), Order::Asc) {
        let (next_era, setback) = row?;
        if (time..now + age).contains(&setback.from) {
            return Ok(horizon.min(Moment::new(next_era - 1, time)));
        }
    }
    Ok(horizon)
}

/// Begins an era, and moves back what would otherwise wait for the clock to make up the difference.
pub(super) fn begin(cx: &mut Context) -> Result<()> {
    let last = cx.scope.ids.moment();
    let setback = Setback { from: last.time(), to: cx.now, undone_at: None };
    let first = last.in_next_era(cx.now)?;
    ERAS.put(cx.rows, &first.era(), &setback);
    timers::follow_setback(cx, setback)?;
    wiring::follow_setback(cx, setback)?;
    // This comes last, since a failure would not take it back.
    cx.scope.ids.advance_to(first);
    tracing::warn!(from = %setback.from, to = %setback.to, "the clock has gone back");
    Ok(())
}

/// Notes each setback that the clock has undone since the last batch.
pub(super) fn note_jump_forward(cx: &mut Context) -> Result<()> {
    let last = cx.scope.ids.moment().time();
    for (era, setback) in ERAS.scan(cx.rows, .., Order::Asc).collect::<Result<Vec<_>>>()? {
        if setback.is_undone_by(last, cx.now) {
            ERAS.put(cx.rows, &era, &Setback { undone_at: Some(cx.now), ..setback });
        }
    }
    Ok(())
}
