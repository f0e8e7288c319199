//! The one check that a new run passes: the loop guard, the owner's balance and the agent's run limits.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AgentId, Id, RunId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_base::time::{Span, Time};
use wakeline_store::{Table, page};

use super::queue::{
    Hold, {self},
};
use super::{Reason, Run, Source, State};
use crate::access::agents::Agent;
use crate::engine::{Context, Setback, Timer};
use crate::work::balances;

/// This records when each run was admitted, numbered within its quota, so that a limit of any size costs one
/// look-up.
const ADMITTED: Table<(u128, u64), Time> = Table::new("admitted_runs");
/// The queued runs that wait for the limits or the balance to allow them, by quota.
pub(super) const HELD: Table<(u128, RunId), ()> = Table::new("held_runs");

/// At most this many runs in any span of this length.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunLimit {
    max_runs: u32,
    window: Span,
}

impl RunLimit {
    pub(crate) fn check_all(limits: Vec<Self>) -> Result<Vec<Self>> {
        if limits.len() > limits::RUN_LIMITS {
            return Err(Error::invalid(format!("give at most {}", limits::RUN_LIMITS)).at("run_limits"));
        }
        for (index, limit) in limits.iter().enumerate() {
            let runs = if limit.max_runs == 0 { Err(Error::invalid("it must be 1 or more")) } else { Ok(()) };
            let window = limit.window.within(limits::RUN_LIMIT_WINDOW).at("window");
            runs.at("max_runs").and(window).at(format_args!("run_limits[{index}]"))?;
        }
        Ok(limits)
    }

    /// Moves back the admissions that a step back of the clock has left in the future, where they would fill a
    /// window.
    pub(crate) fn backdate_admissions(cx: &mut Context, setback: Setback) -> Result<()> {
        let future = page::wanted(ADMITTED.scan(cx.rows, .., Order::Asc), |at| *at > setback.to);
        for (key, at) in future.collect::<Result<Vec<_>>>()? {
            ADMITTED.put(cx.rows, &key, &(at - setback.length()));
        }
        Ok(())
    }
}

impl Run {
    /// Returns the quota that the run counts against. A confined run uses its chat's, so that it affects no
    /// other run.
    pub(super) fn quota(&self) -> u128 {
        if self.is_confined() { self.session.id.bits() } else { self.session.agent.bits() }
    }

    fn agent(&self, cx: &Context) -> Result<Arc<Agent>> {
        cx.directory.agents.get(&self.session.agent).cloned().ok_or_else(|| self.session.agent.not_found())
    }

    /// Queues the run, or else records why it was suppressed.
    pub(crate) fn admit(&mut self, cx: &mut Context) -> Result<()> {
        self.admit_or(cx, Self::suppress)
    }

    /// Admits a run that must not be lost. It waits in the queue for as long as the limits do not allow it.
    pub(crate) fn admit_or_hold(&mut self, cx: &mut Context) -> Result<()> {
        self.admit_or(cx, |run, cx, reason| {
            HELD.put(cx.rows, &(run.quota(), run.id), &());
            run.queue(cx, Some(reason), Some(Hold::Limits));
            run.chain().count_run(cx)?;
            release_held(cx, run.session.agent)
        })
    }

    fn admit_or(
        &mut self,
        cx: &mut Context,
        refuse: impl FnOnce(&mut Self, &mut Context, Reason) -> Result<()>,
    ) -> Result<()> {
        let link = self.link(cx.rows)?;
        self.chain = link.map(|link| link.chain);
        if self.chain().is_spent(cx.rows)? {
            return self.suppress(cx, Reason::AgentLoop);
        }
        if let Some(reason) = refusal(cx, &*self.agent(cx)?, self.quota())? {
            return refuse(self, cx, reason);
        }
        self.count_admission(cx)?;
        let hold = link.is_some_and(|link| link.is_provisional).then_some(Hold::Echo);
        self.queue(cx, None, hold);
        if hold.is_none() { self.chain().count_run(cx) } else { Ok(()) }
    }

    pub(crate) fn suppress(&mut self, cx: &mut Context, reason: Reason) -> Result<()> {
        self.close(cx, State::Suppressed, Some(reason))
    }

    pub(super) fn count_admission(&self, cx: &mut Context) -> Result<()> {
        let number = admitted_so_far(cx, self.quota())?;
        ADMITTED.put(cx.rows, &(self.quota(), number), &cx.now);
        Ok(())
    }

