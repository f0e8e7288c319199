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
/// Those that were rejected, or made the adapter fail. One that a replay has mended since is still here.
const REFUSED: Table<(IntegrationId, DeliveryId), ()> = Table::new("refused_deliveries");

#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub id: DeliveryId,
    pub integration: IntegrationId,
    pub received_at: Time,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the sender was answered.
    pub status: u16,
    pub event_ids: Vec<EventId>,
    pub body_bytes: usize,
    pub request: Option<KeptRequest>,
    /// It gave an event that not even an administrator may see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replayed_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = DeliveryOutcome)]
pub enum Outcome {
    Accepted,
    Duplicate,
    Handshake,
    Ignored,
    Rejected,
    AdapterFailed,
}

wakeline_base::text::any_case!(Outcome);

impl Outcome {
    fn is_refusal(self) -> bool {
        matches!(self, Self::Rejected | Self::AdapterFailed)
    }
}

/// A request as its adapter saw it, so with no credentials. It is never shown.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptRequest {
    pub method: String,
    /// Sealed, since a sender may put a token there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<Sealed>,
    pub headers: Vec<(String, String)>,
    pub body: KeptBody,
    pub proofs: Vec<Proof>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeptBody {
    Bytes(Compressed),
    /// The same bytes as the payload of the delivery's first event.
    Payload,
}

/// A check that a request passed, which stands when the secret or the token behind it is long gone.
#[derive(Clone, Serialize, Deserialize)]
pub struct Proof {
    /// A digest of what was asked.
    pub check: u128,
    /// For a JWT, its claims and its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jwt: Option<(String, String)>,
}

impl KeptRequest {
    /// For when these, its events, are not to be recorded after all.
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

    /// Of its integration's.
    pub(crate) fn is_latest(&self, rows: &dyn Rows) -> Result<bool> {
        let latest = Paging::<DeliveryId>::all(Order::Desc).under(&DELIVERIES, rows, self.integration).next();
        Ok(latest.transpose()? == Some(self.id))
    }

    /// A replay could add nothing to these, and a private chat's event must not be readable through its request.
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

/// Deleted ones too.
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

/// Newest first.
pub(crate) fn refused_until(
    rows: &dyn Rows,
    integration: IntegrationId,
    until: Time,
) -> Result<impl Iterator<Item = Result<Delivery>>> {
    let cursor = Some(DeliveryId::first_of(engine::moment_at(rows, until.next())?));
    Ok(refused(rows, integration, Paging { cursor, ..Paging::all(Order::Desc) }))
}

/// A delivery to one of the integrations that the caller manages.
pub fn visible(at: &Snapshot, caller: &Caller, id: DeliveryId) -> Result<Delivery> {
    let managed = at.directory.integrations.values().filter(|integration| caller.manages(integration.owner));
    let keys: Vec<_> = managed.map(|integration| (integration.id, id)).collect();
    DELIVERIES.get_many(&*at.rows, &keys)?.into_iter().flatten().next().ok_or_else(|| id.not_found())
}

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
