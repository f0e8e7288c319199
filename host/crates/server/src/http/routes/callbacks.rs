//! The routes that show and retry the callbacks of questions.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{CallbackId, EventId, Id, InteractionId};
use wakeline_base::time::Time;
use wakeline_core::work::outbox::{
    Attempt, Listing, RetryCallback, Status, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, NoFields, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_callbacks))
        .routes(routes!(get_callback))
        .routes(routes!(retry_callback))
}

#[derive(Serialize, ToSchema)]
struct Callback {
    /// Also the `webhook-id` of every attempt.
    id: CallbackId,
    status: Status,
    url: String,
    interaction_id: InteractionId,
    event_id: EventId,
    next_attempt_at: Option<Time>,
    attempts: Vec<Attempt>,
    created_at: Time,
}

impl Callback {
    fn of(callback: outbox::Callback) -> Self {
        Self {
            id: callback.id,
            status: callback.status,
            url: callback.subscriber.url,
            interaction_id: callback.question,
            event_id: callback.event,
            next_attempt_at: callback.next_attempt_at,
            attempts: callback.attempts,
            created_at: callback.id.created_at(),
        }
    }

    async fn find(call: &Call, id: CallbackId) -> Result<Self> {
        call.read(move |at, caller| outbox::visible(&*at.rows, &at.directory, caller, id)).await.map(Self::of)
    }
}

/// List the callbacks of the agents that the caller is, or manages
#[utoipa::path(get, path = "/v1/callbacks", tag = "interactions", params(Listing, PageQuery),
    responses((status = 200, body = Page<Callback>)))]
async fn list_callbacks(
    List(paging, listing): List<CallbackId, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<Callback>>> {
    call.answer(move |at, caller| Ok(outbox::page(at, caller, &listing, paging)?.map(Callback::of))).await
}

/// Get a callback, with its attempts
#[utoipa::path(get, path = "/v1/callbacks/{id}", tag = "interactions", responses((status = 200, body = Callback)))]
async fn get_callback(PathId(id): PathId<CallbackId>, call: Call) -> ApiResult<Json<Callback>> {
    Ok(Json(Callback::find(&call, id).await?))
}

/// Send now a callback that has not been delivered
#[utoipa::path(post, path = "/v1/callbacks/{id}/retry", tag = "interactions",
    responses((status = 200, body = Callback)))]
async fn retry_callback(PathId(id): PathId<CallbackId>, call: Call) -> ApiResult<Json<Callback>> {
    call.body::<NoFields>()?;
    call.submit(RetryCallback(id)).await?;
    Ok(Json(Callback::find(&call, id).await?))
}
