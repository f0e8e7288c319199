//! Why something did or did not fire, and what a filter would take.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;
use wakeline_base::ids::{EventId, RoutineId, WaitId};
use wakeline_core::consumers::explain::{Explanation, FilterTest, Rehearsal};
use wakeline_core::consumers::{routines, waits};
use wakeline_core::places::mobs::{Subject, members};

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::{Call, Segment, Target, parse_target};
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
struct About {
    /// The event that you expected it to take. The default is whichever came nearest.
    event_id: Option<EventId>,
}

/// Explain why a wait did or did not wake
#[utoipa::path(get, path = "/v1/waits/{id}/explain", tag = "explanations", params(About),
    responses((status = 200, body = Explanation)))]
async fn explain_wait(
    Target(id): Target<WaitId>,
    Query(about): Query<About>,
    call: Call,
) -> ApiResult<Json<Explanation>> {
    let explanation = call.read(move |at, caller| {
        waits::visible(&*at.rows, &at.directory, caller, id)?.explain(at, caller, about.event_id)
    });
    Ok(Json(explanation.await?))
}

/// Explain why a routine did or did not fire
#[utoipa::path(get, path = "/v1/routines/{id}/explain", tag = "explanations", params(About),
    responses((status = 200, body = Explanation)))]
async fn explain_routine(
    Target(id): Target<RoutineId>,
    Query(about): Query<About>,
    call: Call,
) -> ApiResult<Json<Explanation>> {
    let explanation = call.read(move |at, caller| {
        routines::visible(&*at.rows, &at.directory, caller, id)?.explain(at, caller, about.event_id)
    });
    Ok(Json(explanation.await?))
}

/// Explain why a post or a comment did or did not start a member's run
#[utoipa::path(get, path = "/v1/mobs/{id}/members/{principal}/explain", tag = "explanations", params(Subject),
    responses((status = 200, body = Explanation)))]
async fn explain_member(
    Segment((mob, principal)): Segment<(String, String)>,
    Query(subject): Query<Subject>,
    call: Call,
) -> ApiResult<Json<Explanation>> {
    let mob = parse_target(&mob)?;
    let explanation = call.read(move |at, caller| {
        members::visible(&at.directory, caller, mob, &principal)?.explain(at, caller, &subject)
    });
    Ok(Json(explanation.await?))
}

/// Try a filter on the latest events, and save nothing
#[utoipa::path(post, path = "/v1/filters/test", tag = "explanations", request_body = FilterTest,
    responses((status = 200, body = Rehearsal)))]
async fn test_filter(call: Call) -> ApiResult<Json<Rehearsal>> {
    let test: FilterTest = call.body()?;
    Ok(Json(call.read(|at, caller| test.run(at, caller)).await?))
}
