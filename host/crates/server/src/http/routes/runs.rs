//! The routes with which people start, read, cancel and retry runs.

use utoipa_axum::routes;
use wakeline_base::ids::{AgentId, RunId, TraceId};
use wakeline_core::work::runs::trace::{
    Entry, {self},
};
use wakeline_core::work::runs::transcript::{
    StepView, {self},
};
use wakeline_core::work::runs::{
    CancelRun, Listing, RetryRun, RunEvent, RunView, Trigger, TriggerAgent, {self},
};
use wakeline_store::page::{Page, Position};

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, NoFields, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(trigger_agent))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(list_run_events))
        .routes(routes!(list_trace))
        .routes(routes!(list_transcript))
        .routes(routes!(cancel_run))
        .routes(routes!(retry_run))
}

async fn find(call: &Call, id: RunId) -> ApiResult<Encoded<RunView>> {
    call.answer(move |at, caller| runs::visible(&*at.rows, &at.directory, caller, id)?.view(&*at.rows)).await
}

/// Ask one's own agent for a run, in a new session
#[utoipa::path(post, path = "/v1/agents/{id}/trigger", tag = "runs", request_body = Trigger,
    responses((status = 201, body = RunView)))]
async fn trigger_agent(PathId(id): PathId<AgentId>, call: Call) -> ApiResult<Encoded<RunView>> {
    let run = call.submit(TriggerAgent(id, call.body::<Trigger>()?)).await?;
    find(&call, run).await.map(Encoded::created)
}

/// List the runs that the caller can see
#[utoipa::path(get, path = "/v1/runs", tag = "runs", params(Listing, PageQuery),
    responses((status = 200, body = Page<RunView>)))]
async fn list_runs(
    List(paging, listing): List<RunId, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<RunView>>> {
    call.answer(move |at, caller| runs::page(at, caller, listing, paging)?.try_map(|run| run.view(&*at.rows)))
        .await
}

/// Get a run
#[utoipa::path(get, path = "/v1/runs/{id}", tag = "runs", responses((status = 200, body = RunView)))]
async fn get_run(PathId(id): PathId<RunId>, call: Call) -> ApiResult<Encoded<RunView>> {
    find(&call, id).await
}

/// List the events that started a run: the one, or each of its burst in order
#[utoipa::path(get, path = "/v1/runs/{id}/events", tag = "runs", params(PageQuery),
    responses((status = 200, body = Page<RunEvent>)))]
async fn list_run_events(
    PathId(id): PathId<RunId>,
    List(paging, _): List<Position>,
    call: Call,
) -> ApiResult<Encoded<Page<RunEvent>>> {
    call.answer(move |at, caller| runs::events_page(at, caller, id, paging)).await
}

/// List a run's trace
#[utoipa::path(get, path = "/v1/runs/{id}/trace", tag = "runs", params(PageQuery),
    responses((status = 200, body = Page<Entry>)))]
async fn list_trace(
    PathId(id): PathId<RunId>,
    List(paging, _): List<TraceId>,
    call: Call,
) -> ApiResult<Encoded<Page<Entry>>> {
    call.answer(move |at, caller| trace::page(at, caller, id, paging)).await
}

/// List the steps of a run that a model did
///
/// Only those who may read all that the run could are shown them. A worker's run has none.
#[utoipa::path(get, path = "/v1/runs/{id}/transcript", tag = "runs", params(PageQuery),
    responses((status = 200, body = Page<StepView>)))]
async fn list_transcript(
    PathId(id): PathId<RunId>,
    List(paging, _): List<Position>,
    call: Call,
) -> ApiResult<Encoded<Page<StepView>>> {
    call.answer(move |at, caller| transcript::page(at, caller, id, paging)).await
}

/// Cancel a run, and its waits
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", tag = "runs", responses((status = 200, body = RunView)))]
async fn cancel_run(PathId(id): PathId<RunId>, call: Call) -> ApiResult<Encoded<RunView>> {
    call.body::<NoFields>()?;
    call.submit(CancelRun(id)).await?;
    find(&call, id).await
}

/// Queue a run that failed, was skipped or met a limit again, from its start
#[utoipa::path(post, path = "/v1/runs/{id}/retry", tag = "runs", responses((status = 200, body = RunView)))]
async fn retry_run(PathId(id): PathId<RunId>, call: Call) -> ApiResult<Encoded<RunView>> {
    call.body::<NoFields>()?;
    let retry = call.read(move |at, caller| RetryRun::prepare(id, at, caller)).await?;
    call.submit(retry).await?;
    find(&call, id).await
}
