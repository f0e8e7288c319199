//! The ledger, and what people do to runs.

use axum::Json;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, RunId, TraceId};
use wakeline_core::work::runs::trace::{
    Entry, {self},
};
use wakeline_core::work::runs::{
    CancelRun, Listing, RetryRun, Run, RunView, Trigger, TriggerAgent, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::{Call, Created, Target};
use crate::http::query::{List, Nothing, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(trigger_agent))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(list_trace))
        .routes(routes!(cancel_run))
        .routes(routes!(retry_run))
}

async fn find(call: &Call, id: RunId) -> Result<RunView> {
    call.read(move |at, caller| runs::visible(&*at.rows, &at.directory, caller, id)).await.map(Run::view)
}

/// Ask one's own agent for a run, in a new session
#[utoipa::path(post, path = "/v1/agents/{id}/trigger", tag = "runs", request_body = Trigger,
    responses((status = 201, body = RunView)))]
async fn trigger_agent(Target(id): Target<AgentId>, call: Call) -> ApiResult<Created<RunView>> {
    let run = call.ask(TriggerAgent(id, call.body::<Trigger>()?)).await?;
    Ok(Created(find(&call, run).await?))
}

/// List the runs that the caller can see
#[utoipa::path(get, path = "/v1/runs", tag = "runs", params(Listing, PageQuery),
    responses((status = 200, body = Page<RunView>)))]
async fn list_runs(
    List(paging, listing): List<RunId, Listing>,
    call: Call,
) -> ApiResult<Json<Page<RunView>>> {
    let page = call.read(move |at, caller| runs::page(at, caller, listing, paging)).await?;
    Ok(Json(page.map(Run::view)))
}

/// Get a run
#[utoipa::path(get, path = "/v1/runs/{id}", tag = "runs", responses((status = 200, body = RunView)))]
async fn get_run(Target(id): Target<RunId>, call: Call) -> ApiResult<Json<RunView>> {
    Ok(Json(find(&call, id).await?))
}

/// List a run's trace
#[utoipa::path(get, path = "/v1/runs/{id}/trace", tag = "runs", params(PageQuery),
    responses((status = 200, body = Page<Entry>)))]
async fn list_trace(
    Target(id): Target<RunId>,
    List(paging, _): List<TraceId>,
    call: Call,
) -> ApiResult<Json<Page<Entry>>> {
    Ok(Json(call.read(move |at, caller| trace::page(at, caller, id, paging)).await?))
}

/// Cancel a run, and its waits
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", tag = "runs", responses((status = 200, body = RunView)))]
async fn cancel_run(Target(id): Target<RunId>, call: Call) -> ApiResult<Json<RunView>> {
    call.body::<Nothing>()?;
    call.ask(CancelRun(id)).await?;
    Ok(Json(find(&call, id).await?))
}

/// Queue a failed or skipped run again, from its start
#[utoipa::path(post, path = "/v1/runs/{id}/retry", tag = "runs", responses((status = 200, body = RunView)))]
async fn retry_run(Target(id): Target<RunId>, call: Call) -> ApiResult<Json<RunView>> {
    call.body::<Nothing>()?;
    let retry = call.read(move |at, caller| RetryRun::prepare(id, at, caller)).await?;
    call.ask(retry).await?;
    Ok(Json(find(&call, id).await?))
}
