//! A run as a trace shows it: times and ids, and nothing that anyone wrote.

use itertools::Itertools;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, EventId, RoutineId, RunId};
use wakeline_base::time::Time;
use wakeline_store::Rows;

use super::{RUNS, Reason, Source, State, Step};

pub struct Timeline {
    pub run: RunId,
    pub agent: AgentId,
    pub routine: Option<RoutineId>,
    /// If a provider sent it.
    pub event: Option<EventId>,
    pub state: State,
    pub whole: [Time; 2],
    pub phases: Vec<(&'static str, [Time; 2])>,
}

/// None for a run that not even an administrator may see.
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
