//! Shortening the log, which is kept from the earliest event that anything refers to or has yet to read.

use crate::engine::{Command, Context, Engine};
use crate::error::Result;
use crate::events::{Cursor, log};
use crate::time::Time;
use crate::{outbox, routines, runs, subscriptions, waits};

const EVENTS_PER_STEP: usize = 512;

pub(super) async fn shorten(engine: &Engine, horizon: Time) -> Result<()> {
    let until = engine.read(move |at| {
        let rows = &*at.rows;
        let needs = [runs::needed_after(rows)?, routines::needed_after(rows)?, outbox::needed_after(rows)?];
        Ok(needs.into_iter().flatten().fold(log::cursor_at(rows, horizon)?, Cursor::min))
    });
    let step = DropOldest { until: until.await? };
    while engine.submit(step).await? {}
    Ok(())
}

#[derive(Clone, Copy)]
struct DropOldest {
    until: Cursor,
}

impl Command for DropOldest {
    /// Whether it dropped any.
    type Output = bool;

    fn apply(self, cx: &mut Context) -> Result<bool> {
        // These can come to need an old event at any time, and so are asked at each step.
        let needs =
            [waits::needed_after(cx.rows, log::tail(cx.rows)?)?, subscriptions::needed_after(cx.rows)?];
        log::drop_oldest(cx, needs.into_iter().flatten().fold(self.until, Cursor::min), EVENTS_PER_STEP)
    }
}
