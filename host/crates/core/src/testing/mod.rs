//! The real engine on a real store, with a clock that moves by hand and a disk that can be broken.

mod disk;
mod fuzz;
mod quotas;
mod simulation;
mod stalls;
mod team;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, KeyId, WaitId};
use wakeline_base::json::{
    Document, {self},
};
use wakeline_base::time::{Clock, Time};
use wakeline_store::Rows;

use self::disk::{Disk, Load};
pub(crate) use self::team::{Team, Worker, id_of};
use crate::access::{Caller, CallerCommand, Change, Credential, InstallAdminKey, keys};
use crate::consumers::dispatch;
use crate::consumers::waits::{
    NewWait, Wait, {self},
};
use crate::engine::{COMMAND_STEPS, Engine, Snapshot};
use crate::events::SendSignal;

/// The clock starts at 2027-01-15T08:00:00Z.
const START_MILLIS: u64 = 1_800_000_000_000;
pub(crate) const MILLISECOND: Duration = Duration::from_millis(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

/// Decodes a request's body into the type that its route reads.
pub(crate) fn body<T: DeserializeOwned>(json: Value) -> T {
    json::decode(&Document::of(&json)).unwrap()
}

pub(crate) struct World {
    pub(crate) engine: Engine,
    /// The administrator's key, with which requests are made by default.
    pub(crate) key: KeyId,
    machine: Machine,
    store_closed: oneshot::Receiver<()>,
}

/// The parts of a world that survive a restart.
struct Machine {
    millis: Arc<AtomicU64>,
    disk: Arc<Disk>,
    command_steps: u64,
    folder: TempDir,
}

impl Machine {
    fn start(&self) -> (Engine, oneshot::Receiver<()>) {
        let (hands, (is_open, store_closed)) = (self.millis.clone(), oneshot::channel());
        let clock = Clock::new(move || Time::from_millis(hands.load(Ordering::SeqCst)));
        let store = self.disk.open(self.folder.path(), is_open);
        (Engine::start_with_budget(store, clock, self.command_steps).unwrap(), store_closed)
    }
}

impl World {
    pub(crate) async fn new() -> Self {
        Self::with_budget(COMMAND_STEPS).await
    }

    pub(crate) async fn with_budget(command_steps: u64) -> Self {
        let (millis, folder) = (Arc::new(AtomicU64::new(START_MILLIS)), tempfile::tempdir().unwrap());
        let machine = Machine { millis, disk: Arc::default(), command_steps, folder };
        let (engine, store_closed) = machine.start();

        let token = keys::random_token();
        engine.submit(InstallAdminKey::new(&token)).await.unwrap();
        let key = engine.directory().authenticate(&token).unwrap();
        Self { engine, key, machine, store_closed }
    }

    /// Stops, lets some time go by, and starts again with nothing but the store.
    pub(crate) async fn restart(self, downtime: Duration) -> Self {
        let time = self.now() + downtime;
        self.restart_at(time).await
    }

    /// Stops, and starts again with the clock at this time, which may be an earlier one.
    pub(crate) async fn restart_at(self, time: Time) -> Self {
        let Self { engine, key, machine, store_closed } = self;
        engine.stop().await;
        machine.millis.store(time.millis(), Ordering::SeqCst);
        drop(engine);
        _ = store_closed.await;
        let (engine, store_closed) = machine.start();
        let world = Self { engine, key, machine, store_closed };
        world.fire_due_timers().await;
        world
    }

    async fn fire_due_timers(&self) {
        while self.engine.has_due_timers() {
            self.engine.tick().await.unwrap();
        }
    }

    /// Returns whether an event is in the backlog, a clean-up is unfinished or a wait is lagging.
    pub(crate) fn has_work_left(&self) -> bool {
        let at = self.snapshot();
        !(at.directory.backlog.is_empty() && at.directory.cleanups.is_empty())
            || dispatch::is_any_behind::<Wait>(&*at.rows, &at.directory).unwrap()
    }

    /// Runs the deferred work until a condition holds.
    pub(crate) async fn work_until(&self, holds: impl Fn() -> bool) {
        let (mut commits, maintenance) = (self.engine.notices().commits(), self.start_maintenance());
        while !holds() {
            tokio::time::timeout(MINUTE, commits.changed()).await.expect("the work goes on").unwrap();
        }
        drop(maintenance);
        // A step may still be in the queue.
        self.engine.tick().await.unwrap();
    }

    pub(crate) async fn settle(&self) {
        self.work_until(|| !self.has_work_left()).await;
    }

    /// Returns the most that one commit has asked of the store since this was last called.
    pub(crate) fn heaviest_commit(&self) -> Load {
        self.machine.disk.take_heaviest()
    }

    /// Runs the deferred work in the background until the handle is dropped.
    pub(crate) fn start_maintenance(&self) -> AbortOnDropHandle<()> {
        let engine = self.engine.clone();
        AbortOnDropHandle::new(tokio::spawn(async move { engine.run_maintenance().await }))
    }

    pub(crate) fn now(&self) -> Time {
        self.engine.now()
    }

    /// Moves the clock on, and fires what falls due.
    pub(crate) async fn pass(&self, time: Duration) {
        self.set_clock(self.now() + time).await;
    }

    /// Sets the clock, forward or back, and fires what falls due.
    pub(crate) async fn set_clock(&self, time: Time) {
        self.set_clock_unnoticed(time);
        self.engine.tick().await.unwrap();
        self.fire_due_timers().await;
    }

    /// Sets the clock, which the engine sees only at its next command.
    pub(crate) fn set_clock_unnoticed(&self, time: Time) {
        self.machine.millis.store(time.millis(), Ordering::SeqCst);
    }

    pub(crate) fn break_disk(&self, is_broken: bool) {
        self.machine.disk.set_broken(is_broken);
    }

    pub(crate) fn rows(&self) -> Box<dyn Rows> {
        self.engine.store().snapshot().unwrap()
    }

    pub(crate) async fn ask<C: Change>(&self, change: C) -> Result<C::Output> {
        self.ask_as(Credential::Key(self.key), change).await
    }

    pub(crate) async fn ask_as<C: Change>(&self, credential: Credential, change: C) -> Result<C::Output> {
        self.engine.submit(CallerCommand { credential, idempotency: None, change }).await
    }

    pub(crate) fn admin(&self) -> Caller {
        self.engine.directory().caller(self.key).unwrap()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.engine.snapshot().unwrap()
    }

    pub(crate) async fn signal(&self, name: &str, payload: &str) -> EventId {
        self.ask(SendSignal::new(name, None, Document::parse(payload).unwrap()).unwrap()).await.unwrap()
    }

    pub(crate) async fn wait(&self, request: &str) -> Result<WaitId> {
        self.wait_as(Credential::Key(self.key), json::decode(&Document::parse(request)?)?).await
    }

    pub(crate) async fn wait_as(&self, credential: Credential, new: NewWait) -> Result<WaitId> {
        let prepare =
            move |at: &Snapshot| new.prepare(at, &credential.caller(&*at.rows, &at.directory, at.now)?);
        self.ask_as(credential, self.engine.read(prepare).await?).await
    }

    /// Returns the wait as the API shows it.
    pub(crate) fn view(&self, id: WaitId) -> Value {
        let (at, admin) = (self.snapshot(), self.admin());
        json!(waits::visible(&*at.rows, &at.directory, &admin, id).unwrap().view(&at, &admin).unwrap())
    }

    pub(crate) fn status(&self, id: WaitId) -> Value {
        self.view(id)["status"].take()
    }
}
