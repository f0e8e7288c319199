//! Keeps the former states of a routine and its agent, for as long as the routine may be owed events from
//! that time. Each event is judged by the terms in force when it arrived, however late it is read.

use std::borrow::Cow;
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, RoutineId};
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

use super::{EventTrigger, Routine};
use crate::access::Directory;
use crate::access::agents::AgentState;
use crate::consumers::dispatch;
use crate::engine::{Context, Walk};
use crate::events::log;

/// Holds the trigger that was in force up to and including a cursor, if one was.
const FORMER_TERMS: Table<(RoutineId, Cursor), Option<EventTrigger>> = Table::new("former_routine_terms");
/// Holds whether an agent was deployed up to and including a cursor.
const FORMER_DEPLOYMENTS: Table<(AgentId, Cursor), bool> = Table::new("former_deployments");

/// Each change removes more old rows than the one that it adds, so that all of them go eventually.
const DEPLOYMENTS_FORGOTTEN_AT_ONCE: usize = 4;

impl Routine {
    /// Records the current trigger if the routine is behind the log. Call this before changing what it fires on.
    pub(super) fn note_terms(&self, cx: &mut Context) -> Result<()> {
        let key = (self.id, self.unauthorized_since(&cx.directory).unwrap_or(cx.head));
        if dispatch::fall_behind(cx, self)?.is_some() && FORMER_TERMS.get(cx.rows, &key)?.is_none() {
            FORMER_TERMS.put(cx.rows, &key, &self.watch().filter(|_| self.is_active()).cloned());
        }
        Ok(())
    }

    pub(super) fn forget_terms(&self, cx: &mut Context, until: Cursor) -> Result<()> {
        let terms = FORMER_TERMS.scan(cx.rows, (self.id, Cursor::MIN)..=(self.id, until), Order::Asc);
        let keys = terms.map(|row| Ok(row?.0)).collect::<Result<Vec<_>>>()?;
        keys.iter().for_each(|key| FORMER_TERMS.delete(cx.rows, key));
        Ok(())
    }

    /// Returns the cursor at which the routine lost a grant, if the clean-up that pauses it has not reached
    /// it yet.
    pub(super) fn unauthorized_since(&self, directory: &Arc<Directory>) -> Option<Cursor> {
        directory
            .access_lost_at(self.agent)
            .filter(|_| self.is_active() && self.check_grants(directory).is_err())
    }

    /// Returns the trigger that applies to the events after a cursor, or to one that has just arrived, and
    /// the last cursor that it applies to.
    pub(super) fn trigger_after(
        &self,
        rows: &dyn Rows,
        directory: &Arc<Directory>,
        after: Option<Cursor>,
    ) -> Result<(Option<Cow<'_, EventTrigger>>, Cursor)> {
        let mut trigger = self.watch().filter(|_| self.is_active()).map(Cow::Borrowed);
        let (mut is_deployed, mut until) = (self.has_deployed_agent(directory), Cursor::MAX);
        match self.unauthorized_since(directory) {
            Some(since) if after.is_some_and(|after| after < since) => until = since,
            Some(_) => trigger = None,
            None => {}
        }
        if let Some(next) = after.map(Cursor::next) {
            if let Some(((_, end), former)) =
                FORMER_TERMS.first(rows, (self.id, next)..=(self.id, Cursor::MAX), Order::Asc)?
            {
                (trigger, until) = (former.map(Cow::Owned), until.min(end));
            }
            let later = (self.agent, next)..=(self.agent, Cursor::MAX);
            if let Some(((_, end), was_deployed)) = FORMER_DEPLOYMENTS.first(rows, later, Order::Asc)? {
                (is_deployed, until) = (was_deployed, until.min(end));
            }
        }
        Ok((trigger.filter(|_| is_deployed), until))
    }
}

/// Records a change in whether an agent is deployed. It costs the same however many routines the agent has.
pub(crate) fn note_deployment(cx: &mut Context, agent: AgentId, was_deployed: bool) -> Result<()> {
    let is_deployed =
        cx.directory.agents.get(&agent).is_some_and(|agent| agent.state == AgentState::Deployed);
    if is_deployed == was_deployed {
        return Ok(());
    }
    let gone = (agent, Cursor::MIN)..=(agent, log::tail(cx.rows)?);
    for (key, _) in FORMER_DEPLOYMENTS.some(cx.rows, gone, DEPLOYMENTS_FORGOTTEN_AT_ONCE)? {
        FORMER_DEPLOYMENTS.delete(cx.rows, &key);
    }
    let key = (agent, cx.head);
    if dispatch::is_any_behind::<Routine>(cx.rows, &cx.directory)?
        && FORMER_DEPLOYMENTS.get(cx.rows, &key)?.is_none()
    {
        FORMER_DEPLOYMENTS.put(cx.rows, &key, &was_deployed);
    }
    Ok(())
}

/// Deletes the deployment history of an agent that has been deleted.
pub(super) fn forget_deployments(cx: &mut Context, walk: &mut Walk, agent: AgentId) -> Result<()> {
    walk.each(
        cx,
        &FORMER_DEPLOYMENTS,
        ((agent, Cursor::MIN)..=(agent, Cursor::MAX), Order::Asc),
        |cx, key, _| {
            FORMER_DEPLOYMENTS.delete(cx.rows, &key);
            Ok(())
        },
    )
}

/// Migrates from format 1, in which a routine had former terms only if its agent was deployed.
pub(crate) fn note_former_deployments(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &FORMER_TERMS, |cx, (id, until), trigger| {
        if let Some(routine) = super::get(cx.rows, id)?.filter(|_| trigger.is_some()) {
            FORMER_DEPLOYMENTS.put(cx.rows, &(routine.agent, until), &true);
        }
        Ok(())
    })
}
