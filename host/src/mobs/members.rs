//! Who is in a mob, and on what terms.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rules::{self, Rule, RuleSpec};
use super::schedules;
use crate::access::{Caller, Directory, Listed, Roster};
use crate::engine::{Change, Context};
use crate::error::{Error, Kind, Result};
use crate::ids::{Id, MemberId, MobId, PrincipalId};
use crate::limits;
use crate::store::Table;

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub id: MemberId,
    pub mob: MobId,
    pub principal: PrincipalId,
    pub can_read_posts: bool,
    /// These two matter only for an agent.
    pub participation: Participation,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
pub enum Participation {
    /// No rule but a schedule is looked at without `@handle`.
    MentionOnly,
    All,
}

crate::text::any_case!(Participation);

impl Listed for Member {
    type Key = MemberId;
    const TABLE: Table<MemberId, Self> = Table::new("members");

    fn key(&self) -> MemberId {
        self.id
    }

    fn roster(directory: &mut Directory) -> &mut Roster<Self> {
        &mut directory.members
    }

    fn index(&self, directory: &mut Directory) {
        directory.members_by_mob.insert((self.mob, self.principal), self.id);
    }

    fn unindex(&self, directory: &mut Directory) {
        directory.members_by_mob.remove(&(self.mob, self.principal));
    }
}

impl Directory {
    pub fn member(&self, mob: MobId, principal: PrincipalId) -> Option<&Arc<Member>> {
        self.members.get(self.members_by_mob.get(&(mob, principal))?)
    }

    pub(super) fn members_of(&self, mob: MobId) -> impl Iterator<Item = &Arc<Member>> {
        self.members_from(mob, PrincipalId::Account(Id::MIN))
    }

    pub fn agents_of(&self, mob: MobId) -> impl Iterator<Item = &Arc<Member>> {
        self.members_from(mob, PrincipalId::Agent(Id::MIN))
    }

    fn members_from(&self, mob: MobId, first: PrincipalId) -> impl Iterator<Item = &Arc<Member>> {
        let ids = self.members_by_mob.range((mob, first)..=(mob, PrincipalId::Agent(Id::MAX)));
        ids.filter_map(|(_, id)| self.members.get(id))
    }
}

impl Member {
    pub(super) fn new(cx: &mut Context, mob: MobId, principal: PrincipalId) -> Self {
        let rules = principal.agent().map_or_else(Vec::new, |_| rules::defaults());
        let participation = Participation::MentionOnly;
        Self { id: cx.new_id(), mob, principal, can_read_posts: true, participation, rules }
    }

    pub(super) fn remove(self: &Arc<Self>, cx: &mut Context) -> Result<()> {
        self.delete(cx);
        schedules::follow(cx, self.id, &self.rules, &[])?;
        super::reconsider(cx, vec![self.clone()])
    }
}

/// `typed` is an id or a handle.
pub fn visible(directory: &Directory, caller: &Caller, mob: MobId, typed: &str) -> Result<Arc<Member>> {
    super::visible(directory, caller, mob)?;
    let member = directory.named(typed).ok().and_then(|principal| directory.member(mob, principal));
    member
        .cloned()
        .ok_or_else(|| Error::not_found("member", format_args!("`{}`", crate::text::excerpt(typed))))
}

/// What is left out stays as it is.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberTerms {
    /// The default is true.
    can_read_posts: Option<bool>,
    /// For an agent. The default is `mention_only`.
    participation: Option<Participation>,
    /// For an agent. The default is a `post` rule and a `comment` rule.
    rules: Option<Vec<RuleSpec>>,
}

#[derive(Clone)]
pub struct PutMember {
    pub mob: MobId,
    /// An id or a handle.
    pub principal: String,
    pub terms: MemberTerms,
}

impl Change for PutMember {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Self { mob, principal, terms } = self;
        let directory = cx.directory.clone();
        super::managed(&directory, caller, mob)?;
        let unknown = |error: Error| Error::new(Kind::NotFound, "not_found", error.message);
        let principal = directory.named(&principal).map_err(unknown)?;
        let mut member = match directory.member(mob, principal) {
            Some(member) => Member::clone(member),
            None => require_room(&directory, mob, principal).map(|()| Member::new(cx, mob, principal))?,
        };
        member.can_read_posts = terms.can_read_posts.unwrap_or(member.can_read_posts);
        member.participation = terms.participation.unwrap_or(member.participation);
        if let Some(specs) = terms.rules {
            let rules = rules::check(specs, &member, caller, cx)?;
            schedules::follow(cx, member.id, &member.rules, &rules)?;
            member.rules = rules;
        }
        member.clone().save(cx);
        super::reconsider(cx, vec![member.into()])
    }
}

fn require_room(directory: &Directory, mob: MobId, newcomer: PrincipalId) -> Result<()> {
    let (members, agents) = (limits::MOB_MEMBERS, limits::MOB_AGENTS);
    if directory.members_of(mob).count() < members
        && (newcomer.agent().is_none() || directory.agents_of(mob).count() < agents)
    {
        return Ok(());
    }
    let message = format!("a mob may have {members} members, of whom {agents} may be agents");
    Err(Error::new(Kind::OverQuota, "too_many_members", message))
}

#[derive(Clone)]
pub struct RemoveMember(pub MobId, pub String);

impl Change for RemoveMember {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let member = visible(&cx.directory, caller, self.0, &self.1)?;
        // A person may leave, and take their agent out.
        if !caller.manages_principal(&cx.directory, member.principal) {
            super::managed(&cx.directory, caller, self.0)?;
        }
        member.remove(cx)
    }
}

/// For an account or an agent that has been deleted.
pub fn remove_everywhere(cx: &mut Context, principal: PrincipalId) -> Result<()> {
    let members = cx.directory.members.clone();
    members.values().filter(|member| member.principal == principal).try_for_each(|member| member.remove(cx))
}
