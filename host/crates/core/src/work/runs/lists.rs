//! Lists of runs, and the indexes that keep each as quick however long the ledger is.

use serde::Deserialize;
use utoipa::IntoParams;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, EventId, RoutineId, RunId, SessionId};
use wakeline_base::order::Order;
use wakeline_store::page::{
    Page, Paging, {self},
};
use wakeline_store::{Rows, Table};

use super::burst::BURST_EVENTS;
use super::{RUNS, Run, State, admission, get, queue, supersede};
use crate::access::Caller;
use crate::engine::{Context, Snapshot};
use crate::salvage::Orphans;

const RUNS_BY_AGENT: Table<(AgentId, RunId), ()> = Table::new("runs_by_agent");
const RUNS_BY_ROUTINE: Table<(RoutineId, RunId), ()> = Table::new("runs_by_routine");
pub(super) const RUNS_BY_SESSION: Table<(SessionId, RunId), ()> = Table::new("runs_by_session");
pub(super) const RUNS_BY_EVENT: Table<(Cursor, RunId), ()> = Table::new("runs_by_event");
/// This lists the runs that have ever ended other than in success, including those that were retried since.
const RUNS_BY_ENDING: Table<(u8, RunId), ()> = Table::new("runs_by_ending");

/// Which runs a list is narrowed to.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// Only this agent's runs.
    pub agent_id: Option<AgentId>,
    /// Only the runs that this routine started.
    pub routine_id: Option<RoutineId>,
    /// Only the runs in this session.
    pub session_id: Option<SessionId>,
    /// Only the runs that are now in this state.
    pub state: Option<State>,
    /// Only those that this event started.
    pub event_id: Option<EventId>,
}

impl Run {
    pub(super) fn list_as_new(&self, cx: &mut Context) {
        RUNS_BY_AGENT.put(cx.rows, &(self.session.agent, self.id), &());
        RUNS_BY_SESSION.put(cx.rows, &(self.session.id, self.id), &());
        if let Some(routine) = self.routine() {
            RUNS_BY_ROUTINE.put(cx.rows, &(routine, self.id), &());
        }
        if let Some(cause) = self.cause {
            RUNS_BY_EVENT.put(cx.rows, &(cause.event.cursor(), self.id), &());
        }
    }

    pub(super) fn unlist(&self, cx: &mut Context) -> Result<()> {
        RUNS_BY_AGENT.delete(cx.rows, &(self.session.agent, self.id));
        RUNS_BY_SESSION.delete(cx.rows, &(self.session.id, self.id));
        if let Some(routine) = self.routine() {
            RUNS_BY_ROUTINE.delete(cx.rows, &(routine, self.id));
        }
        for event in self.events(cx.rows)? {
            RUNS_BY_EVENT.delete(cx.rows, &(event.cursor(), self.id));
            self.burst.iter().for_each(|_| BURST_EVENTS.delete(cx.rows, &(self.id, event)));
        }
        // A run that has been retried may have lost an earlier ending from its history.
        for ending in [State::Failed, State::Skipped, State::Suppressed, self.state()] {
            RUNS_BY_ENDING.delete(cx.rows, &(ending as u8, self.id));
        }
        Ok(())
    }

    pub(super) fn list_as_ended(&self, cx: &mut Context) {
        if self.state() != State::Succeeded {
            RUNS_BY_ENDING.put(cx.rows, &(self.state() as u8, self.id), &());
        }
    }
}

/// Takes the runs that a salvage lost out of every list, and out of the queue, where they would keep their turn.
pub(crate) fn unlist_lost(orphans: &Orphans) -> Result<()> {
    orphans.of_index(&RUNS_BY_AGENT, &RUNS)?;
    orphans.of_index(&RUNS_BY_ROUTINE, &RUNS)?;
    orphans.of_index(&RUNS_BY_SESSION, &RUNS)?;
    orphans.of_index(&RUNS_BY_EVENT, &RUNS)?;
    orphans.of_index(&RUNS_BY_ENDING, &RUNS)?;
    orphans.of_index(&admission::HELD, &RUNS)?;
    orphans.of_index(&supersede::OUTCOME_RUNS_BY_LANE, &RUNS)?;
    orphans.of_index(&queue::UNFINISHED, &RUNS)
}

