//! The events that have yet to be offered to all of their candidates, and the task that goes on with them.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_base::crypto;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{Id, IntegrationId};
use wakeline_base::key::Key;
use wakeline_store::Table;

use super::Consumer;
use super::offer::{Offering, charge_for_lookup};
use crate::access::Directory;
use crate::engine::{Command, Context, DirectoryRecord, Effect, Engine, Records, Snapshot, Topic};
use crate::events::filters::Path;
use crate::events::{OpenEvent, log};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// What remains of offering one event to one kind of consumer.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Backlogged {
    kind: u8,
    pub(super) cursor: Cursor,
    /// The candidates with lower ids have been dealt with.
    pub(super) next_id: u128,
    pub(super) steps_on_misses: u64,
    /// A digest of each name pattern and integration that it fits, and under which some consumer is filed.
    scopes: Vec<u128>,
}

impl DirectoryRecord for Backlogged {
    type Key = (u8, Cursor);
    const TABLE: Table<Self::Key, Self> = Table::new("backlog");

    fn key(&self) -> Self::Key {
        (self.kind, self.cursor)
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.backlog
    }

    fn index(&self, directory: &mut Directory) {
        directory.backlog_by_scope.extend(self.scopes.iter().map(|&scope| (scope, self.cursor)));
    }

    fn unindex(&self, directory: &mut Directory) {
        self.scopes.iter().for_each(|&scope| _ = directory.backlog_by_scope.remove(&(scope, self.cursor)));
    }
}

fn scope_digest(kind: u8, name: &str, integration: Option<IntegrationId>) -> u128 {
    crypto::digest(&[&[kind], name.as_bytes(), &integration.unwrap_or(Id::MIN).to_bytes()])
}

impl Backlogged {
    pub(super) fn whole<C: Consumer>(cursor: Cursor) -> Self {
        Self { kind: C::KIND, cursor, next_id: 0, steps_on_misses: 0, scopes: Vec::new() }
    }

    /// Puts an event that has just been recorded into the backlog.
    pub(super) fn put_off<C: Consumer>(self, cx: &mut Context, event: &OpenEvent) {
        let scopes = cx
            .registries
            .index_of::<C>()
            .scopes_in_use(&event.facts)
            .map(|(name, integration)| scope_digest(self.kind, &name, integration));
        Self { scopes: scopes.collect(), ..self }.save(cx);
        cx.cause(Effect::notice_on(Topic::Backlog));
    }
}

impl Directory {
    /// Oldest first.
    pub(super) fn backlog_of(&self, kind: u8) -> impl Iterator<Item = &Arc<Backlogged>> {
        self.backlog.range((kind, Cursor::MIN)..=(kind, Cursor::MAX)).map(|(_, backlogged)| backlogged)
    }

    /// The two oldest events in the backlog that may be for a consumer. It may have been offered the first, and
    /// has been offered nothing after that.
    pub(super) fn backlog_for<C: Consumer>(&self, consumer: &C) -> Vec<&Arc<Backlogged>> {
        if self.backlog.is_empty() {
            return Vec::new();
        }
        let selectors = consumer.registration().into_iter().flat_map(|registration| registration.selectors);
        let cursors = selectors.flat_map(|selector| {
            let scope = scope_digest(C::KIND, &selector.name.key(), selector.integration);
            self.backlog_by_scope
                .range((scope, consumer.registered_after().next())..=(scope, Cursor::MAX))
                .take(2)
        });
        let oldest = cursors.map(|&(_, cursor)| cursor).sorted().dedup().take(2);
        oldest.filter_map(|cursor| self.backlog.get(&(C::KIND, cursor))).collect()
    }

