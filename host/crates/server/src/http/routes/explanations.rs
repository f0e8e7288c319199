//! The routes that explain why something did or did not fire, and that try a filter out.

use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;
use wakeline_base::ids::{EventId, RoutineId, WaitId};
use wakeline_core::consumers::explain::{Explanation, FilterTest, Rehearsal};
use wakeline_core::consumers::{routines, waits};
use wakeline_core::places::mobs::{Subject, members};

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::{Call, PathId, PathParams, parse_path_id};
use crate::http::query::Query;

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(explain_wait))
        .routes(routes!(explain_routine))
        .routes(routes!(explain_member))
        .routes(routes!(test_filter))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExplainQuery {
    /// The event that you expected it to take. The default is whichever came nearest.
    event_id: Option<EventId>,
}

/// Explain why a wait did or did not wake
#[utoipa::path(get, path = "/v1/waits/{id}/explain", tag = "explanations", params(ExplainQuery),
    responses((status = 200, body = Explanation)))]
async fn explain_wait(
    PathId(id): PathId<WaitId>,
    Query(query): Query<ExplainQuery>,
    call: Call,
) -> ApiResult<Encoded<Explanation>> {
    call.answer(move |at, caller| {
        waits::visible(&*at.rows, &at.directory, caller, id)?.explain(at, caller, query.event_id)
    })
    .await
}

/// Explain why a routine did or did not fire
#[utoipa::path(get, path = "/v1/routines/{id}/explain", tag = "explanations", params(ExplainQuery),
    responses((status = 200, body = Explanation)))]
async fn explain_routine(
    PathId(id): PathId<RoutineId>,
    Query(query): Query<ExplainQuery>,
    call: Call,
) -> ApiResult<Encoded<Explanation>> {
    call.answer(move |at, caller| {
        routines::visible(&*at.rows, &at.directory, caller, id)?.explain(at, caller, query.event_id)
    })
    .await
}

/// Explain why a post or a comment did or did not start a member's run
#[utoipa::path(get, path = "/v1/mobs/{id}/members/{principal}/explain", tag = "explanations", params(Subject),
    responses((status = 200, body = Explanation)))]
async fn explain_member(
    PathParams((mob, principal)): PathParams<(String, String)>,
    Query(subject): Query<Subject>,
    call: Call,
) -> ApiResult<Encoded<Explanation>> {
    let mob = parse_path_id(&mob)?;
    call.answer(move |at, caller| {
        members::visible(&at.directory, caller, mob, &principal)?.explain(at, caller, &subject)
    })
    .await
}

/// Try a filter on the latest events, and save nothing
#[utoipa::path(post, path = "/v1/filters/test", tag = "explanations", request_body = FilterTest,
    responses((status = 200, body = Rehearsal)))]
async fn test_filter(call: Call) -> ApiResult<Encoded<Rehearsal>> {
    let test: FilterTest = call.body()?;
    call.answer(|at, caller| test.run(at, caller)).await
}
