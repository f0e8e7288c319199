//! Follows the log for the routines that cost too much for ingest to wait on. Each gets the same
//! runs in the same order, a little later.

use std::ops::Bound::{Excluded, Included};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, RoutineId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::start::Firing;
use super::{EventTrigger, Move, ROUTINES, Routine};
use crate::engine::{
    Command, Context, Effect, Engine, Round, Snapshot, {self},
};
use crate::events::filters::{Budget, STEPS_PER_RECORD};
use crate::events::log;
use crate::retention;

pub(crate) const LAGGING: Table<RoutineId, Lag> = Table::new("lagging_routines");
/// What was in force up to and including a cursor, for a routine that has changed since it fell behind.
const FORMER_TERMS: Table<(RoutineId, Cursor), Option<EventTrigger>> = Table::new("former_routine_terms");

const STEPS_PER_TURN: u64 = 20_000;
/// Its progress is stored this often even if nothing fires, so that a restart has little to read again.
const EVENTS_BETWEEN_REPORTS: u64 = 10_000;
/// Before it is given another chance in the index, since what was costly may have been a cold cache.
const TIME_OUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lag {
    /// Every event up to and including here has been dealt with.
    done_to: Cursor,
    since: Time,
}

impl Lag {
    /// A start that is still to come was timed by a wrong clock.
    fn has_served_time_out(self, now: Time) -> bool {
        !(self.since..self.since + TIME_OUT).contains(&now)
    }
}

/// The earliest cursor from which a routine has yet to read.
pub(crate) fn needed_after(rows: &dyn Rows) -> Result<Option<Cursor>> {
    itertools::process_results(LAGGING.scan(rows, .., Order::Asc), |lags| {
        lags.map(|(_, lag)| lag.done_to).min()
    })
}

pub(crate) fn fall_behind(cx: &mut Context, routine: &Routine, done_to: Cursor) {
    LAGGING.put(cx.rows, &routine.id, &Lag { done_to, since: cx.now });
    cx.cause_all(routine.entry().map(|entry| Effect::Routine(Move::Lagging(entry))));
}

impl Routine {
    /// Before a change to what it fires on, so that each event is judged by the terms under which it came.
    pub(super) fn note_terms(&self, cx: &mut Context) -> Result<()> {
        let key = (self.id, cx.head);
        if LAGGING.get(cx.rows, &self.id)?.is_some() && FORMER_TERMS.get(cx.rows, &key)?.is_none() {
            FORMER_TERMS.put(cx.rows, &key, &self.watch_in_force(&cx.directory).cloned());
        }
        Ok(())
    }

    pub(super) fn stop_lagging(&self, cx: &mut Context) -> Result<()> {
        LAGGING.delete(cx.rows, &self.id);
        self.forget_terms(cx, Cursor::MAX)
    }

    fn forget_terms(&self, cx: &mut Context, until: Cursor) -> Result<()> {
        let terms = FORMER_TERMS.scan(cx.rows, (self.id, Cursor::MIN)..=(self.id, until), Order::Asc);
        let keys = terms.map(|row| Ok(row?.0)).collect::<Result<Vec<_>>>()?;
        keys.iter().for_each(|key| FORMER_TERMS.delete(cx.rows, key));
        Ok(())
    }

    /// What judges the events that follow a cursor, and how far.
    fn terms_after(
        &self,
        at: &Snapshot,
        [after, head]: [Cursor; 2],
    ) -> Result<(Option<EventTrigger>, Cursor)> {
        let former = FORMER_TERMS.first(&*at.rows, (self.id, after.next())..=(self.id, head), Order::Asc)?;
        Ok(match former {
            Some(((_, until), watch)) => (watch, until),
            None => (self.watch_in_force(&at.directory).cloned(), head),
        })
    }
}

/// Before a change to an agent's state.
pub(crate) fn note_terms_of_all(cx: &mut Context, agent: AgentId) -> Result<()> {
    let ids = LAGGING.scan(cx.rows, .., Order::Asc).map(|row| Ok(row?.0)).collect::<Result<Vec<_>>>()?;
    let routines = ROUTINES.get_many(cx.rows, &ids)?.into_iter().flatten();
    routines.filter(|routine| routine.agent == agent).try_for_each(|routine| routine.note_terms(cx))
}

pub(crate) async fn follow_lagging(engine: &Engine) {
    engine::follow_log(engine, play_round).await;
}

