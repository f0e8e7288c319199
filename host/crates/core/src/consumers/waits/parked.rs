//! The engine's index of pending waits, and the offering of each new event to them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{PrincipalId, RunId, SessionId, WaitId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::Rows;

use super::judge::{Effort, Verdict};
use super::lagging::Lag;
use super::session::question_of;
use super::{LAGGING, Outcome, PENDING, WAITS, Wait};
use crate::engine::{Context, Effect};
use crate::events::filters::{Filter, Index, STEPS_PER_RECORD, Selector};
use crate::events::{OpenEvent, Origin};
use crate::migration::Walk;
use crate::work::questions;
use crate::work::sessions::Thread;

/// What one event may cost the engine in waits that it does not end. Those that do not fit go on to
/// follow the log elsewhere, so no number of conditions can hold up ingest.
const STEPS_PER_EVENT: u64 = 10_000;

pub struct Parked {
    index: Index<WaitId>,
    /// How many filters that cannot be indexed each pending wait has, if any.
    unindexed: HashMap<PrincipalId, HashMap<WaitId, usize>>,
}

/// As much of a wait as the index needs.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub id: WaitId,
    principal: PrincipalId,
    selectors: Vec<Selector>,
}

/// A change in where a wait is.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    Opened(Entry),
    Parked(Entry),
    Lagging(Entry),
    Ended(Entry),
}

impl Wait {
    /// A branch on a question is offered its ending whatever that is, since any ending ends the wait.
    pub(super) fn selectors(&self) -> Vec<Selector> {
        let selector = |filter: &Filter| match question_of(filter) {
            Some(_) => filter.selector.by_source_alone(),
            None => filter.selector.clone(),
        };
        self.terms.branches.iter().map(selector).collect()
    }

    pub(super) fn entry(&self) -> Entry {
        Entry { id: self.id, principal: self.terms.principal, selectors: self.selectors() }
    }
}

impl Parked {
    pub fn load(rows: &dyn Rows) -> Result<Self> {
        let lagging: HashSet<_> =
            LAGGING.scan(rows, .., Order::Asc).map(|row| Ok(row?.0)).collect::<Result<_>>()?;
        let mut parked = Self { index: Index::new(), unindexed: HashMap::new() };
        for row in PENDING.scan(rows, .., Order::Asc) {
            let ((principal, id), selectors) = row?;
            let entry = Entry { id, principal, selectors };
            parked.count(&entry);
            if !lagging.contains(&id) {
                parked.insert(&entry);
            }
        }
        Ok(parked)
    }

    pub fn follow(&mut self, step: &Move) {
        match step {
            Move::Opened(entry) => self.count(entry),
            Move::Parked(entry) => self.insert(entry),
            Move::Lagging(entry) => self.remove(entry),
            Move::Ended(entry) => {
                self.remove(entry);
                self.unindexed.entry(entry.principal).and_modify(|waits| _ = waits.remove(&entry.id));
            }
        }
    }

    pub(super) fn check_quota(&self, entry: &Entry) -> Result<()> {
        let (wanted, most) = (self.unindexed_in(entry), limits::UNINDEXED_FILTERS_PER_PRINCIPAL);
        let held = || self.unindexed.get(&entry.principal).map_or(0, |waits| waits.values().sum());
        if wanted == 0 || held() + wanted <= most {
            return Ok(());
        }
        let message = format!(
            "at most {most} pending filters may go unindexed; give this one a `source_id`, a `match` \
             or an `==` joined by `&&`, on the same paths as your other filters for this name"
        );
        Err(Error::new(Kind::OverQuota, "too_many_unindexed_filters", message))
    }

    fn unindexed_in(&self, entry: &Entry) -> usize {
        entry.selectors.iter().filter(|selector| self.index.cannot_index(selector, entry.principal)).count()
    }

