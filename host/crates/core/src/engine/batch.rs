//! Applies the commands of one commit, one after another.

use std::fmt::Debug;
use std::mem;
use std::panic::{
    AssertUnwindSafe, {self},
};

use bytes::Bytes;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{IdSource, Moment};
use wakeline_base::time::Time;
use wakeline_store::{Transaction, Writes};

use super::budget::CommandBudget;
use super::change_record::ChangeRecord;
use super::shared::Shared;
use super::state::{LAST_ID, Moves, State};
use super::{Context, Effect, Scope, eras, timers};
use crate::wiring::{Directory, Recording};

pub(crate) struct Batch<'a> {
    now: Time,
    rows: Transaction,
    state: &'a mut State,
    ids: &'a mut IdSource,
    budget: CommandBudget,
    /// The steps that its commands have spent on anything but the store.
    steps_computed: u64,
    /// What the timers cost. They have a budget of their own, or requests would get none while many are due.
    steps_on_timers: u64,
    noticed: Vec<u128>,
    /// The changes that the other nodes will need, if this node is in a cluster.
    recording: Option<Recording>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(
        shared: &Shared,
        rows: Transaction,
        state: &'a mut State,
        ids: &'a mut IdSource,
    ) -> Self {
        let recording = shared.is_in_cluster().then(|| state.memory.start_recording());
        let (now, budget) = (shared.clock.now(), shared.budget);
        Self {
            now,
            rows,
            state,
            ids,
            budget,
            steps_computed: 0,
            steps_on_timers: 0,
            noticed: Vec::new(),
            recording,
        }
    }

    /// Returns whether the batch may be applied again, as happens in a cluster when a commit is lost on its way.
    pub(super) fn may_be_repeated(&self) -> bool {
        self.recording.is_some()
    }

    /// Returns whether the batch has cost as much as one commit should.
    pub(super) fn is_full(&self) -> bool {
        self.steps_spent() - self.steps_on_timers >= self.budget.steps
    }

    fn steps_spent(&self) -> u64 {
        self.budget.cost_of(self.rows.work()) + self.steps_computed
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

    /// Fires as many due timers as fit in the batch. The rest are still due at the next one.
    pub(super) fn fire_due_timers(&mut self) -> Result<()> {
        let mut may_fire = true;
        while let Some(from) = self.state.next_due.filter(|due| *due <= self.now && may_fire) {
            let (due, next_due) = timers::due_from(&self.rows, from, self.now)?;
            self.state.next_due = next_due;
            for (key, timer) in due {
                if !may_fire {
                    self.take_effect(Effect::TimerSet(key.0));
                    break;
                }
                if !self.attempt_own_work(timer, |cx| timers::fire(cx, key))? {
                    self.attempt(|cx| timers::put_off(cx, key, timer))?;
                }
                may_fire = !self.is_full();
            }
        }
        self.steps_on_timers = self.steps_spent();
        Ok(())
    }

    /// Applies work that has no caller to tell of a failure, and says whether it succeeded.
    fn attempt_own_work(
        &mut self,
        work: impl Debug,
        apply: impl FnOnce(&mut Context) -> Result<()>,
    ) -> Result<bool> {
        match self.attempt(apply) {
            Ok(()) => Ok(true),
            // The batch fails with it, which leaves the work to be done again.
            Err(error) if error.kind == Kind::Unavailable => Err(error),
            Err(error) => {
                tracing::error!(?work, %error, "the engine's own work failed");
                Ok(false)
            }
        }
    }

    /// Keeps all that `apply` does, or none of it.
    pub(super) fn attempt<T>(&mut self, apply: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        let scope = Scope::new(self.ids, self.budget, &self.rows);
        let mut cx = self.state.memory.context(self.now, &mut self.rows, scope);
        let output = panic::catch_unwind(AssertUnwindSafe(|| apply(&mut cx)))
            .unwrap_or_else(|_| Err(Error::internal("a command panicked")));
        self.steps_computed += cx.scope.steps_computed;
        let (effects, draft) = (mem::take(&mut cx.scope.effects), cx.into_draft());
        if output.is_err() {
            self.rows.discard();
            return output;
        }
        self.rows.keep();
        self.state.memory.keep(draft, self.recording.as_mut());
        effects.into_iter().for_each(|effect| self.take_effect(effect));
        output
    }

    fn take_effect(&mut self, effect: Effect) {
        match effect {
            Effect::TimerSet(due) => {
                self.state.next_due = Some(self.state.next_due.map_or(due, |next| next.min(due)))
            }
            Effect::Notice(id) => self.noticed.push(id),
        }
    }

    /// Returns the transaction to commit, and the changes to announce once it has been committed.
    pub(super) fn finish(self) -> (Transaction, ChangeRecord) {
        let Self { mut rows, state, ids, noticed, recording, .. } = self;
        state.memory.before_commit(&mut rows, ids.moment());
        if !rows.writes().is_empty() {
            LAST_ID.put(&mut rows, &(), &ids.last());
        }
        let (previous, next_due, directory, moves) =
            (state.commit_id, state.next_due, Writes::default(), Bytes::new());
        let mut changes = ChangeRecord { previous, commit_id: previous, directory, noticed, next_due, moves };
        if let Some(recording) = recording.filter(|_| !rows.writes().is_empty()) {
            let moves = Moves { last_id: ids.last(), memory: state.memory.changes_in(recording) };
            state.commit_id = previous.next();
            changes.commit_id = state.commit_id;
            changes.directory = Directory::part_of(rows.writes());
            changes.moves = wakeline_store::encode(&moves).into();
            changes.store(&mut rows);
        }
        (rows, changes)
    }
}
