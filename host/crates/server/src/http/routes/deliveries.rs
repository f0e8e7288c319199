//! The routes that show and replay the requests that came to an integration.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use wakeline_base::ids::{DeliveryId, EventId, Id, IntegrationId};
use wakeline_base::time::Time;
use wakeline_core::access::Viewer;
use wakeline_core::intake::integrations::deliveries::{
    Outcome, {self},
};
use wakeline_core::intake::integrations::replay::Report;
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, NoFields, PageQuery, Query};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(replay_delivery))
}

#[derive(Serialize, ToSchema)]
struct Delivery {
    id: DeliveryId,
    integration_id: IntegrationId,
    outcome: Outcome,
    /// Why it was ignored or rejected, or how the adapter failed.
    reason: Option<String>,
    /// What the sender was answered.
    status: u16,
    /// Empty for a chat that is not public.
    event_ids: Vec<EventId>,
    /// As many as were read. Null for a chat that is not public.
    body_bytes: Option<usize>,
    received_at: Time,
    /// When a replay last changed this record.
    replayed_at: Option<Time>,
    created_at: Time,
}

impl Delivery {
    fn of(delivery: deliveries::Delivery) -> Self {
        Self {
            id: delivery.id,
            integration_id: delivery.integration,
            outcome: delivery.outcome,
            reason: delivery.reason,
            status: delivery.status,
            event_ids: if delivery.is_private { Vec::new() } else { delivery.event_ids },
            body_bytes: (!delivery.is_private).then_some(delivery.body_bytes),
            replayed_at: delivery.replayed_at,
            received_at: delivery.received_at,
            created_at: delivery.id.created_at(),
        }
    }
}

#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    outcome: Option<Outcome>,
}

/// List the requests that came to an integration
#[utoipa::path(get, path = "/v1/integrations/{id}/deliveries", tag = "deliveries", params(Listing, PageQuery),
    responses((status = 200, body = Page<Delivery>)))]
async fn list_deliveries(
    PathId(integration): PathId<IntegrationId>,
    List(paging, Listing { outcome }): List<DeliveryId, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<Delivery>>> {
    call.answer(move |at, caller| {
        Ok(deliveries::page(at, caller, integration, outcome, paging)?.map(Delivery::of))
    })
    .await
}

/// Get a delivery
#[utoipa::path(get, path = "/v1/deliveries/{id}", tag = "deliveries", responses((status = 200, body = Delivery)))]
async fn get_delivery(PathId(id): PathId<DeliveryId>, call: Call) -> ApiResult<Encoded<Delivery>> {
    call.answer(move |at, caller| deliveries::visible(at, caller, id).map(Delivery::of)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewReplay {
    /// Only shows what it would do.
    dry_run: Option<bool>,
}

/// Run a kept request through today's adapter
///
/// It adds the events that the log lacks, and never duplicates or changes one.
#[utoipa::path(post, path = "/v1/deliveries/{id}/replay", tag = "deliveries", request_body = NewReplay,
    responses((status = 200, body = Report)))]
async fn replay_delivery(
    PathId(id): PathId<DeliveryId>,
    _: Query<NoFields>,
    call: Call,
) -> ApiResult<Encoded<Report>> {
    let dry_run = call.body::<NewReplay>()?.dry_run.unwrap_or(false);
    let delivery = call.read(move |at, caller| deliveries::visible(at, caller, id)).await?;
    let rerun = call.app.adapters.rerun(delivery).await?;
    let events = rerun.events();
    let plan = if dry_run {
        call.read(move |at, _| rerun.plan(&*at.rows)).await?
    } else {
        call.submit(rerun).await?
    };
    call.answer(move |at, caller| {
        plan.report(&*at.rows, &Viewer::of_caller(&*at.rows, &at.directory, caller, None)?, &events, dry_run)
    })
    .await
}
