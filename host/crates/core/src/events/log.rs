//! The log: every event in one order, with indexes for reading a part of it.

use std::ops::Bound;
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{EventId, Id, Moment};
use wakeline_base::json::Document;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Store, Table, Transaction, backup};

use super::{Compressed, Event, Facts, NewEvent, OpenEvent, Selection};
use crate::access::{Envelope, Viewer};
use crate::engine::{
    Context, {self},
};
use crate::wiring::{
    Cascade, {self},
};
use crate::work::chains;

/// Holds every event after the tail, and the earlier ones that retention keeps for a run, a wait or a callback.
pub(super) const EVENTS: Table<Cursor, Event> = Table::new("events");
/// Indexes each event under its name, its source, and its integration or family.
pub(super) const EVENTS_BY_FACET: Table<(String, Cursor), ()> = Table::new("events_by_facet");
/// The oldest cursor after which the log is whole.
const TAIL: Table<(), Cursor> = Table::new("log_tail");

/// The time at which the last dropped event had arrived.
const DROPPED_UNTIL: Table<(), Time> = Table::new("log_dropped_until");

/// Gives a new store its log.
pub fn create(store: &dyn Store) -> Result<()> {
    let mut rows = Transaction::begin(store)?;
    backup::refuse_half_restored(&rows)?;
    if TAIL.get(&rows, &())?.is_none() {
        TAIL.put(&mut rows, &(), &Cursor::random_start());
    }
    rows.commit()
}

/// Records an event and hands it to everything that it wakes, in the caller's transaction.
pub(crate) fn append(cx: &mut Context, new: NewEvent) -> Result<EventId> {
    let event = record(cx, new);
    wiring::offer(cx, &event).map(|_| event.id)
}

/// Does the first half of [`append`]. The second, [`wiring::offer`], must follow before any other event is
/// recorded.
pub fn record(cx: &mut Context, new: NewEvent) -> Arc<OpenEvent> {
    let cursor = cx.head.next();
    let id = cursor.stamp(cx.new_id());
    let NewEvent { facts, payload, packed, identity } = new;
    let mut event =
        Event { id, facts, payload: Compressed::default(), apart: None, is_amended: false, identity };
    event.set_payload(cx, packed);

    EVENTS.put(cx.rows, &cursor, &event);
    for facet in facets(&event.facts) {
        EVENTS_BY_FACET.put(cx.rows, &(facet, cursor), &());
    }
    cx.head = cursor;
    Arc::new(OpenEvent::new(id, event.facts, payload))
}

/// Replaces some fields of a recorded event's payload, and whatever was derived from it. Returns the old payload.
pub(crate) fn amend(cx: &mut Context, mut event: Event, fields: serde_json::Value) -> Result<Document> {
    let old = Document::restore(event.read_payload(cx.rows)?)?;
    let mut amended = old.root().to_value();
    for (name, value) in fields.as_object().into_iter().flatten() {
        amended[name] = value.clone();
    }
    event.is_amended = true;
    event.set_payload(cx, Compressed::new(Document::of(&amended).text().as_bytes()));
    EVENTS.put(cx.rows, &event.id.cursor(), &event);
    cx.cascade(Cascade::EventAmended(event.id)).map(|()| old)
}

/// Moves the tail over some of the events up to a cursor, and returns them. Each can still be read by its id
/// until it is erased.
pub(crate) fn move_tail(cx: &mut Context, until: Cursor, most: usize) -> Result<Vec<Event>> {
    let passed = EVENTS.some(cx.rows, (Bound::Excluded(tail(cx.rows)?), Bound::Included(until)), most)?;
    if let Some((cursor, last)) = passed.last() {
        TAIL.put(cx.rows, &(), cursor);
        DROPPED_UNTIL.put(cx.rows, &(), &last.id.created_at().min(cx.now));
    }
    Ok(passed.into_iter().map(|(_, event)| event).collect())
}

/// Deletes an event that the tail has passed, along with the rows that refer to it.
pub(crate) fn erase(cx: &mut Context, event: &Event) -> Result<()> {
    let Event { id, facts, identity, .. } = event;
    event.erase_payload(cx);
    let cursor = id.cursor();
    EVENTS.delete(cx.rows, &cursor);
    for facet in facets(facts) {
        EVENTS_BY_FACET.delete(cx.rows, &(facet, cursor));
    }
    chains::unlink(cx, cursor, facts);
    identity.map_or(Ok(()), |identity| identity.forget(cx, *id))
}

/// Returns a warning if events that arrived since this time have been dropped.
pub(crate) fn shortfall_since(rows: &dyn Rows, time: Time) -> Result<Option<String>> {
    let until = DROPPED_UNTIL.get(rows, &())?.filter(|until| *until >= time);
    Ok(until.map(|until| format!("events from {until} and before are no longer kept")))
}

fn facets(facts: &Facts) -> [String; 3] {
    let origin =
        facts.origin.integration().map_or_else(|| facts.name.family().to_owned(), |id| id.to_string());
    [format!("name {}", facts.name.key()), format!("source {}", facts.source_id), format!("origin {origin}")]
}

