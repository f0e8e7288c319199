use axum::Json;
use utoipa_axum::routes;
use wakeline_base::address;
use wakeline_base::error::{At, Result};
use wakeline_base::ids::InteractionId;
use wakeline_core::work::questions::{
    CancelQuestion, Listing, NewQuestion, QuestionView, Respond, Response, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::{Call, Created, Target};
use crate::http::query::{List, Nothing, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_interaction, list_interactions))
        .routes(routes!(get_interaction))
        .routes(routes!(respond_to_interaction))
        .routes(routes!(cancel_interaction))
}

async fn find(call: &Call, id: InteractionId) -> Result<QuestionView> {
    call.read(move |at, caller| {
        Ok(questions::visible(&*at.rows, &at.directory, caller, id)?.view(caller, &at.directory))
    })
    .await
}

/// Ask people a question
#[utoipa::path(post, path = "/v1/interactions", tag = "interactions", request_body = NewQuestion,
    responses((status = 201, body = QuestionView)))]
async fn create_interaction(call: Call) -> ApiResult<Created<QuestionView>> {
    let ask = call.body::<NewQuestion>()?.prepare(&call.app.master_key)?;
    if let Some(subscriber) = &ask.subscriber {
        call.app.outbound.check(&address::parse(&subscriber.url)?).await.at("callback_url")?;
    }
    Ok(Created(find(&call, call.ask(ask).await?).await?))
}

/// List the questions that the caller is asked, or can see the session of
#[utoipa::path(get, path = "/v1/interactions", tag = "interactions", params(Listing, PageQuery),
    responses((status = 200, body = Page<QuestionView>)))]
async fn list_interactions(
    List(paging, listing): List<InteractionId, Listing>,
    call: Call,
) -> ApiResult<Json<Page<QuestionView>>> {
    let page = call.read(move |at, caller| {
        Ok(questions::page(at, caller, &listing, paging)?
            .map(|question| question.view(caller, &at.directory)))
    });
    Ok(Json(page.await?))
}

/// Get a question
#[utoipa::path(get, path = "/v1/interactions/{id}", tag = "interactions",
    responses((status = 200, body = QuestionView)))]
async fn get_interaction(Target(id): Target<InteractionId>, call: Call) -> ApiResult<Json<QuestionView>> {
    Ok(Json(find(&call, id).await?))
}

/// Answer a question that one was asked
#[utoipa::path(post, path = "/v1/interactions/{id}/respond", tag = "interactions", request_body = Response,
    responses((status = 200, body = QuestionView)))]
async fn respond_to_interaction(
    Target(id): Target<InteractionId>,
    call: Call,
) -> ApiResult<Json<QuestionView>> {
    call.ask(Respond(id, call.body::<Response>()?)).await?;
    Ok(Json(find(&call, id).await?))
}

/// Dismiss a question, or take one back
#[utoipa::path(post, path = "/v1/interactions/{id}/cancel", tag = "interactions",
    responses((status = 200, body = QuestionView)))]
async fn cancel_interaction(Target(id): Target<InteractionId>, call: Call) -> ApiResult<Json<QuestionView>> {
    call.body::<Nothing>()?;
    call.ask(CancelQuestion(id)).await?;
    Ok(Json(find(&call, id).await?))
}