pub(crate) fn was_started_by(rows: &dyn Rows, run: RunId, event: EventId) -> Result<bool> {
    Ok(RUNS_BY_EVENT.get(rows, &(event.cursor(), run))?.is_some())
}

pub(crate) fn latest_of_routine(rows: &dyn Rows, routine: RoutineId) -> Result<Option<RunId>> {
    Paging::all(Order::Desc).under(&RUNS_BY_ROUTINE, rows, routine).next().transpose()
}

/// Returns the oldest run that is kept of a session, without checking who may see it.
pub fn first_in_session(rows: &dyn Rows, session: SessionId) -> Result<Option<RunId>> {
    Paging::all(Order::Asc).under(&RUNS_BY_SESSION, rows, session).next().transpose()
}

/// Returns the oldest unfinished run that an administrator may see.
pub fn oldest_unfinished(at: &Snapshot) -> Result<Option<RunId>> {
    for id in Paging::all(Order::Asc).across(&queue::UNFINISHED, &*at.rows, at.directory.agents_among(None)) {
        let run = get(&*at.rows, id?)?;
        if !run.session.is_private() {
            return Ok(Some(run.id));
        }
    }
    Ok(None)
}

/// Returns the newest run that matches the listing and that the caller may see.
pub fn latest(at: &Snapshot, caller: &Caller, listing: Listing) -> Result<Option<Run>> {
    Ok(listed(at, caller, listing, Paging::all(Order::Desc)).next().transpose()?.map(|(_, run)| run))
}

/// Lists the runs that match the listing and that the caller may see.
pub fn page(at: &Snapshot, caller: &Caller, listing: Listing, paging: Paging<RunId>) -> Result<Page<Run>> {
    paging.take_sized(listed(at, caller, listing, paging), Run::bytes)
}

fn listed(
    at: &Snapshot,
    caller: &Caller,
    Listing { agent_id, routine_id, session_id, state, event_id }: Listing,
    paging: Paging<RunId>,
) -> impl Iterator<Item = Result<(RunId, Run)>> {
    let rows = &*at.rows;
    let agent = agent_id.or(if let Caller::Agent(agent) = caller { Some(agent.id) } else { None });
    let fetch = move |id: Result<RunId>| id.and_then(|id| Ok((id, get(rows, id)?)));
    let rare_state = state.filter(|state| *state != State::Succeeded);
    let runs: Box<dyn Iterator<Item = _>> = match (event_id, session_id, rare_state, routine_id, agent) {
        (Some(event), ..) => Box::new(paging.under(&RUNS_BY_EVENT, rows, event.cursor()).map(fetch)),
        (_, Some(session), ..) => Box::new(paging.under(&RUNS_BY_SESSION, rows, session).map(fetch)),
        (_, _, Some(State::Queued | State::Running), ..) => {
            Box::new(paging.across(&queue::UNFINISHED, rows, at.directory.agents_among(agent)).map(fetch))
        }
        (_, _, Some(state), ..) => Box::new(paging.under(&RUNS_BY_ENDING, rows, state as u8).map(fetch)),
        (.., Some(routine), _) => Box::new(paging.under(&RUNS_BY_ROUTINE, rows, routine).map(fetch)),
        (.., Some(agent)) => Box::new(paging.under(&RUNS_BY_AGENT, rows, agent).map(fetch)),
        _ => Box::new(RUNS.scan(rows, paging.ids(), paging.order)),
    };
    page::wanted(runs, move |run: &Run| {
        agent.is_none_or(|agent| agent == run.session.agent)
            && routine_id.is_none_or(|routine| run.routine() == Some(routine))
            && session_id.is_none_or(|session| session == run.session.id)
            && state.is_none_or(|state| state == run.state())
            && event_id.is_none_or(|event| {
                run.burst.is_some() || run.cause.is_some_and(|cause| cause.event == event)
            })
            && run.is_visible_to(caller, &at.directory)
    })
}
