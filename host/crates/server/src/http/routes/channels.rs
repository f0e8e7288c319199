//! The routes that manage a mob's channels.

use std::collections::BTreeSet;

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{ChannelId, Id, MobId, PrincipalId};
use wakeline_base::time::Time;
use wakeline_core::places::mobs;
use wakeline_core::places::mobs::channels::{
    ChannelPatch, CreateChannel, DeleteChannel, NewChannel, UpdateChannel, {self},
};
use wakeline_store::page::{Page, Paging};

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::Created;
use crate::http::call::{Call, PathId};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_channel, list_mob_channels))
        .routes(routes!(list_channels))
        .routes(routes!(get_channel, update_channel, delete_channel))
}

#[derive(Serialize, ToSchema)]
struct Channel {
    id: ChannelId,
    mob_id: MobId,
    name: String,
    /// Null for every member.
    readers: Option<BTreeSet<PrincipalId>>,
    created_at: Time,
}

impl Channel {
    fn of(channel: &channels::Channel) -> Self {
        let channels::Channel { id, mob, name, readers } = channel.clone();
        Self { id, mob_id: mob, name, readers, created_at: id.created_at() }
    }

    fn find(call: &Call, id: ChannelId) -> Result<Self> {
        channels::visible(&call.directory(), &call.caller, id).map(|channel| Self::of(&channel))
    }

    fn page(call: &Call, mob: Option<MobId>, paging: Paging<ChannelId>) -> Result<Page<Self>> {
        let directory = call.directory();
        let is_wanted = |channel: &channels::Channel| {
            mob.is_none_or(|mob| mob == channel.mob) && channel.is_visible_to(&call.caller, &directory)
        };
        Ok(paging.of(&directory.channels, is_wanted)?.map(Self::of))
    }
}

/// Create a channel
#[utoipa::path(post, path = "/v1/mobs/{id}/channels", tag = "mobs", request_body = NewChannel,
    responses((status = 201, body = Channel)))]
async fn create_channel(PathId(mob): PathId<MobId>, call: Call) -> ApiResult<Created<Channel>> {
    Ok(Created(Channel::find(&call, call.submit(CreateChannel(mob, call.body()?)).await?)?))
}

/// List a mob's channels that the caller is in, or manages
#[utoipa::path(get, path = "/v1/mobs/{id}/channels", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Channel>)))]
async fn list_mob_channels(
    PathId(mob): PathId<MobId>,
    List(paging, _): List<ChannelId>,
    call: Call,
) -> ApiResult<Json<Page<Channel>>> {
    mobs::visible(&call.directory(), &call.caller, mob)?;
    Ok(Json(Channel::page(&call, Some(mob), paging)?))
}

/// List the channels that the caller is in, or manages
#[utoipa::path(get, path = "/v1/channels", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Channel>)))]
async fn list_channels(List(paging, _): List<ChannelId>, call: Call) -> ApiResult<Json<Page<Channel>>> {
    Ok(Json(Channel::page(&call, None, paging)?))
}

/// Get a channel
#[utoipa::path(get, path = "/v1/channels/{id}", tag = "mobs", responses((status = 200, body = Channel)))]
async fn get_channel(PathId(id): PathId<ChannelId>, call: Call) -> ApiResult<Json<Channel>> {
    Ok(Json(Channel::find(&call, id)?))
}

/// Rename a channel, or change its readers
#[utoipa::path(patch, path = "/v1/channels/{id}", tag = "mobs", request_body = ChannelPatch,
    responses((status = 200, body = Channel)))]
async fn update_channel(PathId(id): PathId<ChannelId>, call: Call) -> ApiResult<Json<Channel>> {
    call.submit(UpdateChannel(id, call.body()?)).await?;
    Ok(Json(Channel::find(&call, id)?))
}

/// Delete a channel with its posts and webhooks
#[utoipa::path(delete, path = "/v1/channels/{id}", tag = "mobs", responses((status = 204)))]
async fn delete_channel(PathId(id): PathId<ChannelId>, call: Call) -> ApiResult<NoContent> {
    call.submit(DeleteChannel(id)).await?;
    Ok(NoContent)
}
