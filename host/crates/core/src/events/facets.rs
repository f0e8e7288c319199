//! The log's index. A *facet* is something that many events share: a name, a source or an origin.
//!
//! Events are indexed a *block* at a time, with one row for each facet that the block has. Those that follow the
//! last whole block are few, and are read directly.

use std::collections::BTreeMap;
use std::iter;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::{Bound, RangeBounds};

use itertools::{Either, Itertools};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::IntegrationId;
use wakeline_base::order::Order;
use wakeline_store::{DAMAGED, Rows, Table, or_default_if_damaged};

use super::log::{self, EVENTS};
use super::{Event, Facts, Origin};
use crate::engine::Context;

/// A row's key is a facet and the last event of a block that has it. Bit `n` of its value is set if the event
/// `n + 1` before that has it too.
const EVENTS_BY_FACET: Table<(String, Cursor), Option<u64>> = Table::new("events_by_facet");

const BLOCK_EVENTS: u64 = u64::BITS as u64;
/// The facet of the events that were damaged when they were indexed. Any read may be for one of those.
const UNREADABLE: &str = "unreadable";

pub(super) type Cursors = (Bound<Cursor>, Bound<Cursor>);
pub(super) type Events<'a> = Box<dyn Iterator<Item = Result<Event>> + 'a>;

/// The facet of an integration's events that are stored with their deliveries.
pub(super) fn of_deliveries(integration: IntegrationId) -> String {
    format!("delivered {integration}")
}

fn of_facts(facts: &Facts) -> [String; 3] {
    let origin =
        facts.origin.integration().map_or_else(|| facts.name.family().to_owned(), |id| id.to_string());
    [format!("name {}", facts.name.key()), format!("source {}", facts.source_id), format!("origin {origin}")]
}

pub(super) fn of(event: &Event) -> impl Iterator<Item = String> + use<> {
    let delivered = event.delivery.as_ref().and(event.facts.origin.integration());
    of_facts(&event.facts).into_iter().chain(delivered.map(of_deliveries))
}

/// Returns the last cursor that is indexed when the log ends here.
fn indexed_to(head: Cursor) -> Cursor {
    head.minus(head.events_since(Cursor::MIN) % BLOCK_EVENTS)
}

/// Indexes the log's last block, if its last event has just made that whole.
pub(super) fn index_if_whole(cx: &mut Context) -> Result<()> {
    if indexed_to(cx.head) != cx.head {
        return Ok(());
    }
    let latest_first = Vec::from_iter((0..BLOCK_EVENTS).map(|earlier| cx.head.minus(earlier)));
    let events = EVENTS.get_many(cx.rows, &latest_first).or_else(or_default_if_damaged)?;
    let mut rows = BTreeMap::<_, (Cursor, u64)>::new();
    for (place, cursor) in latest_first.into_iter().enumerate() {
        let facets_of = |event: Option<&Event>| Vec::from_iter(event.into_iter().flat_map(of));
        // If any of them is damaged, each is read by itself, so that the log can go on growing.
        let facets = match events.get(place) {
            Some(event) => facets_of(event.as_ref()),
            None => match EVENTS.get(cx.rows, &cursor) {
                Err(error) if error.code == DAMAGED => vec![UNREADABLE.into()],
                event => facets_of(event?.as_ref()),
            },
        };
        for facet in facets {
            let add = |(last, earlier): &mut (Cursor, u64)| *earlier |= 1 << (last.events_since(cursor) - 1);
            rows.entry(facet).and_modify(add).or_insert((cursor, 0));
        }
    }
    for (facet, (last, earlier)) in rows {
        EVENTS_BY_FACET.put(cx.rows, &(facet, last), &Some(earlier));
    }
    Ok(())
}

/// Deletes any rows that an event is the last of. The others in them are behind the tail, as it is.
pub(super) fn forget(cx: &mut Context, event: &Event) {
    // Its delivery may have moved to a row of its own since it was indexed.
    let delivered =
        if let Origin::Integration(id) = event.facts.origin { Some(of_deliveries(id)) } else { None };
    for facet in of_facts(&event.facts).into_iter().chain(delivered) {
        EVENTS_BY_FACET.delete(cx.rows, &(facet, event.id.cursor()));
    }
}

/// Reads events within `cursors`: those that `look_up` finds in the part that is indexed, and those of the rest
/// that are wanted.
pub(super) fn read<'a, I: Iterator<Item = Result<Cursor>> + 'a>(
    (rows, (start, end), order): (&'a dyn Rows, Cursors, Order),
    look_up: impl FnOnce(Cursors) -> I,
    is_wanted: impl Fn(&Event) -> bool + 'a,
) -> Events<'a> {
    let boundary = match log::head(rows) {
        Ok(head) => indexed_to(head),
        Err(error) => return Box::new(iter::once(Err(error))),
    };
    let indexed = (start, if (Unbounded, end).contains(&boundary) { Included(boundary) } else { end });
    let rest = (if (start, Unbounded).contains(&boundary) { Excluded(boundary) } else { start }, end);

    let lists =
        || [Either::Left(look_up(indexed)), Either::Right(under(UNREADABLE.into(), rows, indexed, order))];
    let indexed =
        order.merge((start, Unbounded).contains(&boundary).then(lists).into_iter().flatten().collect());
    let indexed =
        indexed.filter_map(|cursor| cursor.and_then(|cursor| EVENTS.get(rows, &cursor)).transpose());
    let rest = EVENTS.scan(rows, rest, order).map_ok(|(_, event)| event).filter_ok(is_wanted);
    if order == Order::Asc { Box::new(indexed.chain(rest)) } else { Box::new(rest.chain(indexed)) }
}

