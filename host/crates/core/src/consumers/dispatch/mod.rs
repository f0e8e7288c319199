//! Gets each event to the consumers that want it, in order, at a bounded cost to the writer.
//!
//! A [`Consumer`] is in one of two places. In its kind's *registry*, it is offered each event in the commit
//! that records it. *Lagging*, it reads the log from a cursor of its own on another thread, because it has far
//! to look back or costs too much for the writer.
//!
//! An event with more candidates than the budget allows goes into the *backlog*, and is offered to the rest in
//! later commits. A consumer that may be owed such an event is offered no later one before it.
//!
//! Streams and subscriptions change nothing when they take an event, so they always read the log for
//! themselves. They share the index and the [`Scanner`] with the rest.

mod backlog;
mod lagging;
mod listeners;
mod offer;
mod registry;
mod scan;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::Id;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

pub(crate) use self::backlog::Backlogged;
pub(crate) use self::lagging::{Lag, clear_to, fall_behind, hurry, resume, start_lagging};
pub(crate) use self::listeners::{Listeners, find_candidates};
pub(crate) use self::offer::offer;
use self::registry::Registry;
pub(crate) use self::registry::{Registration, Registries, RegistryChange, Step};
pub(crate) use self::scan::{Allowance, Matcher, Scan, Scanner, Verdict};
use crate::access::Directory;
use crate::engine::{Context, Engine};
use crate::events::OpenEvent;

/// A stored record that events change: a wait, or a routine.
pub(crate) trait Consumer: Sized + Send + 'static {
    type Id: Id + Hash;
    /// What it makes of an event that it takes.
    type Match: Clone + Send + 'static;

    /// Tells it from other kinds in the stored backlog.
    const KIND: u8;
    const LAGGING: Table<Self::Id, Lag>;

    /// All that the registry needs of each, so that a restart parses no condition.
    fn registrations(rows: &dyn Rows) -> impl Iterator<Item = Result<Registration>>;

    /// Gives none for one that has ended.
    fn get_many(rows: &dyn Rows, ids: &[Self::Id]) -> Result<Vec<Option<Self>>>;

    fn id(&self) -> Self::Id;

    /// Gives none while it wants no new events.
    fn registration(&self) -> Option<Registration>;

    /// The registry's events up to here are not for it, since it was not there yet.
    fn registered_after(&self) -> Cursor;

    /// What judges the events that follow a cursor, and the last event that it is good for. With no cursor, it
    /// is for an event that has just come. There is no matcher for a stretch in which it takes nothing.
    fn matcher(
        &self,
        rows: &dyn Rows,
        directory: &Arc<Directory>,
        after: Option<Cursor>,
    ) -> Result<(Option<impl Matcher<Match = Self::Match>>, Cursor)>;

    /// Whether it may still be given a match that was found on an earlier snapshot.
    fn may_still_take(&self, cx: &Context, found: &Self::Match) -> Result<bool>;

    /// Acts on a match, and gives the consumer back unless that has ended it.
    fn deliver(self, cx: &mut Context, found: Self::Match) -> Result<Option<Self>>;

    /// Whether its time had run out when an event came, although its timer has yet to fire.
    fn is_too_late(&self, _: &OpenEvent, _now: Time) -> bool {
        false
    }

    /// Ends one whose time has run out, and that has missed nothing up to the cursor.
    fn time_out(self, _: &mut Context, _: Cursor) -> Result<()> {
        Ok(())
    }

    /// Is told when its stored lag has moved on to a cursor, and whether that is the end of its lagging.
    fn note_progress(&mut self, _: &mut Context, _: Cursor, _has_caught_up: bool) -> Result<()> {
        Ok(())
    }
}

/// One kind of consumer, whatever its type.
#[derive(Clone, Copy)]
pub(crate) struct ConsumerKind {
    number: u8,
    load: fn(&dyn Rows, &Directory) -> Result<Registry>,
    /// The earliest cursor after which one of them has yet to be given the log.
    pub(crate) needed_after: fn(&dyn Rows, &Directory) -> Result<Option<Cursor>>,
    /// Works off its backlog and follows the log for those that lag, until it is dropped.
    pub(crate) follow_log: fn(&Engine) -> BoxFuture<'_, ()>,
}

impl ConsumerKind {
    pub(crate) const fn of<C: Consumer>() -> Self {
        Self {
            number: C::KIND,
            load: Registry::load::<C>,
            needed_after: needed_after::<C>,
            follow_log: |engine| {
                join(backlog::work_off::<C>(engine), lagging::follow::<C>(engine)).map(drop).boxed()
            },
        }
    }
}

fn needed_after<C: Consumer>(rows: &dyn Rows, directory: &Directory) -> Result<Option<Cursor>> {
    let backlogged = directory.backlog_of(C::KIND).next().map(|oldest| oldest.cursor.previous());
    itertools::process_results(C::LAGGING.scan(rows, .., Order::Asc), |lags| {
        lags.map(|(_, lag)| lag.clear_to).chain(backlogged).min()
    })
}

/// Whether any consumer of a kind has yet to be given an event that is in the log.
pub(crate) fn is_any_behind<C: Consumer>(rows: &dyn Rows, directory: &Directory) -> Result<bool> {
    Ok(directory.backlog_of(C::KIND).next().is_some() || C::LAGGING.first(rows, .., Order::Asc)?.is_some())
}

fn get<C: Consumer>(rows: &dyn Rows, id: C::Id) -> Result<Option<C>> {
    Ok(C::get_many(rows, &[id])?.pop().flatten())
}
