//! The route that counts the requests to integrations over time.

use utoipa_axum::routes;
use wakeline_core::intake::integrations::traffic::{Scope, Traffic};

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::Call;
use crate::http::query::Query;

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(get_traffic))
}

/// Count the requests to the integrations that the caller manages, over time
#[utoipa::path(get, path = "/v1/traffic", tag = "deliveries", params(Scope), responses((status = 200, body = Traffic)))]
async fn get_traffic(Query(scope): Query<Scope>, call: Call) -> ApiResult<Encoded<Traffic>> {
    call.app.ingest.store_traffic().await;
    call.answer(move |at, caller| scope.read(at, caller)).await
}
