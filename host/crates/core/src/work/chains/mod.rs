//! The loop guard. A *chain* is all the runs that follow from one person's message, or one event from outside.
//!
//! An event that a run caused carries that run's chain, one step deeper, and so does each run that the event
//! starts. A chain stops at a depth, which ends a loop, and at a total, which ends a fan-out.

mod bots;
mod echoes;
mod trails;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id, RunId, SessionId};
use wakeline_base::limits;
use wakeline_store::{Rows, Table};

pub(crate) use self::bots::note_reply;
pub(crate) use self::echoes::{Echo, EchoSource};
pub(crate) use self::trails::forget_trail;
use crate::access::Caller;
use crate::consumers::waits::MatchedWait;
use crate::engine::Context;
use crate::events::{Facts, NewEvent, OpenEvent, Origin, log};
use crate::wiring;
use crate::work::runs;

/// An event with no row here begins a chain for each run that it starts.
const LINKS: Table<Cursor, Link> = Table::new("chain_links");
/// How many runs agents have started in each chain that has any, by its root.
const TOTALS: Table<u128, u32> = Table::new("chain_totals");
/// The one record of the runs that a chain's end has suppressed in a session.
const SUPPRESSED: Table<(u128, SessionId), RunId> = Table::new("chain_suppressions");

/// A position in a chain of runs, which the loop guard uses to stop agents from triggering each other for ever.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Chain {
    /// The id of what began it.
    root: u128,
    /// How many runs lie between the root and this point.
    depth: u8,
}

/// An event's place in a chain.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) chain: Chain,
    /// The event may turn out to be the echo of an action that is under way, so its runs must not start yet.
    pub(crate) is_provisional: bool,
}

impl Chain {
    pub(crate) fn begun_by(root: impl Id) -> Self {
        Self { root: root.bits(), depth: 0 }
    }

    /// Returns the chain of whatever a run at this point causes.
    pub(crate) fn next(self) -> Self {
        Self { depth: self.depth.saturating_add(1), ..self }
    }

    /// Returns the chain of what a caller is about to cause, or `None` if that begins a new one.
    pub(crate) fn caused_by(caller: &Caller, cx: &Context) -> Result<Option<Self>> {
        let cause = match caller {
            Caller::Person(_) => None,
            Caller::Run(run) => Some(run.chain),
            // A worker may use its key where it should use the run's token, and must not loop for that.
            Caller::Agent(agent) => runs::chain_at_work(cx, agent.id)?,
        };
        Ok(cause.map(Self::next))
    }

    /// Returns a run's chain after it is handed an event from another. A person's message starts the count
    /// again.
    pub(crate) fn joined_with(self, other: Self) -> Self {
        if other.depth == 0 || other.depth > self.depth { other } else { self }
    }

    fn total(self, rows: &dyn Rows) -> Result<u32> {
        Ok(TOTALS.get(rows, &self.root)?.unwrap_or_default())
    }

    /// Whether no more runs may start at this point.
    pub(crate) fn is_spent(self, rows: &dyn Rows) -> Result<bool> {
        Ok(self.depth >= limits::CHAIN_DEPTH || self.depth > 0 && self.total(rows)? >= limits::CHAIN_RUNS)
    }

    /// Counts a run that has been admitted at this point.
    pub(crate) fn count_run(self, cx: &mut Context) -> Result<()> {
        if self.depth > 0 {
            let total = self.total(cx.rows)?;
            TOTALS.put(cx.rows, &self.root, &(total + 1));
        }
        Ok(())
    }

    /// Returns the run that stands for all those which this chain's limit has suppressed in a session.
    pub(crate) fn suppressed_in(self, rows: &dyn Rows, session: SessionId) -> Result<Option<RunId>> {
        SUPPRESSED.get(rows, &(self.root, session))
    }

    pub(crate) fn note_suppressed(self, cx: &mut Context, session: SessionId, run: RunId) {
        SUPPRESSED.put(cx.rows, &(self.root, session), &run);
    }

    /// Deletes the chain's counts when retention removes one of its runs, by which time the chain is long over.
    pub(crate) fn forget(self, cx: &mut Context, session: SessionId) {
        SUPPRESSED.delete(cx.rows, &(self.root, session));
        TOTALS.delete(cx.rows, &self.root);
    }
}

pub(crate) fn link_of(rows: &dyn Rows, event: EventId) -> Result<Option<Link>> {
    LINKS.get(rows, &event.cursor())
}

/// Puts an event that has just been recorded in a chain, or at the root of a new one.
pub(crate) fn link(cx: &mut Context, event: EventId, chain: Option<Chain>) {
    let chain = chain.unwrap_or(Chain::begun_by(event));
    LINKS.put(cx.rows, &event.cursor(), &Link { chain, is_provisional: false });
}

/// Appends what a person or an agent has written, as [`log::append`] does, and puts it in a chain.
pub(crate) fn append(
    cx: &mut Context,
    new: NewEvent,
    chain: Option<Chain>,
) -> Result<(Arc<OpenEvent>, Vec<MatchedWait>)> {
    let event = log::record(cx, new)?;
    link(cx, event.id, chain);
    wiring::offer(cx, &event).map(|matched_waits| (event, matched_waits))
}

/// Appends a provider's event as [`log::append`] does, allowing that it may be the echo of an action or a bot's
/// answer.
pub(crate) fn append_arrival(cx: &mut Context, new: NewEvent) -> Result<EventId> {
    let event = log::record(cx, new)?;
    let Facts { origin, echo_key, .. } = &event.facts;
    let echoed = echo_key.map(|key| trails::get(cx.rows, key)).transpose()?.flatten().map(|it| it.chain);
    let chain = match origin {
        Origin::Chat { integration, chat } => bots::follow(cx, *integration, chat, event.id, echoed)?,
        _ => echoed.map_or_else(|| echoes::take_doubtful(cx, &event), |chain| Ok(Some(chain)))?,
    };
    let is_provisional = echoed.is_none() && echoes::await_actions(cx, &event)?;
    if chain.is_some() || is_provisional {
        let chain = chain.unwrap_or(Chain::begun_by(event.id));
        LINKS.put(cx.rows, &event.id.cursor(), &Link { chain, is_provisional });
    }
    wiring::offer(cx, &event).map(|_| event.id)
}

/// Passes an event's chain to the run whose wait took it, so that what the run does next counts as deeper. A
/// run that waits on its own question has not been started again, so there only a person's answer counts.
pub(crate) fn taken_by_wait(
    cx: &mut Context,
    event: EventId,
    run: RunId,
    is_own_question: bool,
) -> Result<()> {
    let counts = |link: &Link| !link.is_provisional && (!is_own_question || link.chain.depth == 0);
    link_of(cx.rows, event)?.filter(counts).map_or(Ok(()), |link| runs::join_chain(cx, run, link.chain))
}

/// Deletes the chain link of an event that is being erased.
pub(crate) fn unlink(cx: &mut Context, event: Cursor, facts: &Facts) {
    // Most events are a provider's and never had a row, and a deletion costs as much as a write.
    if facts.echo_key.is_some() || !matches!(facts.origin, Origin::Integration(_)) {
        LINKS.delete(cx.rows, &event);
    }
}
