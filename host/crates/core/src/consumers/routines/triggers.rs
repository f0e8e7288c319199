//! The engine's index of active event routines, and the offering of each new event to them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{AgentId, PrincipalId, RoutineId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

use super::lagging::{
    LAGGING, {self},
};
use super::start::Undecided;
use super::{ROUTINES, Routine};
use crate::engine::{Context, Effect};
use crate::events::OpenEvent;
use crate::events::filters::{Budget, HURRIED_STEPS, Index, STEPS_PER_RECORD, Selector};

/// All that the index needs, so that a restart parses no condition.
const WATCHING: Table<RoutineId, Entry> = Table::new("watching_routines");

/// What one event may cost the engine. Routines that do not fit follow the log elsewhere.
const STEPS_PER_EVENT: u64 = 10_000;

pub(crate) struct Triggers {
    plain: Index<RoutineId>,
    /// A missing path does not rule these out, since that is how a typo becomes a failed run.
    conditional: Index<RoutineId>,
    unindexed: HashMap<AgentId, HashSet<RoutineId>>,
}

/// As much of a routine as the index needs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    id: RoutineId,
    agent: AgentId,
    /// One for each source.
    selectors: Vec<Selector>,
    has_condition: bool,
}

/// A change in where a routine is.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Move {
    Indexed(Entry),
    Lagging(Entry),
    Stopped(Entry),
}

impl Routine {
    pub(super) fn entry(&self) -> Option<Entry> {
        let watch = self.watch()?;
        let selectors = watch.sources.iter().map(|&source| watch.filter.strict_selector(source)).collect();
        Some(Entry { id: self.id, agent: self.agent, selectors, has_condition: watch.filter.has_condition() })
    }

    pub(super) fn start_watching(&self, cx: &mut Context) -> Result<()> {
        let Some(entry) = self.entry() else { return Ok(()) };
        cx.triggers.check_quota(&entry)?;
        WATCHING.put(cx.rows, &self.id, &entry);
        cx.cause(Effect::Routine(Move::Indexed(entry)));
        // Counted against the quota, but newer events must not overtake those that it is still owed.
        if LAGGING.get(cx.rows, &self.id)?.is_some() {
            cx.cause_all(self.entry().map(|entry| Effect::Routine(Move::Lagging(entry))));
        }
        Ok(())
    }

    pub(super) fn stop_watching(&self, cx: &mut Context) {
        if let Some(entry) = self.entry() {
            WATCHING.delete(cx.rows, &self.id);
            cx.cause(Effect::Routine(Move::Stopped(entry)));
        }
    }
}

impl Triggers {
    pub(crate) fn load(rows: &dyn Rows) -> Result<Self> {
        let lagging: HashSet<_> =
            LAGGING.scan(rows, .., Order::Asc).map(|row| Ok(row?.0)).collect::<Result<_>>()?;
        let mut triggers = Self { plain: Index::new(), conditional: Index::new(), unindexed: HashMap::new() };
        for row in WATCHING.scan(rows, .., Order::Asc) {
            let (id, entry) = row?;
            triggers.insert(&entry);
            if lagging.contains(&id) {
                triggers.remove(&entry);
            }
        }
        Ok(triggers)
    }

    pub(crate) fn follow(&mut self, step: &Move) {
        match step {
            Move::Indexed(entry) => self.insert(entry),
            Move::Lagging(entry) => self.remove(entry),
            Move::Stopped(entry) => {
                self.remove(entry);
                self.unindexed.entry(entry.agent).and_modify(|routines| _ = routines.remove(&entry.id));
            }
        }
    }

    fn check_quota(&self, entry: &Entry) -> Result<()> {
        let most = limits::UNINDEXED_FILTERS_PER_PRINCIPAL;
        let is_full = |held: &HashSet<_>| held.len() >= most && !held.contains(&entry.id);
        if !(self.cannot_index(entry) && self.unindexed.get(&entry.agent).is_some_and(is_full)) {
            return Ok(());
        }
        let message = format!(
            "at most {most} of an agent's routines may go unindexed; give this one a `source_id`, a `match` \
             or an `==` joined by `&&`, on the same paths as its other routines for this name"
        );
        Err(Error::new(Kind::OverQuota, "too_many_unindexed_filters", message))
    }

    fn cannot_index(&self, entry: &Entry) -> bool {
        let index = if entry.has_condition { &self.conditional } else { &self.plain };
        entry.selectors.iter().any(|selector| index.cannot_index(selector, PrincipalId::Agent(entry.agent)))
    }

    fn index_for(&mut self, entry: &Entry) -> &mut Index<RoutineId> {
        if entry.has_condition { &mut self.conditional } else { &mut self.plain }
    }

    fn insert(&mut self, entry: &Entry) {
        if self.cannot_index(entry) {
            self.unindexed.entry(entry.agent).or_default().insert(entry.id);
        }
        for selector in &entry.selectors {
            self.index_for(entry).insert(selector, entry.id, PrincipalId::Agent(entry.agent));
        }
    }

    fn remove(&mut self, entry: &Entry) {
        entry.selectors.iter().for_each(|selector| self.index_for(entry).remove(selector, entry.id));
    }
}

/// Gives a run to every active routine that does not turn down the event, which has just been recorded.
pub fn offer(cx: &mut Context, event: &Arc<OpenEvent>) -> Result<()> {
    if event.facts.origin.integration().is_none() {
        return Ok(());
    }
    let mut candidates = cx.triggers.plain.candidates(event);
    candidates.extend(cx.triggers.conditional.candidates_or_doubts(event));
    if candidates.is_empty() {
        return Ok(());
    }
    // The index does not yet know what an earlier event of this same command did to a routine.
    let lags = LAGGING.get_many(cx.rows, &candidates)?;
    let routines = ROUTINES.get_many(cx.rows, &candidates)?.into_iter().zip(lags);

    let mut steps_left = STEPS_PER_EVENT;
    for routine in routines.filter_map(|(routine, lag)| routine.filter(|_| lag.is_none())) {
        let Some(watch) = routine.watch_in_force(&cx.directory) else { continue };
        let Some(envelope) = routine.trigger_viewer(watch, &cx.directory)?.admit(event) else { continue };
        let mut budget = Budget::hurried(HURRIED_STEPS.min(steps_left));
        let verdict = watch.judge(&envelope, &mut budget);
        steps_left = steps_left.saturating_sub(budget.spent());
        match verdict {
            Ok(Some(firing)) if routine.steps_per_firing() <= steps_left => {
                steps_left -= routine.steps_per_firing();
                routine.fire(cx, firing)?;
            }
            Ok(None) if steps_left == 0 => lagging::fall_behind(cx, &routine, event.id.cursor()),
            Ok(None) => steps_left = steps_left.saturating_sub(STEPS_PER_RECORD),
            Ok(Some(_)) | Err(Undecided) => lagging::fall_behind(cx, &routine, event.id.cursor().previous()),
        }
    }
    Ok(())
}
