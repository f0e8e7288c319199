//! The routes that link people to their identities in chat apps.

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{AccountId, Id, IdentityId, IntegrationId};
use wakeline_base::time::Time;
use wakeline_core::places::chats::identities::{
    Link, NewIdentity, Unlink, {self},
};
use wakeline_core::places::chats::link_codes::NewLinkCode;
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(link_identity, list_identities))
        .routes(routes!(create_link_code))
        .routes(routes!(get_identity, unlink_identity))
}

#[derive(Serialize, ToSchema)]
struct Identity {
    id: IdentityId,
    account_id: AccountId,
    integration_id: IntegrationId,
    author_id: String,
    created_at: Time,
}

impl Identity {
    fn of(identity: &identities::Identity) -> Self {
        let identities::Identity { id, account, integration, author_id } = identity.clone();
        Self { id, account_id: account, integration_id: integration, author_id, created_at: id.created_at() }
    }

    fn find(call: &Call, id: IdentityId) -> Result<Self> {
        identities::visible(&call.directory(), &call.caller, id).map(|identity| Self::of(&identity))
    }
}

/// Say who a person is in a chat app
#[utoipa::path(post, path = "/v1/accounts/{id}/identities", tag = "chats", request_body = NewIdentity,
    responses((status = 201, body = Identity)))]
async fn link_identity(PathId(account): PathId<AccountId>, call: Call) -> ApiResult<Created<Identity>> {
    Ok(Created(Identity::find(&call, call.submit(Link(account, call.body()?)).await?)?))
}

#[derive(Serialize, ToSchema)]
struct LinkCode {
    /// Whoever sends this to the assistant is linked to the account.
    code: String,
    expires_at: Time,
}

/// Get a one-time code with which a person links their chat identity
///
/// It replaces their last code for that integration.
#[utoipa::path(post, path = "/v1/accounts/{id}/link-codes", tag = "chats", request_body = NewLinkCode,
    responses((status = 201, body = LinkCode)))]
async fn create_link_code(PathId(account): PathId<AccountId>, call: Call) -> ApiResult<Created<LinkCode>> {
    let issued = call.submit(call.body::<NewLinkCode>()?.prepare(account, &call.token)).await?;
    Ok(Created(LinkCode { code: issued.text(&call.token)?.expose().into(), expires_at: issued.expires_at }))
}

/// List a person's chat identities
#[utoipa::path(get, path = "/v1/accounts/{id}/identities", tag = "chats", params(PageQuery),
    responses((status = 200, body = Page<Identity>)))]
async fn list_identities(
    PathId(account): PathId<AccountId>,
    List(paging, _): List<IdentityId>,
    call: Call,
) -> ApiResult<Json<Page<Identity>>> {
    let directory = call.directory();
    call.caller.account(&directory, account)?;
    Ok(Json(paging.of(&directory.identities, |identity| identity.account == account)?.map(Identity::of)))
}

/// Get a chat identity
#[utoipa::path(get, path = "/v1/identities/{id}", tag = "chats", responses((status = 200, body = Identity)))]
async fn get_identity(PathId(id): PathId<IdentityId>, call: Call) -> ApiResult<Json<Identity>> {
    Ok(Json(Identity::find(&call, id)?))
}

/// Unlink a chat identity
#[utoipa::path(delete, path = "/v1/identities/{id}", tag = "chats", responses((status = 204)))]
async fn unlink_identity(PathId(id): PathId<IdentityId>, call: Call) -> ApiResult<NoContent> {
    call.submit(Unlink(id)).await?;
    Ok(NoContent)
}
