//! The routes that manage grants, which let an agent use an integration.

use std::collections::BTreeSet;

use axum::Json;
use axum::response::NoContent;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, GrantId, Id, IntegrationId};
use wakeline_base::time::Time;
use wakeline_core::access::approval::Approval;
use wakeline_core::access::grants::{
    CreateGrant, GrantPatch, Mode, NewGrant, RevokeGrant, UpdateGrant, Use, {self},
};
use wakeline_core::access::{AudienceSpec, Directory};
use wakeline_store::page::{Page, Paging};

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_grant, list_integration_grants))
        .routes(routes!(list_grants))
        .routes(routes!(get_grant, update_grant, delete_grant))
}

#[derive(Serialize, ToSchema)]
struct Grant {
    id: GrantId,
    integration_id: IntegrationId,
    agent_id: AgentId,
    uses: BTreeSet<Use>,
    /// The only actions that it covers.
    actions: BTreeSet<String>,
    /// Those of them that a person must approve.
    approval: Option<Approval>,
    audience: AudienceSpec,
    modes: BTreeSet<Mode>,
    created_at: Time,
}

impl Grant {
    fn of(grant: &grants::Grant, directory: &Directory) -> Self {
        let actions = grant.covered_actions(directory);
        let grants::Grant { id, integration, agent, uses, approval, audience, modes, .. } = grant.clone();
        let (audience, created_at) = (audience.to_spec(), id.created_at());
        Self {
            id,
            integration_id: integration,
            agent_id: agent,
            uses,
            actions,
            approval,
            audience,
            modes,
            created_at,
        }
    }

    fn find(call: &Call, id: GrantId) -> Result<Self> {
        let directory = call.directory();
        call.caller.grant(&directory, id).map(|grant| Self::of(&grant, &directory))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    agent_id: Option<AgentId>,
}

impl Listing {
    fn page(
        &self,
        call: &Call,
        integration: Option<IntegrationId>,
        paging: Paging<GrantId>,
    ) -> Result<Page<Grant>> {
        let directory = call.directory();
        let is_wanted = |grant: &grants::Grant| {
            self.agent_id.is_none_or(|agent| agent == grant.agent)
                && integration.is_none_or(|integration| integration == grant.integration)
                && call.caller.knows_grant(&directory, grant)
        };
        Ok(paging.of(&directory.grants, is_wanted)?.map(|grant| Grant::of(grant, &directory)))
    }
}

/// Let an agent use an integration
#[utoipa::path(post, path = "/v1/integrations/{id}/grants", tag = "grants", request_body = NewGrant,
    responses((status = 201, body = Grant)))]
async fn create_grant(PathId(integration): PathId<IntegrationId>, call: Call) -> ApiResult<Created<Grant>> {
    call.wait_for_tools(integration).await;
    let id = call.submit_after_cleanup(CreateGrant(integration, call.body::<NewGrant>()?)).await?;
    Ok(Created(Grant::find(&call, id)?))
}

/// List the grants on an integration that the caller manages
#[utoipa::path(get, path = "/v1/integrations/{id}/grants", tag = "grants", params(Listing, PageQuery),
    responses((status = 200, body = Page<Grant>)))]
async fn list_integration_grants(
    PathId(integration): PathId<IntegrationId>,
    List(paging, listing): List<GrantId, Listing>,
    call: Call,
) -> ApiResult<Json<Page<Grant>>> {
    call.caller.managed_integration(&call.directory(), integration)?;
    Ok(Json(listing.page(&call, Some(integration), paging)?))
}

/// List the grants that the caller holds or has given
#[utoipa::path(get, path = "/v1/grants", tag = "grants", params(Listing, PageQuery),
    responses((status = 200, body = Page<Grant>)))]
async fn list_grants(
    List(paging, listing): List<GrantId, Listing>,
    call: Call,
) -> ApiResult<Json<Page<Grant>>> {
    Ok(Json(listing.page(&call, None, paging)?))
}

/// Get a grant
#[utoipa::path(get, path = "/v1/grants/{id}", tag = "grants", responses((status = 200, body = Grant)))]
async fn get_grant(PathId(id): PathId<GrantId>, call: Call) -> ApiResult<Json<Grant>> {
    Ok(Json(Grant::find(&call, id)?))
}

/// Change a grant, and cancel the waits that it no longer covers
#[utoipa::path(patch, path = "/v1/grants/{id}", tag = "grants", request_body = GrantPatch,
    responses((status = 200, body = Grant)))]
async fn update_grant(PathId(id): PathId<GrantId>, call: Call) -> ApiResult<Json<Grant>> {
    call.wait_for_tools(Grant::find(&call, id)?.integration_id).await;
    call.submit_after_cleanup(UpdateGrant(id, call.body::<GrantPatch>()?)).await?;
    Ok(Json(Grant::find(&call, id)?))
}

/// Revoke a grant, and cancel the waits that rested on it
#[utoipa::path(delete, path = "/v1/grants/{id}", tag = "grants", responses((status = 204)))]
async fn delete_grant(PathId(id): PathId<GrantId>, call: Call) -> ApiResult<NoContent> {
    call.submit(RevokeGrant(id)).await?;
    Ok(NoContent)
}