fn play_round(at: &Snapshot, round: &mut Round<RoutineId, Report>) -> Result<()> {
    let (head, overdue) = (log::head(&*at.rows)?, retention::overdue_until(&*at.rows)?);
    for (id, lag) in round.line_up(LAGGING.scan(&*at.rows, .., Order::Asc))? {
        let after = round.enter(id, lag.done_to);
        if after >= head && lag.done_to >= overdue || !round.grants_turn() {
            continue;
        }
        let Some(routine) = super::get(&*at.rows, id)? else { continue };
        let (report, steps) = take_turn(at, &routine, [after, head])?;
        let standing = round.charge(id, steps);
        if report.firings.is_empty() {
            standing.clear_to = report.done_to;
        }
        round.has_work_left |= report.done_to < head;
        if report.is_worth_storing(lag, overdue) || report.done_to == head && lag.has_served_time_out(at.now)
        {
            round.reports.push(report);
        }
    }
    Ok(())
}

fn take_turn(at: &Snapshot, routine: &Routine, [after, head]: [Cursor; 2]) -> Result<(Report, u64)> {
    let (watch, until) = routine.terms_after(at, [after, head])?;
    let mut report = Report { id: routine.id, done_to: until, firings: Vec::new() };
    let mut steps = STEPS_PER_RECORD;
    let Some(watch) = watch else { return Ok((report, steps)) };
    let (viewer, selection) = (routine.trigger_viewer(&watch, &at.directory)?, watch.filter.selection());

    for event in selection.candidates(&*at.rows, (Excluded(after), Included(until)), Order::Asc) {
        let event = event?;
        if steps >= STEPS_PER_TURN {
            report.done_to = event.id.cursor().previous();
            break;
        }
        steps += STEPS_PER_RECORD;
        if !selection.holds(&event.facts) {
            continue;
        }
        let Some(envelope) = viewer.open(event)? else { continue };
        let mut budget = Budget::full();
        // Only a hurried budget leaves anything undecided.
        if let Ok(Some(firing)) = watch.judge(&envelope, &mut budget) {
            report.firings.push(firing);
            steps += routine.steps_per_firing();
        }
        steps += budget.spent();
    }
    Ok((report, steps))
}

/// Tells the engine what a lagging routine found.
#[derive(Clone)]
struct Report {
    id: RoutineId,
    done_to: Cursor,
    firings: Vec<Firing>,
}

impl Report {
    fn is_worth_storing(&self, lag: Lag, overdue: Cursor) -> bool {
        let enough = if lag.done_to < overdue { 1 } else { EVENTS_BETWEEN_REPORTS };
        !self.firings.is_empty() || self.done_to.events_since(lag.done_to) >= enough
    }
}

impl Command for Report {
    type Output = ();

    fn apply(mut self, cx: &mut Context) -> Result<()> {
        let Self { id, done_to, .. } = self;
        let Some((routine, lag)) = super::get(cx.rows, id)?.zip(LAGGING.get(cx.rows, &id)?) else {
            return Ok(());
        };
        // Another node may have reported the same while this one was cut off.
        self.firings.retain(|firing| firing.cause.event.cursor() > lag.done_to);
        if done_to == cx.head && lag.has_served_time_out(cx.now) {
            routine.stop_lagging(cx)?;
            let entry = routine.entry().filter(|_| routine.is_active());
            cx.cause_all(entry.map(|entry| Effect::Routine(Move::Indexed(entry))));
        } else if self.is_worth_storing(lag, retention::overdue_until(cx.rows)?) {
            LAGGING.put(cx.rows, &id, &Lag { done_to, ..lag });
            routine.forget_terms(cx, done_to)?;
        }
        // A grant may have gone since the snapshot.
        let viewer = routine.viewer(&cx.directory)?;
        self.firings.retain(|firing| firing.cause.integration.is_some_and(|source| viewer.may_watch(source)));
        self.firings.into_iter().try_for_each(|firing| routine.fire(cx, firing))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::Team;

    #[tokio::test]
    async fn a_report_that_comes_twice_starts_its_runs_once() {
        let team = Team::new().await;
        let event = json!({ "event_type": "shop.order", "condition": "lists.range(1000).all(n, n >= 0)" });
        let id = team.routine(json!({ "event": event, "sources": [team.sources[0]] })).await.unwrap();
        let cursor = team.order(0, json!({})).await.unwrap().cursor();
        assert!(team.ledger().is_empty());
        let at = team.snapshot();
        let routine = crate::consumers::routines::get(&*at.rows, id).unwrap().unwrap();
        let (report, _) = take_turn(&at, &routine, [cursor.previous(), cursor]).unwrap();

        team.engine.submit(report.clone()).await.unwrap();
        team.engine.submit(report).await.unwrap();

        assert_eq!(team.ledger(), ["queued"]);
    }
}
