//! Everything that happens at a set time is a row, ordered by that time.

use std::time::Duration;

use wakeline_base::error::{Kind, Result};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::{Context, Effect, Engine, Setback, Timer, eras};

/// A timer's due time and its subject.
pub(crate) type TimerKey = (Time, u128);
type TimerRow = (TimerKey, Timer);

const TIMERS: Table<TimerKey, Timer> = Table::new("timers");

const TIMERS_PER_READ: usize = 120;
const BETWEEN_TRIES: Duration = Duration::from_secs(60);
/// Sleeps do not follow the wall clock when it is set, or the machine suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// The engine sees the clock this often even when idle, so that it can tell a jump from a quiet spell.
const LONGEST_QUIET: Duration = eras::TOLERANCE.checked_div(3).unwrap();
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

impl Timer {
    pub(crate) fn set(self, cx: &mut Context, due: Time) {
        TIMERS.put(cx.rows, &(due, self.subject()), &self);
        cx.cause(Effect::TimerSet(due));
    }

    pub(crate) fn cancel(self, cx: &mut Context, due: Time) {
        TIMERS.delete(cx.rows, &(due, self.subject()));
    }
}

/// Lets each timer keep the time that it had left, where waiting for the clock would more than double that.
///
/// The timer itself stays where its record can cancel it, and where it is right if the clock comes back.
pub(super) fn follow_setback(cx: &mut Context, setback: Setback) -> Result<()> {
    let soon = setback.from - eras::TOLERANCE..setback.from + setback.length();
    let timers = TIMERS.scan(cx.rows, (cx.now, 0).., Order::Asc).collect::<Result<Vec<_>>>()?;
    for (key @ (due, _), timer) in timers {
        if !timer.follow_setback(cx)? && soon.contains(&due) {
            Timer::Early { key, clock_was: setback.from }.set(cx, due - setback.length());
        }
    }
    Ok(())
}

/// Does nothing if the timer has been cancelled, as an earlier one of the same batch may have done.
pub(crate) fn fire(cx: &mut Context, key @ (due, _): TimerKey) -> Result<()> {
    let Some(timer) = TIMERS.get(cx.rows, &key)? else { return Ok(()) };
    TIMERS.delete(cx.rows, &key);
    match timer.fire(cx, due) {
        // Its record has gone, so there is nothing left to do.
        Err(error) if error.kind == Kind::NotFound => Ok(()),
        fired => fired,
    }
}

/// Does nothing if the clock has come back.
pub(crate) fn fire_early(cx: &mut Context, key: TimerKey, clock_was: Time) -> Result<()> {
    if cx.now < clock_was { fire(cx, key) } else { Ok(()) }
}

/// Schedules a retry of a timer that failed. The timer stays where it is, so that its record can still cancel it.
pub(super) fn put_off(cx: &mut Context, mut key: TimerKey, timer: Timer) -> Result<()> {
    if let Timer::Again { key: first } = timer {
        TIMERS.delete(cx.rows, &std::mem::replace(&mut key, first));
    }
    Timer::Again { key }.set(cx, cx.now + BETWEEN_TRIES);
    Ok(())
}

pub(super) fn next_due(rows: &dyn Rows) -> Result<Option<Time>> {
    Ok(TIMERS.first(rows, .., Order::Asc)?.map(|((due, _), _)| due))
}

/// Returns the first few timers that are due, and the due time of the next. Starting `from` a time, and not
/// from the first row, skips the timers that have failed and the many that were recently deleted.
pub(super) fn due_from(rows: &dyn Rows, from: Time, now: Time) -> Result<(Vec<TimerRow>, Option<Time>)> {
    let mut due = Vec::new();
    for row in TIMERS.scan(rows, (from, 0).., Order::Asc) {
        let (key @ (time, _), timer) = row?;
        if time > now || due.len() == TIMERS_PER_READ {
            return Ok((due, Some(time)));
        }
        due.push((key, timer));
    }
    Ok((due, None))
}

pub(super) async fn fire_on_time(engine: &Engine) {
    let (mut next_due, mut last_tick) = (engine.notices().next_due.subscribe(), engine.now());
    loop {
        let now = engine.now();
        let pause = next_due.borrow_and_update().map_or(LONGEST_SLEEP, |due| due.since(now));
        if pause.is_zero() || !(last_tick..last_tick + LONGEST_QUIET).contains(&now) {
            last_tick = now;
            if engine.tick().await.is_err() {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        } else {
            _ = tokio::time::timeout(pause.min(LONGEST_SLEEP), next_due.changed()).await;
        }
    }
}
