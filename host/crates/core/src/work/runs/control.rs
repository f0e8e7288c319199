//! What people do to runs: start, cancel and retry them.

use serde::Deserialize;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AgentId, PrincipalId, RunId};
use wakeline_base::text;

use super::{NewRun, Reason, RoutineLane, Run, Source, State, admission};
use crate::access::agents::{Agent, AgentState};
use crate::access::grants::Mode;
use crate::access::{Caller, Change};
use crate::consumers::routines;
use crate::engine::{Context, Snapshot};
use crate::texts::SharedText;
use crate::work::balances;
use crate::work::sessions::messages::{Role, StoredMessage};
use crate::work::sessions::{
    Session, {self},
};

/// A request to start a run of an agent by hand.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    prompt: Option<String>,
}

/// Starts a run in a new session, which only the agent's owner may ask for.
#[derive(Clone)]
pub struct TriggerAgent(pub AgentId, pub Trigger);

impl Change for TriggerAgent {
    type Output = RunId;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<RunId> {
        let Self(agent, Trigger { prompt }) = self;
        let agent = caller.agent(&cx.directory, agent)?;
        if caller.id() != PrincipalId::Account(agent.owner) {
            return Err(Error::forbidden("only its owner may ask an agent for a run"));
        }
        let prompt = prompt.filter(|prompt| !prompt.trim().is_empty());
        let prompt =
            prompt.as_deref().map(text::passage).transpose().at("prompt")?.as_deref().map(SharedText::from);
        require_deployed(&agent)?;

        let session = Session::for_run(cx, &agent, None);
        let message = prompt.clone().map(|text| StoredMessage::new(cx, session.id, Role::Person, text));
        let mut run =
            NewRun { prompt, ..NewRun::new(session, Source::Manual, Mode::Interactive) }.record(cx)?;
        run.admit(cx)?;
        if let Some(message) = message {
            StoredMessage { author_id: Some(caller.id()), run_id: Some(run.id), ..message }.save(cx)?;
        }
        Ok(run.id)
    }
}

fn require_deployed(agent: &Agent) -> Result<()> {
    if agent.state == AgentState::Deployed {
        return Ok(());
    }
    let message = format!("`{}` gets no new runs until it is deployed", agent.handle);
    Err(Error::conflict("agent_not_deployed", message))
}

fn managed(caller: &Caller, cx: &Context, id: RunId) -> Result<Run> {
    let run = super::visible(cx.rows, &cx.directory, caller, id)?;
    if !caller.manages_principal(&cx.directory, PrincipalId::Agent(run.session.agent)) {
        return Err(Error::forbidden("only its agent's owner or an administrator may cancel or retry a run"));
    }
    Ok(run)
}

/// Cancels an unfinished run. Cancelling one twice is not an error.
#[derive(Clone)]
pub struct CancelRun(pub RunId);

impl Change for CancelRun {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let mut run = managed(caller, cx, self.0)?;
        match run.state() {
            State::Queued | State::Running => run.end(cx, State::Cancelled, Some(Reason::Requested)),
            State::Cancelled => Ok(()),
            _ => Err(Error::conflict("run_ended", "the run has ended already")),
        }
    }
}

/// Queues a run that failed, was skipped or met a limit again, from its start and at the back of the queue.
#[derive(Clone)]
pub struct RetryRun {
    id: RunId,
    /// This is the lane for a run whose trigger failed before it had a concurrency key.
    routine_lane: Option<RoutineLane>,
}

impl RetryRun {
    /// Prepares the retry outside the engine, and computes the run's lane again if its trigger had failed.
    pub fn prepare(id: RunId, at: &Snapshot, caller: &Caller) -> Result<Self> {
        let run = super::visible(&*at.rows, &at.directory, caller, id)?;
        let routine_lane = match (run.last_step().reason, run.routine(), run.cause) {
            (Some(Reason::TriggerConditionError), Some(routine), Some(cause)) => {
                routines::lane_for_event(at, routine, cause.event)?
            }
            _ => None,
        };
        Ok(Self { id, routine_lane })
    }
}

impl Change for RetryRun {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let run = managed(caller, cx, self.id)?;
        let refuse = |why| Err(Error::conflict("not_retryable", why));
        let met_a_limit =
            matches!(run.reason(), Some(Reason::RunLimit | Reason::NoBalance | Reason::AgentLoop));
        let is_suppressed = run.state() == State::Suppressed;
        if !(matches!(run.state(), State::Failed | State::Skipped) || is_suppressed && met_a_limit) {
            return refuse("only a run that failed, was skipped or was suppressed by a limit can be retried");
        }
        let agent = cx.directory.agents.get(&run.session.agent);
        let Some((agent, _)) = agent.zip(sessions::get(cx.rows, run.session.id)?) else {
            return refuse("its agent or its session has been deleted");
        };
        if run.session.is_withheld(&cx.directory) {
            return refuse("its agent has a new owner, who may not see it");
        }
        require_deployed(agent)?;
        match run.routine().map(|routine| routines::get(cx.rows, routine)).transpose()? {
            Some(None) => return refuse("its routine has been deleted"),
            Some(Some(routine)) if !routine.is_active() => {
                return refuse("its routine is paused; resume that, and then retry");
            }
            _ => {}
        }
        if run.is_out_of_date(cx.rows)? {
            return refuse("a newer event with its key has superseded it");
        }
        if run.lost_access(cx)?.is_some() {
            return refuse("its agent may no longer see the event that started it");
        }
        if balances::is_spent(cx.rows, agent.owner)? {
            return Err(Error::conflict("no_balance", "the balance of its agent's owner is spent"));
        }
        if admission::is_crowded(cx, agent, run.quota())? {
            return Err(Error::conflict(
                "run_limit",
                "its agent already has `max_concurrent` unfinished runs",
            ));
        }
        let routine_lane = self.routine_lane.or(run.routine_lane);
        let mut run = Run {
            routine_lane,
            attempts: 0,
            retries: 0,
            active_time: Default::default(),
            failure: None,
            ..run
        };
        if is_suppressed {
            // A person has asked for it, so it begins a chain of its own.
            run.chain = None;
            run.count_admission(cx)?;
        }
        run.queue(cx, Some(Reason::Retried), None);
        Ok(())
    }
}
