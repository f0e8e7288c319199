//! The ways in which a worker hands a run back.

use serde::Deserialize;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::WaitId;
use wakeline_base::json::Document;
use wakeline_base::text;

use super::lease::held_by;
use super::{CHECKPOINTS, Checkpoint, Reason, Run, Stage, State, Usage};
use crate::access::{Caller, Change};
use crate::consumers::waits;
use crate::engine::Context;
use crate::work::balances;
use crate::work::costs::{self, Spending};

/// Returns the run that the caller holds, with the usage that it reports added.
fn spent(caller: &Caller, cx: &mut Context, usage: Option<Usage>) -> Result<Run> {
    let (mut run, _) = held_by(caller, cx)?;
    let usage = usage.unwrap_or_default();
    if usage.uncached_input_tokens().is_none() {
        let message = "it must include `cached_input_tokens` and `cache_write_tokens`, so add those to it";
        return Err(Error::invalid(message).at("usage.input_tokens"));
    }
    run.spend(cx, usage).map(|_| run)
}

impl Run {
    /// Adds tokens to the run, to its owner's ledger and to the totals, and returns what they cost. The caller
    /// must then save the run.
    pub(super) fn spend(&mut self, cx: &mut Context, usage: Usage) -> Result<i64> {
        let agent = cx.directory.agents.get(&self.session.agent).filter(|_| usage != Usage::default());
        let Some((owner, micros)) = agent.map(|agent| (agent.owner, agent.prices.of(usage))) else {
            return Ok(0);
        };
        balances::charge(cx, owner, (self.id, &self.session), micros, &mut self.charge)?;
        if !self.is_confined() {
            let spending = Spending { runs: (self.usage == Usage::default()).into(), usage, micros };
            costs::record(cx, owner, (&self.session, self.routine()), spending)?;
        }
        self.cost = self.cost().map(|cost| costs::add_micros(cost, micros));
        self.usage = self.usage.plus(usage);
        Ok(micros)
    }
}

/// A worker's request to give up its lease until a wait ends, when the run is offered again.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Park {
    /// A wait in the run's session. If it has ended already, the run is offered again at once.
    pub wait_id: WaitId,
    /// Any JSON, for the worker who resumes the run.
    #[schema(value_type = Option<serde_json::Value>)]
    pub checkpoint: Option<Document>,
    /// What was spent under this lease.
    pub usage: Option<Usage>,
}

impl Change for Park {
    type Output = Run;
    const OPEN_TO_CLOSED: bool = true;
    const ENDS_WITH_LEASE: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Run> {
        let (mut run, wait) = (spent(caller, cx, self.usage)?, self.wait_id);
        let is_pending = waits::adopt(cx, caller.running()?, wait).at("wait_id")?;
        CHECKPOINTS.put(cx.rows, &run.id, &Checkpoint { wait, state: self.checkpoint });
        run.give_up_lease(cx);
        run.stage = Stage::Parked(wait);
        run.step(cx, State::Running, Some(Reason::Parked), Some(wait));
        if !is_pending {
            run.wake(cx, wait)?;
        }
        Ok(run)
    }
}

/// A worker's report that the run has succeeded.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    /// Text, or any other JSON.
    #[schema(value_type = Option<serde_json::Value>)]
    pub output: Option<Document>,
    /// What was spent under this lease.
    pub usage: Option<Usage>,
}

impl Change for Complete {
    type Output = Run;
    const ENDS_WITH_LEASE: bool = true;
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Run> {
        let mut run = spent(caller, cx, self.usage)?;
        let said = self.output.as_ref().map(|output| output.plain_text().to_owned());
        run.output = self.output;
        // The run ends first, since the answer may start another run of this agent, which this one must not
        // count against.
        run.end(cx, State::Succeeded, None)?;
        said.filter(|text| !text.trim().is_empty()).map_or(Ok(()), |text| run.answer(cx, text)).map(|()| run)
    }
}

/// A worker's report that the run has failed.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fail {
    /// What went wrong.
    message: String,
    /// What was spent under this lease.
    usage: Option<Usage>,
}

impl Change for Fail {
    type Output = Run;
    const ENDS_WITH_LEASE: bool = true;
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Run> {
        let mut run = spent(caller, cx, self.usage)?;
        run.fail_or_retry(cx, Reason::WorkerFailed, text::passage(&self.message).at("message")?).map(|()| run)
    }
}

/// Returns a run to the queue when its worker is stopping. It costs the run no attempt.
#[derive(Clone)]
pub struct Release;

impl Change for Release {
    type Output = Run;
    const ENDS_WITH_LEASE: bool = true;
    const OPEN_TO_CONFINED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Run> {
        let (mut run, _) = held_by(caller, cx)?;
        run.attempts -= 1;
        run.requeue(cx, Reason::Released).map(|()| run)
    }
}
