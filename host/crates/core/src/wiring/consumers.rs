//! The kinds of consumer that the writer offers each event to.

use std::sync::Arc;

use wakeline_base::error::Result;

use super::Context;
use crate::consumers::dispatch::{
    ConsumerKind, {self},
};
use crate::consumers::routines::Routine;
use crate::consumers::waits::{
    MatchedWait, Wait, {self},
};
use crate::events::OpenEvent;
use crate::places::chats;

pub(crate) const CONSUMERS: [ConsumerKind; 2] = [ConsumerKind::of::<Wait>(), ConsumerKind::of::<Routine>()];

/// Hands an event that has just been recorded to everything that it wakes. Returns the waits in sessions that
/// it matched.
pub(crate) fn offer(cx: &mut Context, event: &Arc<OpenEvent>) -> Result<Vec<MatchedWait>> {
    let matched_waits = waits::offer(cx, event)?;
    chats::offer(cx, event, &matched_waits)?;
    // Routines come last, since a run that fails here is an event itself, and waits must get the two in order.
    dispatch::offer::<Routine>(cx, event, |_| {})?;
    Ok(matched_waits)
}