/// Reads the events within `cursors` that have one facet.
pub(super) fn read_one(facet: String, rows: &dyn Rows, cursors: Cursors, order: Order) -> Events<'_> {
    let wanted = facet.clone();
    let look_up = |indexed| under(facet, rows, indexed, order);
    read((rows, cursors, order), look_up, move |event| of(event).contains(&wanted))
}

/// Finds the cursors that the index has for a facet.
pub(super) fn under(
    facet: String,
    rows: &dyn Rows,
    cursors @ (start, end): Cursors,
    order: Order,
) -> impl Iterator<Item = Result<Cursor>> {
    let key = |bound, unbounded| match bound {
        Included(cursor) | Excluded(cursor) => cursor,
        Unbounded => unbounded,
    };
    let keys = (facet.clone(), key(start, Cursor::MIN))..=(facet, key(end, Cursor::MAX).plus(BLOCK_EVENTS));
    let members = move |((_, last), earlier): ((_, Cursor), Option<u64>)| {
        let bits = u128::from(earlier.unwrap_or_default()) << 1 | 1;
        let distances =
            (0..u64::from(u128::BITS - bits.leading_zeros())).filter(move |it| bits >> it & 1 == 1);
        order.arrange(distances.rev()).map(move |distance| last.minus(distance))
    };
    // Format 1 had a row for each event, so the block that was open at the upgrade has some twice.
    let mut last = None;
    let is_new = move |cursor: &Cursor| {
        let is_new =
            last.is_none_or(|last| if order == Order::Asc { last < *cursor } else { last > *cursor });
        last = if is_new { Some(*cursor) } else { last };
        is_new && cursors.contains(cursor)
    };
    EVENTS_BY_FACET.scan(rows, keys, order).map_ok(members).flatten_ok().filter_ok(is_new)
}

/// Lists the facets in the index that start with `stem`, or returns `None` if there are more than `most`.
pub(super) fn starting_with(rows: &dyn Rows, stem: &str, most: usize) -> Result<Option<Vec<String>>> {
    let mut facets = Vec::new();
    while facets.len() <= most {
        // A text sorts after all that start with it.
        let after = facets.last().cloned().unwrap_or_else(|| format!("{stem}\0"));
        let rest = (Excluded((after, Cursor::MAX)), Included((stem.to_owned(), Cursor::MAX)));
        match EVENTS_BY_FACET.first(rows, rest, Order::Asc)? {
            Some(((facet, _), _)) => facets.push(facet),
            None => return Ok(Some(facets)),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use wakeline_store::Transaction;

    use super::*;
    use crate::events::Selection;
    use crate::testing::World;

    #[tokio::test]
    async fn any_stretch_of_a_facet_reads_as_a_scan_of_the_log_would() {
        let (world, mut random, mut sent) = (World::new().await, StdRng::seed_from_u64(1), Vec::new());
        for _ in 0..3 * BLOCK_EVENTS + 9 {
            let name = ["often.a", "often.a", "often.a", "often.b", "rare"][random.random_range(0..5)];
            sent.push((format!("signal.{name}"), world.signal(name, "{}").await.cursor()));
        }
        // These are the rows that format 1 had for its last events.
        let mut rows = Transaction::begin(world.engine.store()).unwrap();
        for (name, cursor) in &sent[..40] {
            let key = (format!("name {name}"), *cursor);
            if EVENTS_BY_FACET.get(&rows, &key).unwrap().is_none() {
                Table::new(EVENTS_BY_FACET.name()).put(&mut rows, &key, &());
            }
        }

        for _ in 0..300 {
            let pattern = ["signal.often.a", "signal.rare", "signal.often.*"][random.random_range(0..3)];
            let selection = Selection::named(pattern.parse().unwrap());
            let mut bound = || {
                let cursor = sent[random.random_range(0..sent.len())].1;
                if random.random() { Included(cursor) } else { Excluded(cursor) }
            };
            let cursors = (bound(), bound());
            let selected =
                sent.iter().filter(|(name, at)| selection.name.takes(name) && cursors.contains(at));
            for order in [Order::Asc, Order::Desc] {
                let read = selection.candidates_for(&rows, None, cursors, order).unwrap();
                let expected = order.arrange(selected.clone().map(|(_, at)| *at));
                assert_eq!(
                    Vec::from_iter(read.map(|event| event.unwrap().id.cursor())),
                    Vec::from_iter(expected)
                );
            }
        }
    }
}
