//! The routes that manage API keys.

use axum::Json;
use axum::response::NoContent;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, KeyId, PrincipalId};
use wakeline_base::time::Time;
use wakeline_core::access::keys::{ApiKey, CreateKey, KeyPatch, NewKey, RenameKey, RevokeKey, Seed};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(create_key, list_keys)).routes(routes!(get_key, update_key, delete_key))
}

#[derive(Serialize, ToSchema)]
struct Key {
    id: KeyId,
    principal_id: PrincipalId,
    name: Option<String>,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
struct IssuedKey {
    #[serde(flatten)]
    record: Key,
    /// What to send as the bearer token. It is not stored, and cannot be read later.
    key: String,
}

impl Key {
    fn of(key: &ApiKey) -> Self {
        Self {
            id: key.id,
            principal_id: key.principal,
            name: key.name.clone(),
            created_at: key.id.created_at(),
        }
    }

    fn find(call: &Call, id: KeyId) -> Result<Self> {
        call.caller.key(&call.directory(), id).map(|key| Self::of(&key))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    principal_id: Option<PrincipalId>,
}

/// Create a key, and show it once
#[utoipa::path(post, path = "/v1/keys", tag = "keys", request_body = NewKey,
    responses((status = 201, body = IssuedKey)))]
async fn create_key(call: Call) -> ApiResult<Created<IssuedKey>> {
    let (id, seed) = call.submit(CreateKey::new(call.body::<NewKey>()?, &call.token)).await?;
    let (record, token) = (Key::find(&call, id)?, seed.token(&call.token));
    if call.directory().authenticate(&token).is_err() {
        return Err(Seed::not_repeatable().into());
    }
    Ok(Created(IssuedKey { record, key: token.expose().to_owned() }))
}

/// List the keys that the caller manages
#[utoipa::path(get, path = "/v1/keys", tag = "keys", params(Listing, PageQuery),
    responses((status = 200, body = Page<Key>)))]
async fn list_keys(List(paging, listing): List<KeyId, Listing>, call: Call) -> ApiResult<Json<Page<Key>>> {
    let directory = call.directory();
    let is_wanted = |key: &ApiKey| {
        listing.principal_id.is_none_or(|principal| principal == key.principal)
            && call.caller.manages_principal(&directory, key.principal)
    };
    Ok(Json(paging.of(&directory.keys, is_wanted)?.map(Key::of)))
}

/// Get a key's record
#[utoipa::path(get, path = "/v1/keys/{id}", tag = "keys", responses((status = 200, body = Key)))]
async fn get_key(PathId(id): PathId<KeyId>, call: Call) -> ApiResult<Json<Key>> {
    Ok(Json(Key::find(&call, id)?))
}

/// Rename a key
#[utoipa::path(patch, path = "/v1/keys/{id}", tag = "keys", request_body = KeyPatch,
    responses((status = 200, body = Key)))]
async fn update_key(PathId(id): PathId<KeyId>, call: Call) -> ApiResult<Json<Key>> {
    call.submit(RenameKey(id, call.body::<KeyPatch>()?)).await?;
    Ok(Json(Key::find(&call, id)?))
}

/// Revoke a key
#[utoipa::path(delete, path = "/v1/keys/{id}", tag = "keys", responses((status = 204)))]
async fn delete_key(PathId(id): PathId<KeyId>, call: Call) -> ApiResult<NoContent> {
    call.submit(RevokeKey(id)).await?;
    Ok(NoContent)
}