    /// The events that are the oldest in each of their scopes. One busy scope does not hold up another.
    fn backlog_fronts(&self, kind: u8) -> BTreeSet<Cursor> {
        let oldest_from = |scope: u128| self.backlog_by_scope.get_next(&(scope, Cursor::MIN)).copied();
        let oldest = std::iter::successors(oldest_from(0), |(scope, _)| oldest_from(scope.checked_add(1)?));
        let is_front = |it: &Arc<Backlogged>| {
            it.scopes.iter().all(|&scope| oldest_from(scope) == Some((scope, it.cursor)))
        };
        oldest
            .map(|(_, cursor)| cursor)
            .filter(|&at| self.backlog.get(&(kind, at)).is_some_and(is_front))
            .collect()
    }
}

/// Gives each event at the front of the backlog a step in turn, until it is dropped.
pub(super) async fn work_off<C: Consumer>(engine: &Engine) {
    // A large event is unpacked and split only once while someone holds it.
    let mut _last_event = None;
    loop {
        let mut listener = engine.notices().listen_on(Topic::Backlog);
        let fronts = engine.directory().backlog_fronts(C::KIND);
        for &cursor in &fronts {
            match take_step::<C>(engine, cursor).await {
                Ok(event) => _last_event = event,
                Err(error) => {
                    tracing::error!(%error, "an event could not be offered to the rest of its consumers");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
        if fronts.is_empty() {
            _last_event = None;
            listener.noticed().await;
        }
    }
}

async fn take_step<C: Consumer>(engine: &Engine, cursor: Cursor) -> Result<Option<Arc<OpenEvent>>> {
    // It is read again for each step, since its words may have been edited or deleted.
    let unpack = move |at: &Snapshot| {
        log::at(&*at.rows, cursor)?.map(|it| OpenEvent::unpack(&*at.rows, it)).transpose()
    };
    let (event, mut split) = (engine.read(unpack).await?, BTreeSet::new());
    loop {
        let step = GoOn::<C> { cursor, event: event.clone(), split: split.clone(), kind: PhantomData };
        let (unsplit, Some(event)) = (engine.follow_up(step).await?, event.clone()) else { return Ok(None) };
        if unsplit.is_empty() {
            return Ok(Some(event));
        }
        split.extend(unsplit.iter().cloned());
        let split_them =
            move || unsplit.iter().for_each(|path| _ = path.find(&event).map(|node| node.shape()));
        tokio::task::spawn_blocking(split_them).await.map_err(Error::internal)?;
    }
}

/// Offers a backlogged event to more of its candidates.
struct GoOn<C> {
    cursor: Cursor,
    event: Option<Arc<OpenEvent>>,
    /// The paths along which its payload has been split.
    split: BTreeSet<Path>,
    kind: PhantomData<fn() -> C>,
}

impl<C> Clone for GoOn<C> {
    fn clone(&self) -> Self {
        Self { event: self.event.clone(), split: self.split.clone(), ..*self }
    }
}

impl<C: Consumer> Command for GoOn<C> {
    /// The paths along which the payload must be split before the writer can look it up in the index.
    type Output = Vec<Path>;

    fn apply(self, cx: &mut Context) -> Result<Vec<Path>> {
        let Some(rest) = cx.directory.backlog.get(&(C::KIND, self.cursor)).map(|it| Backlogged::clone(it))
        else {
            return Ok(Vec::new());
        };
        let Some(event) = &self.event else {
            rest.delete(cx);
            return Ok(Vec::new());
        };
        if event.is_large() {
            let paths = cx.registries.index_of::<C>().payload_paths(&event.facts);
            let unsplit: Vec<_> = paths.filter(|path| !self.split.contains(path)).cloned().collect();
            if !unsplit.is_empty() {
                return Ok(unsplit);
            }
        }
        let (from, mut offering) =
            (rest.next_id, Offering { event, rest, is_new: false, may_overdraw: true });
        if offering.go_on::<C>(cx, |_| {})? {
            offering.rest.delete(cx);
        } else if offering.rest.next_id != from {
            offering.rest.save(cx);
        }
        charge_for_lookup(cx, event, cx.registries.index_of::<C>().survey(&event.facts));
        Ok(Vec::new())
    }
}
