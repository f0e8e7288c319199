//! Stores the delivery of an ordinary webhook within its one event, which saves a row for each.
//!
//! Such a delivery is *folded*. It lasts as long as its event is in the log, and gets a row of its own if a replay
//! changes it.

use std::borrow::Cow;
use std::ops::Bound::{Excluded, Included};
use std::ops::RangeBounds;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{DeliveryId, Id, IntegrationId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::page::Paging;
use wakeline_store::{Rows, decode, encode};

use super::deliveries::{Delivery, KeptBody, KeptRequest, Outcome};
use super::{AdapterCall, Receive, TranslationResult};
use crate::engine::Context;
use crate::events::{Event, log};

/// Whoever reads the event reads this too, so a larger record is kept apart.
const MOST_BYTES: usize = 8 << 10;

/// All of a delivery that its event does not give.
#[derive(Serialize, Deserialize)]
struct Folded<'a> {
    received_at: Time,
    status: u16,
    body_bytes: usize,
    request: Cow<'a, KeptRequest>,
    call: Cow<'a, AdapterCall>,
}

impl Receive {
    /// Has the delivery stored with its event, if it is ordinary. Returns its record in that case.
    pub(super) fn fold(&mut self) -> Option<Vec<u8>> {
        let Self { received_at, status, body_bytes, request, call, finding, .. } = self;
        let (TranslationResult::Events(arrivals), Some(request), Some(call)) = (finding, &*request, &*call)
        else {
            return None;
        };
        let ([only], KeptBody::Payload) = (&mut arrivals[..], &request.body) else { return None };
        let (request, call) = (Cow::Borrowed(request), Cow::Borrowed(call));
        let folded =
            Folded { received_at: *received_at, status: *status, body_bytes: *body_bytes, request, call };
        let record = only.event.is_ordinary().then(|| encode(&folded)).filter(|it| it.len() <= MOST_BYTES);
        record.inspect(|record| only.event.attach_delivery(record))
    }
}

fn unfold(rows: &dyn Rows, event: &Event) -> Result<Option<Delivery>> {
    let Some((record, integration)) = event.read_delivery(rows)?.zip(event.facts.origin.integration()) else {
        return Ok(None);
    };
    let Folded { received_at, status, body_bytes, request, call } = decode(&record)?;
    Ok(Some(Delivery {
        id: DeliveryId::of_event(event.id),
        integration,
        received_at,
        outcome: Outcome::Accepted,
        reason: None,
        status,
        event_ids: vec![event.id],
        body_bytes,
        request: Some(request.into_owned()),
        call: Some(call.into_owned()),
        is_private: false,
        replayed_at: None,
    }))
}

fn event_of(rows: &dyn Rows, id: DeliveryId) -> Result<Option<Event>> {
    Ok(log::at(rows, id.cursor())?.filter(|event| DeliveryId::of_event(event.id) == id))
}

pub(super) fn get(rows: &dyn Rows, id: DeliveryId) -> Result<Option<Delivery>> {
    event_of(rows, id)?.map_or(Ok(None), |event| unfold(rows, &event))
}

/// Takes a delivery out of its event, if it is there.
pub(super) fn remove(cx: &mut Context, id: DeliveryId) -> Result<()> {
    event_of(cx.rows, id)?.into_iter().for_each(|event| log::detach_delivery(cx, event));
    Ok(())
}

/// Reads an integration's folded deliveries that come after a page's cursor.
pub(super) fn after(
    rows: &dyn Rows,
    integration: IntegrationId,
    paging: Paging<DeliveryId>,
) -> Result<impl Iterator<Item = Result<Delivery>>> {
    // Not every id holds a cursor, but each holds a moment.
    let (start, end) = match (paging.cursor.map(Id::moment), paging.order) {
        (None, _) => (log::tail(rows)?, Cursor::MAX),
        (Some(moment), Order::Asc) => (log::cursor_before(rows, moment)?, Cursor::MAX),
        (Some(moment), Order::Desc) => (log::tail(rows)?, log::cursor_before(rows, moment.next())?),
    };
    let events = log::with_deliveries(rows, integration, (Excluded(start), Included(end)), paging.order);
    let events = events.filter_ok(move |event| paging.ids().contains(&DeliveryId::of_event(event.id)));
    Ok(events.filter_map(move |event| event.and_then(|event| unfold(rows, &event)).transpose()))
}
