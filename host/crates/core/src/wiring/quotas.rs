//! Limits how many records of each kind one person can put in the directory. They are held in memory, and go in
//! one commit with whatever they belong to.

use std::sync::Arc;

use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{AccountId, PrincipalId};
use wakeline_base::limits;

use super::Directory;
use crate::access::Caller;
use crate::engine::{DirectoryRecord, Records};

/// Refuses a change that has left its caller, or their owner, with too many records of a kind that it added to.
pub(crate) fn check_quotas(caller: &Caller, before: &Arc<Directory>, after: &Arc<Directory>) -> Result<()> {
    if Arc::ptr_eq(before, after) || caller.is_admin() {
        return Ok(());
    }
    let Some(person) = after.person_behind(caller.id()) else { return Ok(()) };
    let quota = Quota { person, before, after };
    let owner_of = |agent| after.person_behind(PrincipalId::Agent(agent));
    let creator_of = |mob| after.mobs.get(&mob).map(|mob| mob.creator);
    quota.check("agents", |all| &all.agents, |agent| Some(agent.owner))?;
    quota.check("keys", |all| &all.keys, |key| after.person_behind(key.principal))?;
    quota.check("integrations", |all| &all.integrations, |integration| integration.owner)?;
    quota.check("grants", |all| &all.grants, |grant| after.integrations.get(&grant.integration)?.owner)?;
    quota.check("bindings", |all| &all.bindings, |binding| owner_of(binding.agent))?;
    quota.check("subscriptions", |all| &all.subscriptions, |it| after.person_behind(it.principal))?;
    quota.check("mobs", |all| &all.mobs, |mob| Some(mob.creator))?;
    quota.check("channels", |all| &all.channels, |channel| creator_of(channel.mob))?;
    quota.check("mobs' webhooks", |all| &all.webhooks, |webhook| creator_of(webhook.mob))?;
    quota.check("agents' places in mobs", |all| &all.members, |member| owner_of(member.principal.agent()?))
}

struct Quota<'a> {
    person: AccountId,
    before: &'a Directory,
    after: &'a Directory,
}

impl Quota<'_> {
    fn check<T: DirectoryRecord>(
        &self,
        kind: &str,
        records: fn(&Directory) -> &Records<T>,
        holder: impl Fn(&T) -> Option<AccountId>,
    ) -> Result<()> {
        let (before, after, most) = (records(self.before), records(self.after), limits::RECORDS_PER_PERSON);
        let mut held = after.values().filter(|record| holder(record) == Some(self.person));
        if after.len() <= before.len().max(most) || held.nth(most).is_none() {
            return Ok(());
        }
        let message =
            format!("a person may have {most} {kind}; delete some, or ask an administrator to add it");
        Err(Error::new(Kind::OverQuota, "too_many_records", message))
    }
}