    /// Frees the capacity of a run that has ended, which may have been held or have kept a held run out.
    pub(super) fn make_room(&self, cx: &mut Context) -> Result<()> {
        let may_be_held = matches!(self.source, Source::Interaction);
        if may_be_held {
            HELD.delete(cx.rows, &(self.quota(), self.id));
        }
        let limits_concurrency = self.agent(cx).is_ok_and(|agent| agent.max_concurrent.is_some());
        if limits_concurrency { release_held(cx, self.session.agent) } else { Ok(()) }
    }

    /// Deletes expired admissions. It takes more than one, so that those which a limit's window kept are
    /// deleted in the end.
    pub(super) fn forget_admissions(&self, cx: &mut Context, horizon: Time) -> Result<()> {
        let run_limits =
            cx.directory.agents.get(&self.session.agent).into_iter().flat_map(|it| &it.run_limits);
        let horizon = run_limits.map(|limit| cx.now - limit.window.0).fold(horizon, Time::min);
        for (key, at) in ADMITTED.some(cx.rows, (self.quota(), 0)..=(self.quota(), u64::MAX), 2)? {
            if at < horizon {
                ADMITTED.delete(cx.rows, &key);
            }
        }
        Ok(())
    }
}

fn admitted_so_far(cx: &Context, quota: u128) -> Result<u64> {
    let last = ADMITTED.first(cx.rows, (quota, 0)..=(quota, u64::MAX), Order::Desc)?;
    Ok(last.map_or(0, |((_, number), _)| number + 1))
}

/// Returns when the agent's `run_limits` will next have room for a run, or `None` if they have room now.
fn full_until(cx: &Context, agent: &Agent, quota: u128) -> Result<Option<Time>> {
    let mut until = None;
    for &RunLimit { max_runs, window } in &agent.run_limits {
        if let Some(oldest) = admitted_so_far(cx, quota)?.checked_sub(max_runs.into()) {
            until = until.max(ADMITTED.get(cx.rows, &(quota, oldest))?.map(|at| at + window.0));
        }
    }
    Ok(until.filter(|until| cx.now < *until))
}

fn is_at_max_concurrent(cx: &Context, agent: &Agent, quota: u128) -> bool {
    agent.max_concurrent.is_some_and(|most| cx.queue.load_of(quota) >= most.get())
}

/// Whether `max_concurrent` leaves no room. Held runs come first, or one could wait for a run behind it.
pub(super) fn is_crowded(cx: &Context, agent: &Agent, quota: u128) -> Result<bool> {
    Ok(is_at_max_concurrent(cx, agent, quota)
        || agent.max_concurrent.is_some() && page::any_under(&HELD, cx.rows, quota)?)
}

/// Returns why the owner's balance or the agent's limits allow no new run, if they do not.
pub(super) fn refusal(cx: &Context, agent: &Agent, quota: u128) -> Result<Option<Reason>> {
    if balances::is_spent(cx.rows, agent.owner)? {
        return Ok(Some(Reason::NoBalance));
    }
    let is_at_limit = full_until(cx, agent, quota)?.is_some() || is_crowded(cx, agent, quota)?;
    Ok(is_at_limit.then_some(Reason::RunLimit))
}

/// Admits as many of an agent's held runs, oldest first, as its limits and its owner's balance now allow.
pub(crate) fn release_held(cx: &mut Context, agent: AgentId) -> Result<()> {
    let Some(agent) = cx.directory.agents.get(&agent).cloned() else { return Ok(()) };
    let (quota, mut is_first) = (agent.id.bits(), true);
    while let Some((key @ (_, id), ())) =
        HELD.first(cx.rows, (quota, RunId::MIN)..=(quota, RunId::MAX), Order::Asc)?
    {
        // A credit or the end of a run calls this function again.
        if balances::is_spent(cx.rows, agent.owner)? || is_at_max_concurrent(cx, &agent, quota) {
            break;
        }
        if let Some(until) = full_until(cx, &agent, quota)? {
            Timer::ReleaseHeld(agent.id).set(cx, until);
            break;
        }
        if !std::mem::take(&mut is_first) && !cx.has_budget() {
            Timer::ReleaseHeld(agent.id).set(cx, cx.now.next());
            break;
        }
        HELD.delete(cx.rows, &key);
        let mut run = super::get(cx.rows, id)?;
        run.count_admission(cx)?;
        run.step(cx, State::Queued, None, None);
        queue::release(cx, &run)?;
    }
    Ok(())
}
