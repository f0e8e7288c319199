//! The engine's thread, which takes all the commands that are ready, applies them, commits once and then answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{iter, mem, thread};

use tokio::sync::mpsc;
use wakeline_base::error::Result;
use wakeline_base::ids::IdSource;
use wakeline_base::limits;
use wakeline_store::{PrefetchSet, Rows, Transaction, WriteLock};

use super::QUEUED_COMMANDS;
use super::batch::Batch;
use super::change_record::{
    CommitId, {self},
};
use super::job::QueuedCommand;
use super::shared::{DIRECTORY_STAMP, PAUSE_WHILE_CUT_OFF, Published, Shared, cut_off};
use super::state::State;

const COMMANDS_PER_BATCH: usize = 512;
/// This ends a batch of commands whose work the budget does not see. Where a batch ends changes no outcome.
const BATCH_TIME: Duration = Duration::from_millis(20);

pub(super) enum Message {
    Apply(Box<dyn QueuedCommand>),
    /// Asks the writer to apply other nodes' commits.
    CatchUp,
    Stop,
}

pub(super) struct Writer {
    shared: Arc<Shared>,
    ids: IdSource,
    /// The commands that have been taken from the queue, and are for the next batch.
    queued: Vec<Box<dyn QueuedCommand>>,
    /// This is `None` after a failed commit, which left the state ahead of the store.
    state: Option<State>,
    /// The commit that was on its way when the connection was lost.
    in_doubt: Option<CommitId>,
}

impl Writer {
    pub(super) fn new(shared: Arc<Shared>, seed: [u8; 32]) -> Result<Self> {
        let mut writer =
            Self { shared, ids: IdSource::new(seed), queued: Vec::new(), state: None, in_doubt: None };
        writer.write(&mut Vec::new())?;
        Ok(writer)
    }

    pub(super) fn run(mut self, mut queue: mpsc::Receiver<Message>) {
        let (mut messages, mut stopping) = (Vec::new(), false);
        loop {
            let is_behind = !self.queued.is_empty();
            if is_behind {
                let room = QUEUED_COMMANDS.saturating_sub(self.queued.len());
                messages.extend(iter::from_fn(|| queue.try_recv().ok()).take(if stopping {
                    0
                } else {
                    room
                }));
            } else if stopping || queue.blocking_recv_many(&mut messages, COMMANDS_PER_BATCH) == 0 {
                break;
            }
            for message in messages.drain(..) {
                match message {
                    Message::Apply(job) => self.queued.push(job),
                    Message::CatchUp => {}
                    Message::Stop => stopping = true,
                }
            }
            if is_behind {
                self.interleave_senders();
            }
            if self.queued.is_empty() {
                // If it fails, the next batch catches up instead.
                _ = self.catch_up();
            } else {
                let jobs = self.queued.drain(..self.queued.len().min(COMMANDS_PER_BATCH)).collect();
                self.carry_out(jobs);
            }
        }
        // Whoever waits for the queue to close may then rely on the store having been released.
        drop(self);
    }

    /// Puts each sender's first command before anyone's second, so that one sender's burst delays the others
    /// by one command. None of them has been answered, so any order is a true one.
    fn interleave_senders(&mut self) {
        let (directory, mut counts) = (self.shared.published.read().directory.clone(), HashMap::new());
        self.queued.sort_by_cached_key(|job| {
            *counts.entry(job.sender(&directory)).and_modify(|count| *count += 1).or_insert(0_usize)
        });
    }

    /// Commits the jobs and answers them. While the database cannot be reached, they are held for as long as
    /// they could have queued.
    fn carry_out(&mut self, mut jobs: Vec<Box<dyn QueuedCommand>>) {
        let mut committed = self.write(&mut jobs);
        while committed.as_ref().is_err_and(wakeline_store::is_unreachable) && !jobs.is_empty() {
            thread::sleep(PAUSE_WHILE_CUT_OFF);
            committed = self.write_again(&mut jobs);
            if committed.as_ref().is_err_and(wakeline_store::is_unreachable) {
                let refusal =
                    if self.in_doubt.is_some() { change_record::outcome_unknown() } else { cut_off() };
                let overdue = jobs.extract_if(.., |job| job.submitted_at().elapsed() > limits::QUEUE_TIME);
                overdue.for_each(|job| job.answer(Err(refusal.clone())));
            }
        }
        self.in_doubt = None;
        if let Err(error) = &committed {
            tracing::error!(%error, "a commit failed");
        }
        self.shared.healthy.send_if_modified(|was| mem::replace(was, committed.is_ok()) != committed.is_ok());
        jobs.into_iter().for_each(|job| job.answer(committed.clone()));
    }

