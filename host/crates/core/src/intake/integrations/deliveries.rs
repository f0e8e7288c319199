//! The record of every request that came to an integration, whatever became of it.

use std::ops::Bound::{Excluded, Unbounded};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::crypto::Sealed;
use wakeline_base::error::Result;
use wakeline_base::ids::{DeliveryId, EventId, Id, IntegrationId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Table};

use super::Arrival;
use crate::access::Caller;
use crate::engine::{
    Context, Snapshot, {self},
};
use crate::events::Compressed;
use crate::retention::Expiring;

pub(super) const DELIVERIES: Table<(IntegrationId, DeliveryId), Delivery> = Table::new("deliveries");
/// Indexes the deliveries that were rejected or made the adapter fail, including those that a replay has
/// since repaired.
const REFUSED: Table<(IntegrationId, DeliveryId), ()> = Table::new("refused_deliveries");

/// The record of one request that came to an integration.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    /// The id by which the delivery is read and replayed.
    pub id: DeliveryId,
    /// The integration that the request was addressed to.
    pub integration: IntegrationId,
    /// When the request arrived.
    pub received_at: Time,
    /// What became of the request.
    pub outcome: Outcome,
    /// Why it was ignored or rejected, or how the adapter failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The HTTP status with which the sender was answered.
    pub status: u16,
    /// The events that it produced, or that it was a repeat of.
    pub event_ids: Vec<EventId>,
    /// The size of the request's body.
    pub body_bytes: usize,
    /// The request itself, if it is kept for a replay.
    pub request: Option<KeptRequest>,
    /// It produced an event that not even an administrator may see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    /// When a replay last changed this record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replayed_at: Option<Time>,
}

/// What became of a request that came to an integration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = DeliveryOutcome)]
pub enum Outcome {
    /// The request was taken in, and its events were recorded.
    Accepted,
    /// All of its events had been recorded before.
    Duplicate,
    /// The provider was checking the endpoint.
    Handshake,
    /// The request was valid, but of no interest.
    Ignored,
    /// The request was refused, for example because its signature did not verify.
    Rejected,
    /// The adapter failed while it handled the request.
    AdapterFailed,
}

wakeline_base::text::any_case!(Outcome);

impl Outcome {
    fn is_refusal(self) -> bool {
        matches!(self, Self::Rejected | Self::AdapterFailed)
    }
}

/// A request as its adapter saw it, which is without credentials. It is never shown.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptRequest {
    /// The HTTP method.
    pub method: String,
    /// The query string, which is sealed because a sender may put a token there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<Sealed>,
    /// The headers' names and values.
    pub headers: Vec<(String, String)>,
    /// The body, or a note that it is stored as an event's payload.
    pub body: KeptBody,
    /// The checks that the request passed, on which a replay can rely.
    pub proofs: Vec<Proof>,
}

/// The way in which a kept request's body is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeptBody {
    /// The delivery has its own copy.
    Bytes(Compressed),
    /// The body is the same as the payload of the delivery's first event.
    Payload,
}

/// A check that a request passed. It remains valid after the secret or token behind it is gone.
#[derive(Clone, Serialize, Deserialize)]
pub struct Proof {
    /// A digest of the check that the adapter asked for.
    pub check: u128,
    /// The claims and the key of a JWT, if that is what was checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jwt: Option<(String, String)>,
}

impl KeptRequest {
    /// Gives the request its own copy of the body, for when these events will not be recorded after all.
    pub fn keep_own_body(&mut self, arrivals: &[Arrival]) {
        if let (KeptBody::Payload, [first, ..]) = (&self.body, arrivals) {
            self.body = KeptBody::Bytes(Compressed::new(first.event.payload().text().as_bytes()));
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let headers: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        let body = if let KeptBody::Bytes(body) = &self.body { body.packed_len() } else { 0 };
        self.query.as_ref().map_or(0, Sealed::bytes) + headers + body
    }
}

impl Delivery {
    pub(super) fn save(&self, cx: &mut Context) {
        DELIVERIES.put(cx.rows, &(self.integration, self.id), self);
        if self.outcome.is_refusal() {
            REFUSED.put(cx.rows, &(self.integration, self.id), &());
        }
    }

