use axum::{Extension, Json};
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::WaitId;
use wakeline_base::limits;
use wakeline_base::time::Span;
use wakeline_core::consumers::waits::{
    CancelWait, Listing, NewWait, Reissue, Status, WaitView, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::{Call, Created, Target};
use crate::http::query::{List, Nothing, PageQuery, Query};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_wait, list_waits))
        .routes(routes!(get_wait))
        .routes(routes!(cancel_wait))
}

async fn find(call: &Call, id: WaitId) -> Result<WaitView> {
    call.read(move |at, caller| {
        waits::visible(&*at.rows, &at.directory, caller, id)?.view_with_hint(at, caller)
    })
    .await
}

/// The quick way to the answer that matters most. A time-out's hint has the log to read.
async fn just_matched(call: &Call, id: WaitId) -> Result<Option<WaitView>> {
    let credential = call.credential;
    let read = call.app.engine.read_fresh(move |at| {
        let caller = credential.caller(&*at.rows, &at.directory, at.now)?;
        let wait = waits::visible(&*at.rows, &at.directory, &caller, id)?;
        (wait.status() == Status::Matched).then(|| wait.view(at, &caller)).transpose()
    });
    read.await
}

/// Park a wait
///
/// With `after` or `lookback`, it may have ended by the time that it is returned.
#[utoipa::path(post, path = "/v1/waits", tag = "waits", request_body = NewWait,
    responses((status = 201, body = WaitView)))]
async fn create_wait(reissue: Option<Extension<Reissue>>, call: Call) -> ApiResult<Created<WaitView>> {
    let new: NewWait = call.body()?;
    let mut create = call.read(|at, caller| new.prepare(at, caller)).await?;
    create.reissue = reissue.map(|Extension(reissue)| reissue);
    Ok(Created(find(&call, call.ask(create).await?).await?))
}

/// List the waits that the caller can see
#[utoipa::path(get, path = "/v1/waits", tag = "waits", params(Listing, PageQuery),
    responses((status = 200, body = Page<WaitView>)))]
async fn list_waits(
    List(paging, listing): List<WaitId, Listing>,
    call: Call,
) -> ApiResult<Json<Page<WaitView>>> {
    let page = call.read(move |at, caller| {
        let views = waits::listed(at, caller, &listing, paging).map(|wait| wait?.view(at, caller));
        paging.take_sized(views.map(|view| view.map(|view| (view.id, view))), WaitView::result_bytes)
    });
    Ok(Json(page.await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Blocking {
    /// How long to hold the answer back while the wait is pending. More than `5m` counts as `5m`.
    block: Option<Span>,
}

/// Get a wait, at once or as soon as it ends
#[utoipa::path(get, path = "/v1/waits/{id}", tag = "waits", params(Blocking),
    responses((status = 200, body = WaitView)))]
async fn get_wait(
    Target(id): Target<WaitId>,
    Query(query): Query<Blocking>,
    call: Call,
) -> ApiResult<Json<WaitView>> {
    let mut deadline = query.block.map(|Span(block)| Instant::now() + block.min(limits::BLOCK_TIME));
    loop {
        let mut listener = call.app.engine.notices().listen(id);
        let wait = find(&call, id).await?;
        let (Status::Pending, Some(until)) = (wait.status, deadline) else { return Ok(Json(wait)) };
        let noticed = call.app.stopping.run_until_cancelled(timeout_at(until, listener.noticed())).await;
        if !matches!(noticed, Some(Ok(()))) {
            deadline = None;
        } else if let Some(wait) = just_matched(&call, id).await? {
            return Ok(Json(wait));
        }
    }
}

/// Cancel a wait
///
/// One that has already ended is returned as it is.
#[utoipa::path(post, path = "/v1/waits/{id}/cancel", tag = "waits", responses((status = 200, body = WaitView)))]
async fn cancel_wait(Target(id): Target<WaitId>, call: Call) -> ApiResult<Json<WaitView>> {
    call.body::<Nothing>()?;
    call.ask(CancelWait(id)).await?;
    Ok(Json(find(&call, id).await?))
}
