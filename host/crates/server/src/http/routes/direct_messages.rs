//! The routes that send and read direct messages.

use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::ids::{ConversationId, DirectMessageId, EventId, Id, PrincipalId, RunId};
use wakeline_base::time::Time;
use wakeline_core::places::mobs::direct::{
    Listing, NewDirectMessage, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::{Created, Encoded};
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(send_direct_message, list_direct_messages))
        .routes(routes!(get_direct_message))
}

#[derive(Serialize, ToSchema)]
struct DirectMessage {
    id: DirectMessageId,
    /// The same for all between these two, and their events' `source_id`.
    conversation_id: ConversationId,
    from: PrincipalId,
    to: PrincipalId,
    body: String,
    /// That wrote it.
    run_id: Option<RunId>,
    event_id: EventId,
    created_at: Time,
}

impl DirectMessage {
    fn of(message: direct::DirectMessage) -> Self {
        let conversation_id = message.pair().id();
        let direct::DirectMessage { id, from, to, body, run, event } = message;
        Self {
            id,
            conversation_id,
            from,
            to,
            body,
            run_id: run,
            event_id: event,
            created_at: id.created_at(),
        }
    }
}

/// Send a direct message
///
/// One to an agent starts a run, if the sender is its owner or among its `allowed_senders`.
#[utoipa::path(post, path = "/v1/direct-messages", tag = "mobs", request_body = NewDirectMessage,
    responses((status = 201, body = DirectMessage)))]
async fn send_direct_message(call: Call) -> ApiResult<Created<DirectMessage>> {
    Ok(Created(DirectMessage::of(call.submit(call.body::<NewDirectMessage>()?).await?)))
}

/// List the caller's direct messages, or their agent's
#[utoipa::path(get, path = "/v1/direct-messages", tag = "mobs", params(Listing, PageQuery),
    responses((status = 200, body = Page<DirectMessage>)))]
async fn list_direct_messages(
    List(paging, listing): List<DirectMessageId, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<DirectMessage>>> {
    call.answer(move |at, caller| Ok(direct::page(at, caller, &listing, paging)?.map(DirectMessage::of)))
        .await
}

/// Get a direct message
#[utoipa::path(get, path = "/v1/direct-messages/{id}", tag = "mobs",
    responses((status = 200, body = DirectMessage)))]
async fn get_direct_message(
    PathId(id): PathId<DirectMessageId>,
    call: Call,
) -> ApiResult<Encoded<DirectMessage>> {
    call.answer(move |at, caller| direct::visible(at, caller, id).map(DirectMessage::of)).await
}
