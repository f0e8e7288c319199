//! The route that adds up what runs have cost.

use utoipa_axum::routes;
use wakeline_core::work::costs::{
    CostTotal, Listing, {self},
};
use wakeline_store::page::{Page, Position};

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Encoded;
use crate::http::call::Call;
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(list_costs))
}

/// Add up what runs have cost, by day, agent and routine
///
/// A person gets their own agents' totals, an agent its own, and an administrator everyone's.
#[utoipa::path(get, path = "/v1/costs", tag = "runs", params(Listing, PageQuery),
    responses((status = 200, body = Page<CostTotal>)))]
async fn list_costs(
    List(paging, listing): List<Position, Listing>,
    call: Call,
) -> ApiResult<Encoded<Page<CostTotal>>> {
    call.answer(move |at, caller| costs::page(at, caller, &listing, paging)).await
}
