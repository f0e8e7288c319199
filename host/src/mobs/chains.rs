//! How a chain of runs passes through a wait, so that a parked run cannot keep a loop going.

use std::sync::Arc;

use crate::engine::Context;
use crate::error::Result;
use crate::events::{Cursor, NewEvent, OpenEvent, log};
use crate::ids::{EventId, RunId};
use crate::runs;
use crate::store::Table;
use crate::waits::Taker;

/// How many runs led to each post, comment and direct message.
const CHAINS: Table<Cursor, u8> = Table::new("event_chains");

/// Like [`log::append`], for an event that ends a chain of this length.
pub(super) fn append(cx: &mut Context, new: NewEvent, chain: u8) -> Result<(Arc<OpenEvent>, Vec<Taker>)> {
    let event = log::record(cx, new);
    CHAINS.put(cx.rows, &event.id.cursor(), &chain);
    log::offer(cx, &event).map(|takers| (event, takers))
}

pub fn taken_by_wait(cx: &mut Context, event: EventId, run: RunId) -> Result<()> {
    CHAINS.get(cx.rows, &event.cursor())?.map_or(Ok(()), |chain| runs::join_chain(cx, run, chain))
}

pub fn forget(cx: &mut Context, event: Cursor) {
    CHAINS.delete(cx.rows, &event);
}
