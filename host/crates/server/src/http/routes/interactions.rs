//! The routes that ask, answer and cancel questions.

use utoipa_axum::routes;
use wakeline_base::address;
use wakeline_base::error::At;
use wakeline_base::ids::InteractionId;
use wakeline_core::work::questions::{
    CancelQuestion, Listing, NewQuestion, QuestionView, Respond, Response, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, NoFields, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_interaction, list_interactions))
        .routes(routes!(get_interaction))
        .routes(routes!(respond_to_interaction))
        .routes(routes!(cancel_interaction))
}

async fn find(call: &Call, id: InteractionId) -> ApiResult<Encoded<QuestionView>> {
    call.answer(move |at, caller| questions::visible(&*at.rows, &at.directory, caller, id)?.view(at, caller))
        .await
}

/// Ask people a question
#[utoipa::path(post, path = "/v1/interactions", tag = "interactions", request_body = NewQuestion,
    responses((status = 201, body = QuestionView)))]
async fn create_interaction(call: Call) -> ApiResult<Encoded<QuestionView>> {
    let ask = call.body::<NewQuestion>()?.prepare(&call.app.master_key)?;
    if let Some(subscriber) = &ask.subscriber {
        call.app.outbound.check(&address::parse(&subscriber.url)?).await.at("callback_url")?;
    }
    find(&call, call.submit(ask).await?).await.map(Encoded::created)
}

/// List the questions that the caller is asked, or can see the session of
#[utoipa::path(get, path = "/v1/interactions", tag = "interactions", params(Listing, PageQuery),
    responses((status = 200, body = Page<QuestionView>)))]
async fn list_interactions(
    List(paging, listing): List<InteractionId, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<QuestionView>>> {
    call.answer(move |at, caller| {
        let page = questions::page(at, caller, &listing, paging)?;
        page.try_map(|question| question.view(at, caller))
    })
    .await
}

/// Get a question
#[utoipa::path(get, path = "/v1/interactions/{id}", tag = "interactions",
    responses((status = 200, body = QuestionView)))]
async fn get_interaction(PathId(id): PathId<InteractionId>, call: Call) -> ApiResult<Encoded<QuestionView>> {
    find(&call, id).await
}

/// Answer a question that one was asked
#[utoipa::path(post, path = "/v1/interactions/{id}/respond", tag = "interactions", request_body = Response,
    responses((status = 200, body = QuestionView)))]
async fn respond_to_interaction(
    PathId(id): PathId<InteractionId>,
    call: Call,
) -> ApiResult<Encoded<QuestionView>> {
    call.submit(Respond(id, call.body::<Response>()?)).await?;
    find(&call, id).await
}

/// Dismiss a question, or take one back
#[utoipa::path(post, path = "/v1/interactions/{id}/cancel", tag = "interactions",
    responses((status = 200, body = QuestionView)))]
async fn cancel_interaction(
    PathId(id): PathId<InteractionId>,
    call: Call,
) -> ApiResult<Encoded<QuestionView>> {
    call.body::<NoFields>()?;
    call.submit(CancelQuestion(id)).await?;
    find(&call, id).await
}