/// Reads an event by its id, unless it is no longer kept. It does not check who may see it.
pub fn get(rows: &dyn Rows, id: EventId) -> Result<Option<Event>> {
    Ok(at(rows, id.cursor())?.filter(|event| event.id == id))
}

/// Reads the event at a cursor, unless it is no longer kept. It does not check who may see it.
pub fn at(rows: &dyn Rows, cursor: Cursor) -> Result<Option<Event>> {
    EVENTS.get(rows, &cursor)
}

/// Returns the cursor of the latest event, or the tail if no later event is kept.
pub fn head(rows: &dyn Rows) -> Result<Cursor> {
    let last = EVENTS.first(rows, .., Order::Desc)?.map_or(Cursor::MIN, |(last, _)| last);
    Ok(last.max(tail(rows)?))
}

/// Returns the id of the first event after the tail, if there is one.
pub fn oldest(rows: &dyn Rows) -> Result<Option<EventId>> {
    Ok(EVENTS.get(rows, &tail(rows)?.next())?.map(|event| event.id))
}

/// Returns the oldest cursor after which no event has been dropped.
pub fn tail(rows: &dyn Rows) -> Result<Cursor> {
    Ok(TAIL.get(rows, &())?.unwrap_or(Cursor::MIN))
}

/// Refuses a cursor from which reading on would silently skip events.
pub(crate) fn check_cursor(rows: &dyn Rows, cursor: Cursor) -> Result<()> {
    check_kept(rows, cursor)?;
    let head = head(rows)?;
    if cursor > head {
        return Err(Error::invalid(format!(
            "{cursor} is past the head of the log, which is {head}; it may be another store's"
        )));
    }
    Ok(())
}

pub(crate) fn check_kept(rows: &dyn Rows, cursor: Cursor) -> Result<()> {
    let tail = tail(rows)?;
    if cursor >= tail {
        return Ok(());
    }
    let message = format!(
        "{cursor} is older than all that is kept, or is another store's; the oldest that works is {tail}"
    );
    Err(Error::invalid(message).code("cursor_expired"))
}

/// Finds the cursor just before the first event received at `time` or later.
pub fn cursor_at(rows: &dyn Rows, time: Time) -> Result<Cursor> {
    cursor_before(rows, engine::moment_at(rows, time)?)
}

/// Finds the cursor just before the first event of this moment or a later one.
pub(crate) fn cursor_before(rows: &dyn Rows, moment: Moment) -> Result<Cursor> {
    let (mut low, mut high) = (tail(rows)?, head(rows)?);
    while low < high {
        let middle = low.halfway_to(high).next();
        if EVENTS.get(rows, &middle)?.is_some_and(|event| event.id.moment() < moment) {
            low = middle;
        } else {
            high = middle.previous();
        }
    }
    Ok(low)
}

/// Reads one page of the selected events that the viewer may see.
pub fn page(
    rows: &dyn Rows,
    viewer: &Viewer,
    selection: &Selection,
    paging: Paging<Cursor>,
) -> Result<Page<Envelope>> {
    if let (Some(cursor), Order::Asc) = (paging.cursor, paging.order) {
        check_cursor(rows, cursor).at("cursor")?;
    }
    let envelopes = selection
        .candidates_for(rows, Some(viewer), paging.remaining(tail(rows)?.next(), Cursor::MAX), paging.order)?
        .filter(|event| event.as_ref().map_or(true, |event| selection.holds(&event.facts)))
        .filter_map(|event| event.and_then(|event| viewer.open(rows, event)).transpose())
        .map(|envelope| envelope.map(|envelope| (envelope.id.cursor(), envelope)));
    paging.take_sized(envelopes, |envelope| envelope.payload().text().len())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::testing::World;

    #[tokio::test]
    async fn a_time_finds_the_cursor_before_its_first_event() {
        let world = World::new().await;
        let start = world.now();
        let mut cursors = vec![head(&*world.rows()).unwrap()];
        for _ in 0..9 {
            cursors.push(world.signal("tick", "{}").await.cursor());
            world.pass(Duration::from_secs(1)).await;
        }
        for (seconds, expected) in (0..).zip(cursors) {
            assert_eq!(cursor_at(&*world.rows(), start + Duration::from_secs(seconds)).unwrap(), expected);
        }
    }

    #[tokio::test]
    async fn a_cursor_before_the_oldest_kept_event_is_an_error() {
        let world = World::new().await;
        let first = world.signal("tick", "{}").await.cursor();
        let second = world.signal("tick", "{}").await.cursor();
        let mut rows = Transaction::begin(world.engine.store()).unwrap();
        assert!(check_cursor(&rows, first.previous()).is_ok());

        EVENTS.delete(&mut rows, &first);
        TAIL.put(&mut rows, &(), &first);

        assert_eq!(check_cursor(&rows, first.previous()).unwrap_err().code, "cursor_expired");
        assert!(check_cursor(&rows, first).is_ok());
        assert!(check_cursor(&rows, second.next()).is_err());
    }
}