    /// Retries the jobs, unless the last attempt was committed after all, in which case their outputs are
    /// still valid.
    fn write_again(&mut self, jobs: &mut Vec<Box<dyn QueuedCommand>>) -> Result<()> {
        if let Some(commit) = self.in_doubt {
            if commit.has_landed(self.shared.store.begin(&PrefetchSet::new())?.rows())? {
                return self.load().map(|state| self.state = Some(state));
            }
            self.in_doubt = None;
        }
        self.write(jobs)
    }

    /// Commits as many of the jobs as fit in one batch, and at least one. It moves the rest to the next.
    fn write(&mut self, jobs: &mut Vec<Box<dyn QueuedCommand>>) -> Result<()> {
        let (lock, mut state) = self.lock_for_writing(jobs)?;
        let (shared, directory_before) = (&*self.shared, state.memory.directory.clone());
        let mut batch = Batch::new(shared, Transaction::new(lock), &mut state, &mut self.ids);
        batch.follow_clock()?;
        batch.fire_due_timers()?;
        let started = Instant::now();
        let filled_by = jobs.iter_mut().position(|job| {
            job.apply(&mut batch);
            batch.is_full() || started.elapsed() > BATCH_TIME
        });
        self.queued.splice(..0, jobs.drain(filled_by.map_or(jobs.len(), |last| last + 1)..));
        let (mut rows, changes) = batch.finish();

        let directory = &state.memory.directory;
        if shared.is_in_cluster() || Arc::ptr_eq(&directory_before, directory) {
            let doubt = Some(changes.commit_id).filter(|commit| *commit != changes.previous);
            rows.commit().inspect_err(|_| self.in_doubt = doubt)?;
        } else {
            // Readers go on during the sync, and each takes the directory that goes with its rows.
            let stamp = rand::random();
            DIRECTORY_STAMP.put(&mut rows, &(), &stamp);
            shared.published.write().coming = Some((stamp, directory.clone()));
            rows.commit()?;
            *shared.published.write() =
                Published { commit_id: state.commit_id, directory: directory.clone(), coming: None };
        }
        self.state = Some(state);
        shared.publish(&changes)
    }

    /// Takes the write lock, and returns it with the state as of the last commit.
    fn lock_for_writing(&mut self, jobs: &[Box<dyn QueuedCommand>]) -> Result<(Box<dyn WriteLock>, State)> {
        let mut prefetch = PrefetchSet::new();
        if self.shared.is_in_cluster() {
            wakeline_store::prefetch_format(&mut prefetch);
            CommitId::prefetch(&mut prefetch);
            jobs.iter().for_each(|job| job.prefetch(&mut prefetch));
        }
        loop {
            // The state is loaded before the write lock is taken, so that no other node waits for the load.
            if self.state.is_none() {
                self.state = Some(self.load()?);
                self.catch_up()?;
            }
            let lock = self.shared.store.begin(&prefetch)?;
            if self.shared.is_in_cluster() {
                wakeline_store::recheck_format(lock.rows())?;
                self.follow(lock.rows())?;
            }
            if let Some(state) = self.state.take() {
                return Ok((lock, state));
            }
        }
    }

    fn load(&mut self) -> Result<State> {
        let known = self.shared.published.read().commit_id;
        let state = State::load(&*self.shared.store.snapshot()?, &mut self.ids)?;
        let fresh =
            Published { commit_id: state.commit_id, directory: state.memory.directory.clone(), coming: None };
        self.shared.publish_afresh(fresh, state.next_due, known);
        Ok(state)
    }

