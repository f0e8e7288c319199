//! The routes that manage a mob's members.

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, MemberId, MobId, PrincipalId};
use wakeline_base::time::Time;
use wakeline_core::access::Directory;
use wakeline_core::places::mobs;
use wakeline_core::places::mobs::members::{
    MemberTerms, Participation, PutMember, RemoveMember, {self},
};
use wakeline_core::places::mobs::rules::{Rule, RuleSpec};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::{Call, PathId, PathParams, parse_path_id};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(list_members)).routes(routes!(get_member, put_member, remove_member))
}

/// A path that holds a mob's id, and a principal's id or handle.
type MemberPath = PathParams<(String, String)>;

#[derive(Serialize, ToSchema)]
struct Member {
    id: MemberId,
    mob_id: MobId,
    principal_id: PrincipalId,
    handle: String,
    can_read_posts: bool,
    /// Null for a person.
    participation: Option<Participation>,
    rules: Vec<RuleSpec>,
    /// The agent reads nothing here until its owner or an administrator saves its membership again.
    awaits_consent: bool,
    created_at: Time,
}

impl Member {
    fn of(member: &members::Member, directory: &Directory) -> Self {
        Self {
            id: member.id,
            mob_id: member.mob,
            principal_id: member.principal,
            handle: directory.handle_of(member.principal).unwrap_or_default().into(),
            can_read_posts: member.can_read_posts,
            participation: member.principal.agent().map(|_| member.participation),
            rules: member.rules.iter().map(Rule::to_spec).collect(),
            awaits_consent: member.awaits_consent,
            created_at: member.id.created_at(),
        }
    }

    fn find(call: &Call, mob: MobId, principal: &str) -> Result<Self> {
        let directory = call.directory();
        members::visible(&directory, &call.caller, mob, principal).map(|member| Self::of(&member, &directory))
    }
}

/// List a mob's members
#[utoipa::path(get, path = "/v1/mobs/{id}/members", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Member>)))]
async fn list_members(
    PathId(mob): PathId<MobId>,
    List(paging, _): List<MemberId>,
    call: Call,
) -> ApiResult<Json<Page<Member>>> {
    let directory = call.directory();
    mobs::visible(&directory, &call.caller, mob)?;
    let members = paging.of(&directory.members, |member| member.mob == mob)?;
    Ok(Json(members.map(|member| Member::of(member, &directory))))
}

/// Get a member, by id or handle
#[utoipa::path(get, path = "/v1/mobs/{id}/members/{principal}", tag = "mobs",
    responses((status = 200, body = Member)))]
async fn get_member(PathParams((mob, principal)): MemberPath, call: Call) -> ApiResult<Json<Member>> {
    Ok(Json(Member::find(&call, parse_path_id(&mob)?, &principal)?))
}

/// Add a person or an agent to a mob, or change their terms
///
/// Only an agent's owner or an administrator may add it. An owner must be in the mob, or have created it.
#[utoipa::path(put, path = "/v1/mobs/{id}/members/{principal}", tag = "mobs", request_body = MemberTerms,
    responses((status = 200, body = Member)))]
async fn put_member(PathParams((mob, principal)): MemberPath, call: Call) -> ApiResult<Json<Member>> {
    let mob = parse_path_id(&mob)?;
    call.submit(PutMember { mob, principal: principal.clone(), terms: call.body()? }).await?;
    Ok(Json(Member::find(&call, mob, &principal)?))
}

/// Take a member out of a mob, with the agents that they own
#[utoipa::path(delete, path = "/v1/mobs/{id}/members/{principal}", tag = "mobs", responses((status = 204)))]
async fn remove_member(PathParams((mob, principal)): MemberPath, call: Call) -> ApiResult<NoContent> {
    call.submit(RemoveMember(parse_path_id(&mob)?, principal)).await?;
    Ok(NoContent)
}
