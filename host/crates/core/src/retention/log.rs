//! Removes expired events from the log.
//!
//! The log's tail passes every expired event, and waits only for a reader that has yet to read it. An event
//! that a kept record refers to is *held*: it stays behind the tail, to be read by its id, until that record
//! has gone.

use std::ops::Bound::{
    Excluded, Unbounded, {self},
};

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Moment};
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

use crate::engine::{Command, Context, Engine};
use crate::events::log;
use crate::wiring::{first_event_held, first_event_unread, is_event_held};

const HELD: Table<Cursor, EventId> = Table::new("held_events");
/// Where the tail would be if no reader were in its way. There is no row while none is.
const OVERDUE: Table<(), Cursor> = Table::new("log_overdue");

const EVENTS_PER_STEP: usize = 512;
/// This is small because each event may be read whole, however large it is.
const RELEASES_PER_STEP: usize = 32;

/// A reader whose stored cursor is before this one is holding up retention, and should store its progress.
pub(crate) fn overdue_until(rows: &dyn Rows) -> Result<Cursor> {
    Ok(OVERDUE.get(rows, &())?.unwrap_or(Cursor::MIN))
}

pub(super) async fn shorten(engine: &Engine, horizon: Moment) -> Result<()> {
    let until = engine.read(move |at| log::cursor_before(&*at.rows, horizon)).await?;
    while engine.follow_up(MoveTail { until }).await? {}
    Ok(())
}

/// Erases the held events that nothing refers to any more.
pub(super) async fn release(engine: &Engine) -> Result<()> {
    let mut start = Unbounded;
    loop {
        let events = engine.read(move |at| unclaimed(&*at.rows, start)).await?;
        let Some(last) = events.last() else { return Ok(()) };
        start = Excluded(last.cursor());
        engine.follow_up(Release(events)).await?;
    }
}

/// Returns the next few held events that no run or wait refers to.
fn unclaimed(rows: &dyn Rows, start: Bound<Cursor>) -> Result<Vec<EventId>> {
    let unclaimed = |row: Result<(Cursor, EventId)>| {
        let (cursor, id) = row?;
        Ok((first_event_held(rows, cursor)? != cursor).then_some(id))
    };
    let held = HELD.scan(rows, (start, Unbounded), Order::Asc);
    held.filter_map(|row| unclaimed(row).transpose()).take(RELEASES_PER_STEP).collect()
}

#[derive(Clone, Copy)]
struct MoveTail {
    until: Cursor,
}

impl Command for MoveTail {
    /// The output says whether the tail moved.
    type Output = bool;

    fn apply(self, cx: &mut Context) -> Result<bool> {
        // A reader can go back to an old event at any time, so the readers are checked at each step.
        let until =
            first_event_unread(cx.rows, &cx.directory)?.map_or(self.until, |reader| reader.min(self.until));
        let overdue = if until < self.until { self.until } else { Cursor::MIN };
        match overdue {
            _ if overdue == overdue_until(cx.rows)? => {}
            Cursor::MIN => OVERDUE.delete(cx.rows, &()),
            _ => OVERDUE.put(cx.rows, &(), &overdue),
        }

        let (passed, mut claimed) = (log::move_tail(cx, until, EVENTS_PER_STEP)?, Cursor::MIN);
        let has_moved = !passed.is_empty();
        for event in passed {
            let cursor = event.id.cursor();
            if claimed < cursor {
                claimed = first_event_held(cx.rows, cursor)?;
            }
            if claimed == cursor || is_event_held(cx.rows, &event)? {
                HELD.put(cx.rows, &cursor, &event.id);
                log::set_aside(cx, event)?;
            } else {
                log::erase(cx, &event)?;
            }
        }
        Ok(has_moved)
    }
}

#[derive(Clone)]
struct Release(Vec<EventId>);

impl Command for Release {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        for id in self.0 {
            if let Some(event) = log::get(cx.rows, id)? {
                // A wait on a question may have taken it since the snapshot.
                if first_event_held(cx.rows, id.cursor())? == id.cursor() || is_event_held(cx.rows, &event)? {
                    continue;
                }
                log::erase(cx, &event)?;
            }
            HELD.delete(cx.rows, &id.cursor());
        }
        Ok(())
    }
}
