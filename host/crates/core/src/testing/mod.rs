//! The real engine on a real store, with a clock that moves by hand and a disk that can be broken.

mod fuzz;
mod simulation;
mod team;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{EventId, KeyId, WaitId};
use wakeline_base::json::{
    Document, {self},
};
use wakeline_base::time::{Clock, Time};
use wakeline_store::{EmbeddedStore, PrefetchSet, Rows, SoleWriteLock, Store, WriteLock, Writes};

pub(crate) use self::team::{Team, Worker, id_of};
use crate::access::{Caller, Credential, InstallAdminKey, keys};
use crate::consumers::waits::{
    NewWait, {self},
};
use crate::engine::{CallerCommand, Change, Engine, Snapshot};
use crate::events::SendSignal;

/// 2027-01-15T08:00:00Z
const START_MILLIS: u64 = 1_800_000_000_000;
pub(crate) const MILLISECOND: Duration = Duration::from_millis(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

/// A request's body, as the type that its route reads it into.
pub(crate) fn body<T: DeserializeOwned>(json: Value) -> T {
    json::decode(&Document::of(&json)).unwrap()
}

pub(crate) struct World {
    pub engine: Engine,
    /// The administrator's, with which everything is asked.
    pub key: KeyId,
    millis: Arc<AtomicU64>,
    is_broken: Arc<AtomicBool>,
    store_closed: oneshot::Receiver<()>,
    folder: TempDir,
}

struct Breakable {
    store: EmbeddedStore,
    is_broken: Arc<AtomicBool>,
    /// Dropped after the store.
    _is_open: oneshot::Sender<()>,
}

impl Store for Breakable {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        self.store.snapshot()
    }

    fn begin(&self, wanted: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        if !self.is_broken.load(Ordering::SeqCst) {
            return self.store.begin(wanted);
        }
        let fail = |_: &Writes| Err(Error::new(Kind::Unavailable, "store_unavailable", "the disk is broken"));
        Ok(Box::new(SoleWriteLock(self.snapshot()?, fail)))
    }
}

fn start(
    folder: &TempDir,
    millis: &Arc<AtomicU64>,
    is_broken: &Arc<AtomicBool>,
) -> (Engine, oneshot::Receiver<()>) {
    let (hands, (_is_open, store_closed)) = (millis.clone(), oneshot::channel());
    let clock = Clock::new(move || Time::from_millis(hands.load(Ordering::SeqCst)));
    let store = EmbeddedStore::open(folder.path()).unwrap();
    (
        Engine::start(Box::new(Breakable { store, is_broken: is_broken.clone(), _is_open }), clock).unwrap(),
        store_closed,
    )
}

impl World {
    pub(crate) async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (millis, is_broken) = (Arc::new(AtomicU64::new(START_MILLIS)), Arc::new(AtomicBool::new(false)));
        let (engine, store_closed) = start(&folder, &millis, &is_broken);

        let token = keys::random_token();
        engine.submit(InstallAdminKey::new(&token)).await.unwrap();
        let key = engine.directory().authenticate(&token).unwrap();
        Self { engine, key, millis, is_broken, store_closed, folder }
    }

    /// Stops, lets some time go by, and starts again with nothing but the store.
    pub(crate) async fn restart(self, downtime: Duration) -> Self {
        let time = self.now() + downtime;
        self.restart_at(time).await
    }

    /// Stops, and starts again with the clock at this time, which may be an earlier one.
    pub(crate) async fn restart_at(self, time: Time) -> Self {
        let Self { engine, key, millis, is_broken, store_closed, folder } = self;
        engine.stop().await;
        millis.store(time.millis(), Ordering::SeqCst);
        drop(engine);
        _ = store_closed.await;
        let (engine, store_closed) = start(&folder, &millis, &is_broken);
        Self { engine, key, millis, is_broken, store_closed, folder }
    }

    /// Until the handle is dropped, lagging waits and routines follow the log.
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
    }

    /// Sets the clock, which the engine sees only at its next command.
    pub(crate) fn set_clock_unnoticed(&self, time: Time) {
        self.millis.store(time.millis(), Ordering::SeqCst);
    }

    pub(crate) fn break_disk(&self, is_broken: bool) {
        self.is_broken.store(is_broken, Ordering::SeqCst);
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
        Snapshot { rows: self.rows(), directory: self.engine.directory(), now: self.now() }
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

    /// The wait as the API shows it.
    pub(crate) fn view(&self, id: WaitId) -> Value {
        let (at, admin) = (self.snapshot(), self.admin());
        json!(waits::visible(&*at.rows, &at.directory, &admin, id).unwrap().view(&at, &admin).unwrap())
    }

    pub(crate) fn status(&self, id: WaitId) -> Value {
        self.view(id)["status"].take()
    }
}
