//! The commands of one commit, applied one after another.

use std::fmt::Debug;
use std::mem;
use std::panic::{
    AssertUnwindSafe, {self},
};

use bytes::Bytes;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{Id, IdSource, Moment};
use wakeline_base::time::Time;
use wakeline_store::{Transaction, Writes};

use super::change_record::ChangeRecord;
use super::state::{LAST_ID, Moves, State};
use super::{Context, Effect, eras, timers};
use crate::access::Directory;
use crate::consumers::{routines, waits};
use crate::retention;
use crate::work::runs::Queue;

pub(crate) struct Batch<'a> {
    now: Time,
    rows: Transaction,
    state: &'a mut State,
    ids: &'a mut IdSource,
    noticed: Vec<u128>,
    has_laggards: bool,
    /// Only in a cluster.
    record: Option<Record>,
}

/// What the other nodes will need.
struct Record {
    queue_before: Queue,
    waits: Vec<waits::Move>,
    routines: Vec<routines::Move>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(
        now: Time,
        rows: Transaction,
        state: &'a mut State,
        ids: &'a mut IdSource,
        is_shared: bool,
    ) -> Self {
        let record = is_shared.then(|| Record {
            queue_before: state.queue.clone(),
            waits: Vec::new(),
            routines: Vec::new(),
        });
        Self { now, rows, state, ids, noticed: Vec::new(), has_laggards: false, record }
    }

    /// In a cluster, where a commit that is lost on its way is made anew.
    pub(crate) fn may_be_repeated(&self) -> bool {
        self.record.is_some()
    }

    /// Brings the ids to the clock's time, whichever way that has moved.
    pub(crate) fn follow_clock(&mut self) -> Result<()> {
        let (now, last) = (self.now, self.ids.moment());
        let is_back_from = |time| now + eras::TOLERANCE < time;
        // After its first era, a node begins another only if its own clock has gone back. Otherwise two nodes
        // whose clocks disagree would begin one at every commit.
        let own_clock = self.state.clock_since_setback.as_mut().map(|clock| mem::replace(clock, now));
        if is_back_from(last.time()) && own_clock.is_none_or(is_back_from) {
            self.state.clock_since_setback = Some(now);
            self.attempt_own_work("following the clock back", eras::begin)?;
        } else if last.era() > 0 && now.since(last.time()) > eras::TOLERANCE / 2 {
            self.attempt_own_work("following the clock forward", eras::note_jump_forward)?;
        }
        self.ids.advance_to(Moment::new(self.ids.moment().era(), now));
        Ok(())
    }

    pub(crate) fn fire_due_timers(&mut self) -> Result<()> {
        if self.state.next_due.is_none_or(|due| due > self.now) {
            return Ok(());
        }
        for (due, timer) in timers::take_due(&mut self.rows, self.now)? {
            self.attempt_own_work(timer, |cx| timer.fire(cx, due))?;
        }
        self.state.next_due = timers::next_due(&self.rows)?;
        Ok(())
    }

    /// Applies work that has no caller to tell of a failure.
    fn attempt_own_work(
        &mut self,
        work: impl Debug,
        apply: impl FnOnce(&mut Context) -> Result<()>,
    ) -> Result<()> {
        match self.attempt(apply) {
            Ok(()) => {}
            // The batch fails with it, which leaves the work to be done again.
            Err(error) if error.kind == Kind::Unavailable => return Err(error),
            Err(error) => tracing::error!(?work, %error, "the engine's own work failed"),
        }
        Ok(())
    }

    /// Keeps all that `apply` does, or none of it.
    pub(super) fn attempt<T>(&mut self, apply: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        let mut cx = Context {
            now: self.now,
            rows: &mut self.rows,
            directory: self.state.directory.clone(),
            head: self.state.head,
            queue: self.state.queue.clone(),
            parked: &self.state.parked,
            triggers: &self.state.triggers,
            ids: self.ids,
            effects: Vec::new(),
        };
        let output = panic::catch_unwind(AssertUnwindSafe(|| apply(&mut cx)))
            .unwrap_or_else(|_| Err(Error::internal("a command panicked")));
        let Context { directory, head, queue, effects, .. } = cx;
        if output.is_err() {
            self.rows.discard();
            return output;
        }
        self.rows.keep();
        self.state.directory = directory;
        self.state.head = head;
        self.state.queue = queue;
        effects.into_iter().for_each(|effect| self.take_effect(effect));
        output
    }

    fn take_effect(&mut self, effect: Effect) {
        match effect {
            Effect::TimerSet(due) => {
                self.state.next_due = Some(self.state.next_due.map_or(due, |next| next.min(due)))
            }
            Effect::Notice(id) => self.noticed.push(id),
            Effect::Routine(step) => {
                self.has_laggards |= matches!(step, routines::Move::Lagging(_));
                self.state.triggers.follow(&step);
                if let Some(record) = &mut self.record {
                    record.routines.push(step);
                }
            }
            Effect::Wait(step) => {
                match step {
                    waits::Move::Ended(ref wait) => self.noticed.push(wait.id.bits()),
                    waits::Move::Lagging(_) => self.has_laggards = true,
                    waits::Move::Opened(_) | waits::Move::Parked(_) => {}
                }
                self.state.parked.follow(&step);
                if let Some(record) = &mut self.record {
                    record.waits.push(step);
                }
            }
        }
    }

    /// Gives what is to be committed, and what is to be told once it has been.
    pub(super) fn finish(self) -> (Transaction, ChangeRecord) {
        let Self { mut rows, state, ids, noticed, has_laggards, record, .. } = self;
        retention::note_growth(&mut rows, &mut state.unnoted_bytes, ids.moment());
        if !rows.writes().is_empty() {
            LAST_ID.put(&mut rows, &(), &ids.last());
        }
        let (previous, next_due, directory, moves) =
            (state.mark, state.next_due, Writes::default(), Bytes::new());
        let mut changes =
            ChangeRecord { previous, mark: previous, directory, noticed, has_laggards, next_due, moves };
        if let Some(Record { queue_before, waits, routines }) = record.filter(|_| !rows.writes().is_empty()) {
            let queue = state.queue.changes_since(&queue_before);
            let moves = Moves { last_id: ids.last(), head: state.head, queue, waits, routines };
            state.mark = previous.next();
            changes.mark = state.mark;
            changes.directory = Directory::part_of(rows.writes());
            changes.moves = wakeline_store::encode(&moves).into();
            changes.store(&mut rows);
        }
        (rows, changes)
    }
}