    fn count(&mut self, entry: &Entry) {
        if let count @ 1.. = self.unindexed_in(entry) {
            self.unindexed.entry(entry.principal).or_default().insert(entry.id, count);
        }
    }

    fn insert(&mut self, entry: &Entry) {
        entry.selectors.iter().for_each(|selector| self.index.insert(selector, entry.id, entry.principal));
    }

    fn remove(&mut self, entry: &Entry) {
        entry.selectors.iter().for_each(|selector| self.index.remove(selector, entry.id));
    }
}

/// A wait in a session that has just taken an event.
pub struct MatchedWait {
    pub session: SessionId,
    pub thread: Thread,
    pub run: Option<RunId>,
}

/// Ends every parked wait that takes the event, which has just been recorded.
pub fn offer(cx: &mut Context, event: &Arc<OpenEvent>) -> Result<Vec<MatchedWait>> {
    let (candidates, mut matched_waits) = (cx.parked.index.candidates(event), Vec::new());
    if candidates.is_empty() {
        return Ok(matched_waits);
    }
    let cursor = event.id.cursor();
    // A question that expired while the server was down did so in time for the waits that outlast it.
    let ended_at = event.facts.occurred_at.filter(|_| matches!(event.facts.origin, Origin::Question { .. }));
    let mut effort = Effort::hurried(STEPS_PER_EVENT);
    // The index does not yet know what an earlier event of this same command did to a wait.
    let lags = LAGGING.get_many(cx.rows, &candidates)?;
    let waits = WAITS.get_many(cx.rows, &candidates)?.into_iter().zip(lags);

    for wait in waits.filter_map(|(wait, lag)| wait.filter(|wait| wait.ending.is_none() && lag.is_none())) {
        if ended_at.map_or(wait.expires_at <= cx.now, |at| wait.expires_at < at) {
            wait.end(cx, cursor.previous(), Outcome::TimedOut)?;
            continue;
        }
        let envelope = wait.terms.viewer(cx.rows, &cx.directory)?.and_then(|viewer| viewer.admit(event));
        match envelope.map_or(Verdict::Passes, |envelope| wait.terms.judge(&envelope, &mut effort)) {
            Verdict::Takes(take) => {
                matched_waits.extend(wait.terms.session.map(|session| {
                    let thread = Thread::of(session, wait.terms.thread.as_deref());
                    MatchedWait { session, thread, run: wait.terms.run() }
                }));
                wait.end(cx, cursor, Outcome::Took(take))?;
            }
            Verdict::Undecided => wait.leave_index(cx, cursor.previous()),
            Verdict::Passes if effort.left() == 0 => wait.leave_index(cx, cursor),
            Verdict::Passes => effort.spend(STEPS_PER_RECORD),
        }
    }
    Ok(matched_waits)
}

/// A step of the migration from format 1, in which a wait was offered only the endings that it would take.
pub(crate) fn widen_waits_on_questions(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    for (key @ (principal, id), selectors) in walk.next(cx, &PENDING)? {
        let is_on_question = selectors.iter().any(|selector| selector.name.key() == questions::RESOLVED);
        let Some(wait) = is_on_question.then(|| WAITS.get(cx.rows, &id)).transpose()?.flatten() else {
            continue;
        };
        PENDING.put(cx.rows, &key, &wait.selectors());
        cx.cause(Effect::Wait(Move::Lagging(Entry { id, principal, selectors })));

        // It goes back to any ending that it let pass, and enters the index again once it has caught up.
        let mut lag = LAGGING.get(cx.rows, &id)?.unwrap_or(Lag { clear_to: cx.head, ..Lag::default() });
        for question in wait.terms.branches.iter().filter_map(question_of) {
            let ending = questions::find(cx.rows, question)?.and_then(|question| question.resolution());
            lag.clear_to = ending.map_or(lag.clear_to, |event| event.cursor().previous().min(lag.clear_to));
        }
        wait.lag(cx, lag);
    }
    Ok(())
}
