//! The loop guard. A *chain* is all the runs that follow from one person's message, or one event from outside.
//!
//! An event that a run caused carries that run's chain, one step deeper, and so does each run that the event
//! starts. A chain stops at a depth, which ends a loop, and at a total, which ends a fan-out.

mod bots;
mod echoes;
mod trails;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::bots::note_reply;
pub use self::echoes::{Echo, begin_action, end_action};
pub use self::trails::forget_trail;
use crate::access::Caller;
use crate::engine::Context;
use crate::error::Result;
use crate::events::{Cursor, Facts, NewEvent, OpenEvent, Origin, log};
use crate::ids::{EventId, Id, RunId, SessionId};
use crate::store::{Rows, Table};
use crate::waits::Taker;
use crate::{limits, runs};

/// An event with no row here begins a chain for each run that it starts.
const LINKS: Table<Cursor, Link> = Table::new("chain_links");
/// By the chain's root. A chain has a row only once an agent has started a run in it.
const TOTALS: Table<u128, Total> = Table::new("chain_totals");

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Chain {
    /// The id of what began it.
    root: u128,
    /// How many runs lie between the root and this point.
    depth: u8,
}

/// An event's place in a chain.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Link {
    pub chain: Chain,
    /// The event may turn out to be the echo of an action that is under way, so its runs must not start yet.
    pub is_provisional: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Total {
    /// How many runs agents have started.
    runs: u32,
    /// The record, in each session, of the runs that the chain's end has suppressed there.
    suppressed: BTreeMap<SessionId, RunId>,
}

impl Chain {
    pub fn begun_by(root: impl Id) -> Self {
        Self { root: root.bits(), depth: 0 }
    }

    /// The chain of whatever a run at this point causes.
    pub fn next(self) -> Self {
        Self { depth: self.depth.saturating_add(1), ..self }
    }

    /// The chain of what a caller is about to cause. None if that begins a new one.
    pub fn caused_by(caller: &Caller, cx: &Context) -> Result<Option<Self>> {
        let cause = match caller {
            Caller::Person(_) => None,
            Caller::Run(run) => Some(run.chain),
            // A worker may use its key where it should use the run's token, and must not loop for that.
            Caller::Agent(agent) => runs::chain_at_work(cx, agent.id)?,
        };
        Ok(cause.map(Self::next))
    }

    /// The chain of a run in this one that has been handed an event of another. A person's words begin afresh.
    pub fn joined_with(self, other: Self) -> Self {
        if other.depth == 0 || other.depth > self.depth { other } else { self }
    }

    fn total(self, rows: &dyn Rows) -> Result<Total> {
        Ok(TOTALS.get(rows, &self.root)?.unwrap_or_default())
    }

    /// Whether no more runs may start at this point.
    pub fn is_spent(self, rows: &dyn Rows) -> Result<bool> {
        Ok(self.depth >= limits::CHAIN_DEPTH
            || self.depth > 0 && self.total(rows)?.runs >= limits::CHAIN_RUNS)
    }

    /// Counts a run that has been admitted at this point.
    pub fn count_run(self, cx: &mut Context) -> Result<()> {
        if self.depth > 0 {
            let total = self.total(cx.rows)?;
            TOTALS.put(cx.rows, &self.root, &Total { runs: total.runs + 1, ..total });
        }
        Ok(())
    }

    /// The record of the runs that its end has suppressed in a session.
    pub fn suppressed_in(self, rows: &dyn Rows, session: SessionId) -> Result<Option<RunId>> {
        Ok(self.total(rows)?.suppressed.get(&session).copied())
    }

    pub fn note_suppressed(self, cx: &mut Context, session: SessionId, run: RunId) -> Result<()> {
        let mut total = self.total(cx.rows)?;
        total.suppressed.insert(session, run);
        TOTALS.put(cx.rows, &self.root, &total);
        Ok(())
    }

    /// For when retention removes one of its runs, by which time it is long over.
    pub fn forget(self, cx: &mut Context) {
        TOTALS.delete(cx.rows, &self.root);
    }
}

pub fn link_of(rows: &dyn Rows, event: EventId) -> Result<Option<Link>> {
    LINKS.get(rows, &event.cursor())
}

/// Puts an event that has just been recorded in a chain, or at the root of a new one.
pub fn link(cx: &mut Context, event: EventId, chain: Option<Chain>) {
    let chain = chain.unwrap_or(Chain::begun_by(event));
    LINKS.put(cx.rows, &event.cursor(), &Link { chain, is_provisional: false });
}

/// Like [`log::append`], for what a person or an agent has written.
pub fn append(cx: &mut Context, new: NewEvent, chain: Option<Chain>) -> Result<(Arc<OpenEvent>, Vec<Taker>)> {
    let event = log::record(cx, new);
    link(cx, event.id, chain);
    log::offer(cx, &event).map(|takers| (event, takers))
}

/// Like [`log::append`], for a provider's event, which may be the echo of an action or a bot's answer.
pub fn append_arrival(cx: &mut Context, new: NewEvent) -> Result<EventId> {
    let event = log::record(cx, new);
    let Facts { origin, echo_key, .. } = &event.facts;
    let echoed = echo_key.map(|key| trails::get(cx.rows, key)).transpose()?.flatten().map(|it| it.chain);
    let chain = match origin {
        Origin::Chat { integration, chat } => bots::follow(cx, *integration, chat, event.id, echoed)?,
        _ => echoed,
    };
    let is_provisional = echoed.is_none() && echoes::await_actions(cx, &event)?;
    if chain.is_some() || is_provisional {
        let chain = chain.unwrap_or(Chain::begun_by(event.id));
        LINKS.put(cx.rows, &event.id.cursor(), &Link { chain, is_provisional });
    }
    log::offer(cx, &event).map(|_| event.id)
}

/// Passes an event's chain to the run whose wait took it, so that a parked run cannot keep a loop going.
pub fn taken_by_wait(cx: &mut Context, event: EventId, run: RunId) -> Result<()> {
    let link = link_of(cx.rows, event)?.filter(|link| !link.is_provisional);
    link.map_or(Ok(()), |link| runs::join_chain(cx, run, link.chain))
}

/// For an event that is being erased.
pub fn unlink(cx: &mut Context, event: Cursor, facts: &Facts) {
    // Most events are a provider's and never had a row, and a deletion costs as much as a write.
    if facts.echo_key.is_some() || !matches!(facts.origin, Origin::Integration(_)) {
        LINKS.delete(cx.rows, &event);
    }
}