    /// Returns whether this is its integration's most recent delivery.
    pub(crate) fn is_latest(&self, rows: &dyn Rows) -> Result<bool> {
        let latest = Paging::<DeliveryId>::all(Order::Desc).under(&DELIVERIES, rows, self.integration).next();
        Ok(latest.transpose()? == Some(self.id))
    }

    /// Drops the request if a replay could add nothing, or if a private chat's event could be read through it.
    pub(super) fn drop_needless_request(&mut self) {
        if self.is_private || matches!(self.outcome, Outcome::Duplicate | Outcome::Handshake) {
            self.request = None;
        }
    }
}

pub(super) fn delete(cx: &mut Context, key: (IntegrationId, DeliveryId)) {
    DELIVERIES.delete(cx.rows, &key);
    REFUSED.delete(cx.rows, &key);
}

impl Expiring for Delivery {
    type Key = (IntegrationId, DeliveryId);
    const TABLE: Table<Self::Key, Self> = DELIVERIES;

    fn expire(self, cx: &mut Context, _: Time) -> Result<()> {
        if self.event_ids.is_empty() {
            self.leave_bin(cx)?;
        }
        DELIVERIES.delete(cx.rows, &(self.integration, self.id));
        if self.outcome.is_refusal() || self.replayed_at.is_some() {
            REFUSED.delete(cx.rows, &(self.integration, self.id));
        }
        Ok(())
    }
}

/// Lists the integrations that have deliveries, including deleted integrations.
pub(crate) fn integrations_with_any(rows: &dyn Rows) -> Result<Vec<IntegrationId>> {
    let (mut found, mut start) = (Vec::new(), Unbounded);
    while let Some(((integration, _), _)) = DELIVERIES.first(rows, (start, Unbounded), Order::Asc)? {
        found.push(integration);
        start = Excluded((integration, DeliveryId::MAX));
    }
    Ok(found)
}

fn refused(
    rows: &dyn Rows,
    integration: IntegrationId,
    paging: Paging<DeliveryId>,
) -> impl Iterator<Item = Result<Delivery>> {
    let fetch = move |id: Result<DeliveryId>| DELIVERIES.get(rows, &(integration, id?));
    let deliveries = paging.under(&REFUSED, rows, integration).filter_map(move |id| fetch(id).transpose());
    deliveries.filter_ok(|delivery| delivery.outcome.is_refusal())
}

/// Yields an integration's refused deliveries up to a time, newest first.
pub(crate) fn refused_until(
    rows: &dyn Rows,
    integration: IntegrationId,
    until: Time,
) -> Result<impl Iterator<Item = Result<Delivery>>> {
    let cursor = Some(DeliveryId::first_of(engine::moment_at(rows, until.next())?));
    Ok(refused(rows, integration, Paging { cursor, ..Paging::all(Order::Desc) }))
}

/// Finds a delivery to one of the integrations that the caller manages.
pub fn visible(at: &Snapshot, caller: &Caller, id: DeliveryId) -> Result<Delivery> {
    let managed = at.directory.integrations.values().filter(|integration| caller.manages(integration.owner));
    let keys: Vec<_> = managed.map(|integration| (integration.id, id)).collect();
    DELIVERIES.get_many(&*at.rows, &keys)?.into_iter().flatten().next().ok_or_else(|| id.not_found())
}

/// Reads one page of an integration's deliveries, without their requests. The caller must manage the integration.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    integration: IntegrationId,
    outcome: Option<Outcome>,
    paging: Paging<DeliveryId>,
) -> Result<Page<Delivery>> {
    caller.managed_integration(&at.directory, integration)?;
    let deliveries: Box<dyn Iterator<Item = _>> = if outcome.is_some_and(Outcome::is_refusal) {
        Box::new(refused(&*at.rows, integration, paging))
    } else {
        Box::new(DELIVERIES.scan(&*at.rows, paging.ids_under(integration), paging.order).map_ok(|(_, it)| it))
    };
    let deliveries = deliveries.map_ok(|delivery| (delivery.id, Delivery { request: None, ..delivery }));
    paging.take_wanted(deliveries, |delivery| outcome.is_none_or(|outcome| outcome == delivery.outcome))
}
