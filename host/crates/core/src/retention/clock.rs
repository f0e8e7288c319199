//! The time by which retention judges age.
//!
//! Downtime looks the same as a clock that is wrongly ahead, and what is removed cannot be brought back. So
//! this time advances as the server runs, and makes up a gap only once the server has run for a while after it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::Id;
use wakeline_base::time::{Span, Time};
use wakeline_store::Table;

use crate::engine::{Command, Context};
use crate::events::log;

const CLOCK: Table<(), RetentionClock> = Table::new("_retention_clock");

/// A gap up to this, such as a restart, is made up at once.
const SHORT_GAP: Duration = Duration::from_secs(60);
/// How long the server must run after a longer gap, over any number of starts.
const PROBATION: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct RetentionClock {
    now: Time,
    gap: Option<Gap>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Gap {
    /// What the server's clock said when the gap was found.
    until: Time,
    run_since: Duration,
}

impl RetentionClock {
    fn after(self, run: Duration, clock: Time) -> Self {
        let mut now = self.now + run;
        // A gap is forgotten if the clock has gone back from it.
        let gap = self.gap.map(|gap| Gap { run_since: gap.run_since + run, ..gap });
        let mut gap = gap.filter(|gap| gap.until + gap.run_since <= clock + SHORT_GAP);
        if let Some(proven) = gap.take_if(|gap| gap.run_since >= PROBATION) {
            now = proven.until + proven.run_since;
        }
        if clock <= now + SHORT_GAP {
            return Self { now: clock, gap: None };
        }
        Self { now, gap: gap.or(Some(Gap { until: clock, run_since: Duration::ZERO })) }
    }
}

/// Tells retention's clock that the server has run for this long, and returns its time.
#[derive(Clone)]
pub(super) struct Advance(pub Duration);

impl Command for Advance {
    type Output = Time;

    fn apply(self, cx: &mut Context) -> Result<Time> {
        let before = match CLOCK.get(cx.rows, &())? {
            Some(clock) => clock,
            // A store that was just made or restored is known only to be as old as its oldest event.
            None => RetentionClock { now: log::oldest(cx.rows)?.map_or(cx.now, Id::created_at), gap: None },
        };
        let clock = before.after(self.0, cx.now);
        if clock.gap.is_some_and(|gap| gap.run_since.is_zero()) {
            let (gap, after) = (Span::roughly(cx.now.since(clock.now)), Span(PROBATION));
            tracing::info!(%gap, %after, "retention will count a gap in time once the clock has kept to it");
        }
        CLOCK.put(cx.rows, &(), &clock);
        Ok(clock.now)
    }
}
