//! The routes for workers, which claim a run with the agent's key and then report with the run's token.

use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, NoContent, Response};
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{Id, PrincipalId};
use wakeline_base::limits;
use wakeline_base::time::Span;
use wakeline_core::access::{Change, Credential};
use wakeline_core::consumers::routines::MAPPING_ERROR;
use wakeline_core::engine::Snapshot;
use wakeline_core::work::runs::trace::{Append, Entry};
use wakeline_core::work::runs::transcript::Progress;
use wakeline_core::work::runs::{
    Claim, Complete, Fail, Heartbeat, Job, LeaseId, NOTHING_QUEUED, Park, Reason, Release, Run, RunView,
};

use super::Routes;
use crate::http::answer::Encoded;
use crate::http::call::{Call, WorkerCall};
use crate::http::query::NoFields;
use crate::http::{ApiResult, App};

/// A new run's rows are still in memory for at least this long.
const FRESH_TIME: Duration = Duration::from_millis(250);

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(claim_run))
        .routes(routes!(renew_lease))
        .routes(routes!(append_trace))
        .routes(routes!(park_run))
        .routes(routes!(complete_run))
        .routes(routes!(fail_run))
        .routes(routes!(release_run))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Claim)]
struct NewClaim {
    /// How long the run is the worker's without a heartbeat. The default is 1 minute, and the most 1 hour.
    lease: Option<Span>,
    /// How long to hold the answer back while there is no run. More than `5m` counts as `5m`.
    block: Option<Span>,
}

/// Take the agent's next run
#[utoipa::path(post, path = "/v1/runs/claim", tag = "workers", request_body = NewClaim,
    responses((status = 200, body = Job), (status = 204, description = "No run wants a worker")))]
async fn claim_run(call: Call) -> ApiResult<Response> {
    let NewClaim { lease, block } = call.body()?;
    let (Some(key), PrincipalId::Agent(agent)) = (call.credential.key(), call.caller.id()) else {
        return Err(Error::internal("a claim was admitted without an agent's key").into());
    };
    let claim = Claim::new(key, lease)?;
    let deadline = Instant::now() + block.map_or_else(Default::default, |it| it.0.min(limits::BLOCK_TIME));

    loop {
        let mut listener = call.app.engine.notices().listen(agent);
        match call.submit(claim).await {
            Err(error) if error.code == NOTHING_QUEUED => {}
            claimed => match hand_over(&call, claimed?).await {
                Ok(Some(job)) => return Ok(job.into_response()),
                Ok(None) => continue,
                // The run has been cancelled or has moved on since.
                Err(error) if error.kind == Kind::Unauthenticated => return Ok(NoContent.into_response()),
                Err(error) => return Err(error.into()),
            },
        }
        let noticed = call.app.stopping.run_until_cancelled(timeout_at(deadline, listener.noticed()));
        if Instant::now() >= deadline || !matches!(noticed.await, Some(Ok(()))) {
            return Ok(NoContent.into_response());
        }
    }
}

/// Reads a claimed run's job. If its routine's mapping fails, so does the run, and there is no job.
async fn hand_over(call: &Call, lease: LeaseId) -> Result<Option<Encoded<Job>>> {
    let App { engine, reader, master_key, .. } = &*call.app;
    let (master_key, pool) = (master_key.clone(), reader.pool().clone());
    let read = move |at: &Snapshot| Ok(Encoded::new(&Job::read(at, lease, &master_key)?, &pool));
    let is_fresh = lease.number == 1 && engine.now().since(lease.run.created_at()) < FRESH_TIME;
    let job = match is_fresh {
        true => reader.read_fresh(call.credential, read).await,
        false => reader.read(Some(call.credential), read).await,
    };
    match job {
        Err(error) if error.code == MAPPING_ERROR => {
            let fail = Progress::GaveUp(Reason::MappingError, error.message);
            engine.ask(Credential::Lease(lease), fail).await.map(|()| None)
        }
        job => job.map(Some),
    }
}

async fn update_run(call: &Call<()>, change: impl Change<Output = Run>) -> ApiResult<Json<RunView>> {
    Ok(Json(call.submit(change).await?.into_view(&call.app.engine).await?))
}

/// Renew a run's lease
///
/// 401 with `lease_ended` means that the run is no longer this worker's, and that it should stop.
#[utoipa::path(post, path = "/v1/runs/{id}/heartbeat", tag = "workers", request_body = Heartbeat,
    responses((status = 200, body = RunView)))]
async fn renew_lease(WorkerCall(call): WorkerCall) -> ApiResult<Json<RunView>> {
    update_run(&call, call.body::<Heartbeat>()?).await
}

/// Add any JSON object to a run's trace
#[utoipa::path(post, path = "/v1/runs/{id}/trace", tag = "workers", request_body = Object,
    responses((status = 200, body = Entry)))]
async fn append_trace(WorkerCall(call): WorkerCall) -> ApiResult<Json<Entry>> {
    Ok(Json(call.submit(Append(call.object()?)).await?))
}

/// Let go of a run until a wait ends
#[utoipa::path(post, path = "/v1/runs/{id}/park", tag = "workers", request_body = Park,
    responses((status = 200, body = RunView)))]
async fn park_run(WorkerCall(call): WorkerCall) -> ApiResult<Json<RunView>> {
    update_run(&call, call.body::<Park>()?).await
}

/// End a run as succeeded
#[utoipa::path(post, path = "/v1/runs/{id}/complete", tag = "workers", request_body = Complete,
    responses((status = 200, body = RunView)))]
async fn complete_run(WorkerCall(call): WorkerCall) -> ApiResult<Json<RunView>> {
    update_run(&call, call.body::<Complete>()?).await
}

/// End a run as failed
#[utoipa::path(post, path = "/v1/runs/{id}/fail", tag = "workers", request_body = Fail,
    responses((status = 200, body = RunView)))]
async fn fail_run(WorkerCall(call): WorkerCall) -> ApiResult<Json<RunView>> {
    update_run(&call, call.body::<Fail>()?).await
}

/// Put a run back in the queue, at no cost of an attempt
#[utoipa::path(post, path = "/v1/runs/{id}/release", tag = "workers", responses((status = 200, body = RunView)))]
async fn release_run(WorkerCall(call): WorkerCall) -> ApiResult<Json<RunView>> {
    call.body::<NoFields>()?;
    update_run(&call, Release).await
}
