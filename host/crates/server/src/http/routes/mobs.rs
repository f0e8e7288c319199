//! The routes that manage mobs.

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{AccountId, Id, MobId};
use wakeline_base::time::Time;
use wakeline_core::places::mobs::{
    CreateMob, DeleteMob, MobName, RenameMob, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(create_mob, list_mobs)).routes(routes!(get_mob, rename_mob, delete_mob))
}

#[derive(Serialize, ToSchema)]
struct Mob {
    id: MobId,
    name: String,
    creator_id: AccountId,
    created_at: Time,
}

impl Mob {
    fn of(mob: &mobs::Mob) -> Self {
        Self { id: mob.id, name: mob.name.clone(), creator_id: mob.creator, created_at: mob.id.created_at() }
    }

    fn find(call: &Call, id: MobId) -> Result<Self> {
        mobs::visible(&call.directory(), &call.caller, id).map(|mob| Self::of(&mob))
    }
}

/// Create a mob, with the caller as its first member
#[utoipa::path(post, path = "/v1/mobs", tag = "mobs", request_body = MobName, responses((status = 201, body = Mob)))]
async fn create_mob(call: Call) -> ApiResult<Created<Mob>> {
    Ok(Created(Mob::find(&call, call.submit(CreateMob(call.body()?)).await?)?))
}

/// List the mobs that the caller or their agents are in
#[utoipa::path(get, path = "/v1/mobs", tag = "mobs", params(PageQuery), responses((status = 200, body = Page<Mob>)))]
async fn list_mobs(List(paging, _): List<MobId>, call: Call) -> ApiResult<Json<Page<Mob>>> {
    let directory = call.directory();
    Ok(Json(paging.of(&directory.mobs, |mob| mob.is_visible_to(&call.caller, &directory))?.map(Mob::of)))
}

/// Get a mob
#[utoipa::path(get, path = "/v1/mobs/{id}", tag = "mobs", responses((status = 200, body = Mob)))]
async fn get_mob(PathId(id): PathId<MobId>, call: Call) -> ApiResult<Json<Mob>> {
    Ok(Json(Mob::find(&call, id)?))
}

/// Rename a mob
#[utoipa::path(patch, path = "/v1/mobs/{id}", tag = "mobs", request_body = MobName,
    responses((status = 200, body = Mob)))]
async fn rename_mob(PathId(id): PathId<MobId>, call: Call) -> ApiResult<Json<Mob>> {
    call.submit(RenameMob(id, call.body()?)).await?;
    Ok(Json(Mob::find(&call, id)?))
}

/// Delete a mob with its members, channels, posts and webhooks
#[utoipa::path(delete, path = "/v1/mobs/{id}", tag = "mobs", responses((status = 204)))]
async fn delete_mob(PathId(id): PathId<MobId>, call: Call) -> ApiResult<NoContent> {
    call.submit(DeleteMob(id)).await?;
    Ok(NoContent)
}
