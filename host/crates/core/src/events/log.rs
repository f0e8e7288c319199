//! The log: every event in one order, with indexes for reading a part of it.

use std::collections::HashMap;
use std::ops::Bound;
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{EventId, Id, IntegrationId, Moment};
use wakeline_base::json::Document;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Store, Table, Transaction, backup, or_default_if_damaged};

use super::{Compressed, Event, NewEvent, OpenEvent, Selection, dictionary, facets};
use crate::access::{Envelope, Viewer};
use crate::engine::{
    Context, {self},
};
use crate::salvage::Orphans;
use crate::wiring::{
    Cascade, {self},
};
use crate::work::chains;

/// Holds every event after the tail, and the earlier ones that retention keeps for a run, a wait or a callback.
pub(super) const EVENTS: Table<Cursor, Event> = Table::new("events");
/// The cursor of the latest event that was ever recorded.
const HEAD: Table<(), Cursor> = Table::new("log_head");
/// The oldest cursor after which the log is whole.
const TAIL: Table<(), Cursor> = Table::new("log_tail");

/// The time at which the last dropped event had arrived.
const DROPPED_UNTIL: Table<(), Time> = Table::new("log_dropped_until");

/// Gives a new store its log. It also sets the head, which format 1 did not store and a salvage may have lost.
pub fn create(store: &dyn Store) -> Result<()> {
    let mut rows = Transaction::begin(store)?;
    backup::refuse_half_restored(&rows)?;
    if TAIL.get(&rows, &())?.is_none() {
        TAIL.put(&mut rows, &(), &Cursor::random_start());
    }
    let last = EVENTS.first(&rows, .., Order::Desc).or_else(or_default_if_damaged)?;
    let last = last.map_or(Cursor::MIN, |(last, _)| last).max(tail(&rows)?);
    if HEAD.get(&rows, &())?.is_none_or(|head| head < last) {
        HEAD.put(&mut rows, &(), &last);
    }
    rows.commit()
}

/// Records an event and hands it to everything that it wakes, in the caller's transaction.
pub(crate) fn append(cx: &mut Context, new: NewEvent) -> Result<EventId> {
    let event = record(cx, new)?;
    wiring::offer(cx, &event).map(|_| event.id)
}

/// Does the first half of [`append`]. The second, [`wiring::offer`], must follow before any other event is
/// recorded.
pub fn record(cx: &mut Context, new: NewEvent) -> Result<Arc<OpenEvent>> {
    let cursor = cx.head.next();
    let id = cursor.stamp(cx.new_id());
    let NewEvent { facts, payload, packed, delivery, dictionary, identity } = new;
    let dictionary = dictionary.map(|it| it.add_user(cx).map(|()| it.id)).transpose()?;
    let mut event = Event {
        id,
        facts,
        payload: Compressed::default(),
        apart: None,
        delivery,
        dictionary,
        is_amended: false,
        identity,
    };
    event.set_payload(cx, packed);

    EVENTS.put(cx.rows, &cursor, &event);
    HEAD.put(cx.rows, &(), &cursor);
    cx.head = cursor;
    facets::index_if_whole(cx)?;
    Ok(Arc::new(OpenEvent::new(id, event.facts, payload)))
}

/// Takes the record of its delivery out of an event, for when that gets a row of its own.
pub(crate) fn detach_delivery(cx: &mut Context, event: Event) {
    EVENTS.put(cx.rows, &event.id.cursor(), &Event { delivery: None, ..event });
}

/// Reads an integration's events within `cursors` that may be stored with their deliveries.
pub(crate) fn with_deliveries(
    rows: &dyn Rows,
    integration: IntegrationId,
    cursors: (Bound<Cursor>, Bound<Cursor>),
    order: Order,
) -> impl Iterator<Item = Result<Event>> {
    facets::read_one(facets::of_deliveries(integration), rows, cursors, order)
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

/// Leaves an event that stays behind the tail with nothing but its own payload, since its delivery has expired and
/// its dictionary has pieces of others that have.
pub(crate) fn set_aside(cx: &mut Context, mut event: Event) -> Result<()> {
    if event.delivery.is_none() && event.dictionary.is_none() {
        return Ok(());
    }
    let payload = Compressed::new(&event.read_payload(cx.rows)?);
    event.dictionary.take().map_or(Ok(()), |id| dictionary::remove_user(cx, id))?;
    detach_delivery(cx, Event { payload, ..event });
    Ok(())
}

/// Deletes an event that the tail has passed, along with the rows that refer to it.
pub(crate) fn erase(cx: &mut Context, event: &Event) -> Result<()> {
    let Event { id, facts, identity, .. } = event;
    event.erase_payload(cx);
    let cursor = id.cursor();
    EVENTS.delete(cx.rows, &cursor);
    facets::forget(cx, event);
    event.dictionary.map_or(Ok(()), |id| dictionary::remove_user(cx, id))?;
    chains::unlink(cx, cursor, facts);
    identity.map_or(Ok(()), |identity| identity.forget(cx, *id))
}

/// Removes from a salvaged store the events whose payloads it lost, and returns their names.
pub(crate) fn drop_incomplete(orphans: &Orphans) -> Result<Vec<String>> {
    let mut users = HashMap::new();
    let names = orphans.unless(&EVENTS, |rows, _, event| {
        let is_whole = event.has_its_payload(rows)?;
        event.dictionary.filter(|_| is_whole).into_iter().for_each(|id| *users.entry(id).or_default() += 1);
        Ok(is_whole)
    })?;
    dictionary::recount(orphans, &users).map(|()| names)
}

/// Returns a warning if events that arrived since this time have been dropped.
pub(crate) fn shortfall_since(rows: &dyn Rows, time: Time) -> Result<Option<String>> {
    let until = DROPPED_UNTIL.get(rows, &())?.filter(|until| *until >= time);
    Ok(until.map(|until| format!("events from {until} and before are no longer kept")))
}

/// Reads an event by its id, unless it is no longer kept. It does not check who may see it.
pub fn get(rows: &dyn Rows, id: EventId) -> Result<Option<Event>> {
    Ok(at(rows, id.cursor())?.filter(|event| event.id == id))
}

/// Reads the event at a cursor, unless it is no longer kept. It does not check who may see it.
pub fn at(rows: &dyn Rows, cursor: Cursor) -> Result<Option<Event>> {
    EVENTS.get(rows, &cursor)
}

/// Returns the cursor of the latest event, whether or not that is still kept.
pub fn head(rows: &dyn Rows) -> Result<Cursor> {
    Ok(HEAD.get(rows, &())?.unwrap_or(Cursor::MIN))
}

/// Returns the id of the first event after the tail, if there is one.
pub fn oldest(rows: &dyn Rows) -> Result<Option<EventId>> {
    first_from(rows, tail(rows)?.next())
}

/// Returns the id of the event at a cursor, or else of the next. Only a salvage leaves gaps after the tail.
fn first_from(rows: &dyn Rows, cursor: Cursor) -> Result<Option<EventId>> {
    Ok(EVENTS.first(rows, cursor.., Order::Asc)?.map(|(_, event)| event.id))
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
        if first_from(rows, middle)?.is_some_and(|event| event.moment() < moment) {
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
