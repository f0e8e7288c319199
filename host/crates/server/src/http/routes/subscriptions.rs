//! The routes that show and end the webhook subscriptions that MCP clients have made.

use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{PrincipalId, SessionId, SubscriptionId};
use wakeline_base::time::Time;
use wakeline_core::consumers::subscriptions::{
    DeliveryError, Unsubscribe, {self},
};
use wakeline_core::engine::Snapshot;
use wakeline_core::events::filters::FilterSpec;
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(list_subscriptions)).routes(routes!(get_subscription, delete_subscription))
}

#[derive(Serialize, ToSchema)]
struct Subscription {
    id: SubscriptionId,
    principal_id: PrincipalId,
    session_id: Option<SessionId>,
    name: String,
    filter: FilterSpec,
    url: String,
    /// Nothing is sent until its client refreshes it.
    suspended: bool,
    /// Every match up to here was acknowledged or abandoned.
    cursor: Cursor,
    last_delivery_at: Option<Time>,
    last_error: Option<DeliveryError>,
    failed_since: Option<Time>,
    created_at: Time,
    expires_at: Time,
}

impl Subscription {
    fn of(subscription: &subscriptions::Subscription, at: &Snapshot) -> Result<Self> {
        let progress = subscription.progress(&*at.rows)?;
        let (last_error, failed_since) = progress.failing.unzip();
        Ok(Self {
            id: subscription.id,
            principal_id: subscription.principal,
            session_id: subscription.feed.session,
            name: subscription.feed.name.clone(),
            filter: subscription.feed.filter.to_spec(),
            url: subscription.subscriber.url.clone(),
            suspended: progress.is_suspended,
            cursor: progress.cursor,
            last_delivery_at: progress.delivered_at,
            last_error,
            failed_since,
            created_at: subscription.created_at,
            expires_at: subscription.expires_at,
        })
    }
}

/// List the subscriptions of the caller, and of those whom they manage
#[utoipa::path(get, path = "/v1/subscriptions", tag = "subscriptions", params(PageQuery),
    responses((status = 200, body = Page<Subscription>)))]
async fn list_subscriptions(
    List(paging, _): List<SubscriptionId>,
    call: Call,
) -> ApiResult<Encoded<Page<Subscription>>> {
    call.answer(move |at, caller| {
        let page = paging.of(&at.directory.subscriptions, |it| it.is_visible_to(caller, &at.directory))?;
        page.try_map(|subscription| Subscription::of(subscription, at))
    })
    .await
}

/// Get a subscription, with how its deliveries are going
#[utoipa::path(get, path = "/v1/subscriptions/{id}", tag = "subscriptions",
    responses((status = 200, body = Subscription)))]
async fn get_subscription(
    PathId(id): PathId<SubscriptionId>,
    call: Call,
) -> ApiResult<Encoded<Subscription>> {
    call.answer(move |at, caller| Subscription::of(subscriptions::visible(&at.directory, caller, id)?, at))
        .await
}

/// End a subscription
///
/// Its client can make it again, for as long as its key works.
#[utoipa::path(delete, path = "/v1/subscriptions/{id}", tag = "subscriptions", responses((status = 204)))]
async fn delete_subscription(PathId(id): PathId<SubscriptionId>, call: Call) -> ApiResult<NoContent> {
    call.submit(Unsubscribe(id)).await?;
    Ok(NoContent)
}