    fn catch_up(&mut self) -> Result<()> {
        let known = self.shared.published.read().commit_id;
        let is_behind = self.state.as_ref().is_some_and(|state| state.commit_id != known);
        if is_behind { self.follow(&*self.shared.store.snapshot()?) } else { Ok(()) }
    }

    /// Applies other nodes' commits, or drops the state if it is too far behind.
    fn follow(&mut self, rows: &dyn Rows) -> Result<()> {
        let Some(state) = &mut self.state else { return Ok(()) };
        match state.commit_id.changes_since(rows)? {
            Some(missed) => {
                for changes in &missed {
                    state.follow(changes, &mut self.ids)?;
                    self.shared.publish(changes)?;
                }
            }
            None => self.state = None,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use futures_util::future::join_all;
    use tokio::sync::Mutex;
    use wakeline_base::error::{Error, Result};
    use wakeline_base::json::Document;

    use crate::access::{Change, Directory};
    use crate::engine::{COMMAND_STEPS, Command, Context};
    use crate::events::{SendSignal, log};
    use crate::testing::World;

    /// Sends a signal, and then fails or panics.
    #[derive(Clone)]
    struct Spoiled {
        panics: bool,
    }

    impl Change for Spoiled {
        type Output = ();

        fn apply(self, caller: &crate::access::Caller, cx: &mut Context) -> Result<()> {
            SendSignal::new("go", None, Document::parse("{}")?)?.apply(caller, cx)?;
            assert!(!self.panics, "on purpose");
            Err(Error::invalid("on purpose"))
        }
    }

    /// Spends a whole budget, and logs its sender. Locking the log holds the writer up.
    #[derive(Clone)]
    struct Logged {
        sender: u128,
        log: Arc<Mutex<Vec<u128>>>,
    }

    impl Command for Logged {
        type Output = ();

        fn sender(&self, _: &Directory) -> u128 {
            self.sender
        }

        fn apply(self, cx: &mut Context) -> Result<()> {
            self.log.blocking_lock().push(self.sender);
            cx.spend(COMMAND_STEPS);
            Ok(())
        }
    }

    #[tokio::test]
    async fn a_burst_of_heavy_commands_delays_another_sender_by_few_of_them() {
        let (world, log) = (World::new().await, Arc::new(Mutex::new(Vec::new())));
        let send = |sender| world.engine.submit(Logged { sender, log: log.clone() });

        let gate = log.lock().await;
        tokio::join!(biased; join_all([1; 20].map(send)), async { send(2).await.unwrap() }, async { drop(gate) });

        let place = log.lock().await.iter().position(|sender| *sender == 2);
        assert!(place.is_some_and(|place| place <= 3), "{place:?}");
    }

    #[tokio::test]
    async fn a_command_that_fails_or_panics_leaves_nothing_and_spoils_nothing() {
        let world = World::new().await;
        let wait = world.wait(r#"{"event_type": "signal.go"}"#).await.unwrap();

        let start = log::head(&*world.rows()).unwrap();

        let (failed, panicked, other) = tokio::join!(
            world.ask(Spoiled { panics: false }),
            world.ask(Spoiled { panics: true }),
            world.signal("other", "{}"),
        );

        assert!(failed.is_err() && panicked.is_err());
        assert_eq!(other.cursor(), start.next());
        assert_eq!(world.status(wait), "pending");
        world.signal("go", "{}").await;
        assert_eq!(world.status(wait), "matched");
    }

    #[tokio::test]
    async fn after_a_failed_commit_memory_agrees_with_the_store_again() {
        let world = World::new().await;
        let wait = world.wait(r#"{"event_type": "signal.go"}"#).await.unwrap();

        let start = log::head(&*world.rows()).unwrap();

        world.break_disk(true);
        let lost = world.ask(SendSignal::new("go", None, Document::parse("{}").unwrap()).unwrap()).await;
        assert_eq!(lost.unwrap_err().code, "store_unavailable");
        assert!(!world.engine.is_healthy());
        world.break_disk(false);

        assert_eq!(world.status(wait), "pending");
        assert_eq!(world.signal("go", "{}").await.cursor(), start.next());
        assert_eq!(world.status(wait), "matched");
        assert!(world.engine.is_healthy());
    }
}
