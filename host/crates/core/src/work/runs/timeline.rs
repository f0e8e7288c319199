//! Summarises a run for tracing, with times and ids and nothing that anyone wrote.

use itertools::Itertools;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, EventId, RoutineId, RunId};
use wakeline_base::time::Time;
use wakeline_store::Rows;

use super::{RUNS, Reason, Source, State, Step};

/// The times and ids from which a run's tracing spans are made.
pub struct Timeline {
    /// The run that the spans describe.
    pub run: RunId,
    /// The agent that the run belongs to.
    pub agent: AgentId,
    /// The routine that started the run, if one did.
    pub routine: Option<RoutineId>,
    /// The event that started the run, if a provider sent it.
    pub event: Option<EventId>,
    /// The state that the run has reached.
    pub state: State,
    /// The times of the run's first and last steps.
    pub whole: [Time; 2],
    /// Each span that the run spent `queued`, `working` or `parked`, with its start and its end.
    pub phases: Vec<(&'static str, [Time; 2])>,
}

/// Returns a run's timeline, or `None` if the run has gone or not even an administrator may see it.
pub fn timeline(rows: &dyn Rows, id: RunId) -> Result<Option<Timeline>> {
    let phase = |(step, next): (&Step, &Step)| {
        let name = match (step.state, step.reason) {
            (State::Running, Some(Reason::Parked)) => "parked",
            (State::Queued, _) | (State::Running, Some(Reason::Woken)) => "queued",
            (State::Running, _) => "working",
            _ => return None,
        };
        Some((name, [step.at, next.at]))
    };
    Ok(RUNS.get(rows, &id)?.filter(|run| !run.session.is_private()).map(|run| Timeline {
        run: id,
        agent: run.session.agent,
        routine: run.routine(),
        event: run
            .cause
            .filter(|_| matches!(run.source, Source::Routine | Source::Chat))
            .map(|cause| cause.event),
        state: run.state(),
        whole: [run.history[0].at, run.last_step().at],
        phases: run.history.iter().tuple_windows().filter_map(phase).collect(),
    }))
}
