use axum::Json;
use utoipa_axum::routes;

use super::Routes;
use crate::error::Result;
use crate::http::call::Call;
use crate::http::query::Query;
use crate::integrations::traffic::{Scope, Traffic};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_traffic))
}

/// Count the requests to the integrations that the caller manages, over time
#[utoipa::path(get, path = "/v1/traffic", tag = "deliveries", params(Scope), responses((status = 200, body = Traffic)))]
async fn get_traffic(Query(scope): Query<Scope>, call: Call) -> Result<Json<Traffic>> {
    call.app.meter.store(&call.app.engine).await;
    call.read(move |at, caller| scope.read(at, caller)).await.map(Json)
}
