//! The one check that a new run passes: the loop guard, the owner's balance and the agent's run limits.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Reason, Run, State};
use crate::access::agents::Agent;
use crate::engine::{Context, Setback};
use crate::error::{At, Error, Result};
use crate::ids::{Id, RunId};
use crate::page::Order;
use crate::store::Table;
use crate::time::{Span, Time};
use crate::{balances, limits};

/// When each run was let in, numbered within its quota, so that a limit of any size costs one look-up.
const ADMITTED: Table<(u128, u64), Time> = Table::new("admitted_runs");

/// At most this many runs in any span of this length.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunLimit {
    max_runs: u32,
    window: Span,
}

impl RunLimit {
    pub fn check_all(limits: Vec<Self>) -> Result<Vec<Self>> {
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

    /// Moves back with the clock the admissions that it has left in the future, where they would fill a window.
    pub fn backdate_admissions(cx: &mut Context, setback: Setback) -> Result<()> {
        let future = crate::page::wanted(ADMITTED.scan(cx.rows, .., Order::Asc), |at| *at > setback.to);
        for (key, at) in future.collect::<Result<Vec<_>>>()? {
            ADMITTED.put(cx.rows, &key, &(at - setback.length()));
        }
        Ok(())
    }
}

impl Run {
    /// What it is counted against. A confined run's is its chat's, where no other run can feel it.
    pub(super) fn quota(&self) -> u128 {
        if self.is_confined() { self.session.id.bits() } else { self.session.agent.bits() }
    }

    /// Queues it, or else records why not.
    pub fn admit(&mut self, cx: &mut Context) -> Result<()> {
        let agent = cx.directory.agents.get(&self.session.agent);
        let agent = agent.cloned().ok_or_else(|| self.session.agent.not_found())?;
        let admitted = self.admitted_so_far(cx)?;
        if self.venue.chain >= limits::RUN_CHAIN {
            self.suppress(cx, Reason::AgentLoop)
        } else if balances::is_spent(cx.rows, agent.owner)? {
            self.suppress(cx, Reason::NoBalance)
        } else if self.is_over_limit(cx, &agent, admitted)? {
            self.suppress(cx, Reason::RunLimit)
        } else {
            self.let_in(cx, admitted);
            Ok(())
        }
    }

    /// For a run that must not be lost. It still counts toward the limits.
    pub fn admit_regardless(&mut self, cx: &mut Context) -> Result<()> {
        self.admitted_so_far(cx).map(|admitted| self.let_in(cx, admitted))
    }

    pub fn suppress(&mut self, cx: &mut Context, reason: Reason) -> Result<()> {
        self.close(cx, State::Suppressed, Some(reason))
    }

    fn let_in(&mut self, cx: &mut Context, admitted: u64) {
        ADMITTED.put(cx.rows, &(self.quota(), admitted), &cx.now);
        self.queue(cx, None);
    }

    /// More than one, so that those which a limit's window has held back go in the end.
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

    fn admitted_so_far(&self, cx: &Context) -> Result<u64> {
        let last = ADMITTED.first(cx.rows, (self.quota(), 0)..=(self.quota(), u64::MAX), Order::Desc)?;
        Ok(last.map_or(0, |((_, number), _)| number + 1))
    }

    fn is_over_limit(&self, cx: &Context, agent: &Agent, admitted: u64) -> Result<bool> {
        for &RunLimit { max_runs, window } in &agent.run_limits {
            if let Some(oldest) = admitted.checked_sub(max_runs.into())
                && ADMITTED.get(cx.rows, &(self.quota(), oldest))?.is_some_and(|at| cx.now < at + window.0)
            {
                return Ok(true);
            }
        }
        Ok(self.is_crowded_out(cx, agent))
    }

    pub(super) fn is_crowded_out(&self, cx: &Context, agent: &Agent) -> bool {
        agent.max_concurrent.is_some_and(|most| cx.queue.load_of(self.quota()) >= most.get())
    }
}

/// The run has been handed words that so many runs led to. With none, it starts a new chain.
pub fn join_chain(cx: &mut Context, id: RunId, chain: u8) -> Result<()> {
    let mut run = super::get(cx.rows, id)?;
    run.venue.chain = if chain == 0 { 0 } else { chain.max(run.venue.chain) };
    run.save(cx);
    Ok(())
}
