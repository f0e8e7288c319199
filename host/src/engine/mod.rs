//! The one writer. Every change is a [`Command`], applied in one order and answered once it is on disk.

mod change;
mod context;
mod follow;
mod notices;
mod timers;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot};

pub use self::change::{Asked, Change, Idempotency};
pub use self::context::{Context, Effect};
pub use self::follow::{Round, follow_log};
pub use self::notices::{Notices, Topic};
pub use self::timers::Timer;
use self::writer::{Message, Submitted, Writer};
use crate::access::{Caller, Credential, Directory};
use crate::error::{Error, Result};
use crate::store::{Rows, Store};
use crate::time::{Clock, Time};
use crate::{limits, routines, waits};

const QUEUED_COMMANDS: usize = 4096;
/// Enough for the deepest condition in an unoptimised build, with room to spare.
pub const STACK_BYTES: usize = 16 << 20;

pub trait Command: Send + 'static {
    type Output: Send + 'static;

    /// If this fails, nothing that it did to the context remains.
    fn apply(self, cx: &mut Context) -> Result<Self::Output>;
}

#[derive(Clone)]
pub struct Engine {
    queue: mpsc::Sender<Message>,
    shared: Arc<Shared>,
}

struct Shared {
    store: Box<dyn Store>,
    clock: Clock,
    /// As of the last commit.
    directory: RwLock<Arc<Directory>>,
    notices: Notices,
    /// False from a failed commit until a later one works.
    healthy: AtomicBool,
}

/// The store and the directory as of one commit.
pub struct Snapshot {
    pub rows: Box<dyn Rows>,
    pub directory: Arc<Directory>,
    pub now: Time,
}

/// A command that does nothing, since due timers fire before every batch.
struct Tick;

impl Command for Tick {
    type Output = ();

    fn apply(self, _: &mut Context) -> Result<()> {
        Ok(())
    }
}

impl Engine {
    /// Loads what is kept in memory, and starts the writer's thread.
    pub fn start(store: impl Store + 'static, clock: Clock) -> Result<Self> {
        crate::events::log::create(&store)?;
        let shared = Arc::new(Shared {
            store: Box::new(store),
            clock,
            directory: RwLock::default(),
            notices: Notices::default(),
            healthy: AtomicBool::new(true),
        });
        let writer = Writer::new(shared.clone(), rand::random())?;
        let (queue, messages) = mpsc::channel(QUEUED_COMMANDS);
        let thread = thread::Builder::new().name("engine".into()).stack_size(STACK_BYTES);
        thread.spawn(move || writer.run(messages)).map_err(Error::internal)?;
        Ok(Self { queue, shared })
    }

    /// Once queued, a command is applied even if its caller stops waiting.
    pub async fn submit<C: Command>(&self, command: C) -> Result<C::Output> {
        let (reply, answer) = oneshot::channel();
        let message = Message::Apply(Box::new(Submitted::new(command, reply)));
        self.queue.send_timeout(message, limits::QUEUE_TIME).await.map_err(|_| Error::overloaded())?;
        answer.await.unwrap_or_else(|_| Err(Error::stopping()))
    }

    /// Reads a snapshot, on a thread where that may take a while.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        tokio::task::spawn_blocking(move || read(&shared.snapshot()?)).await.map_err(Error::internal)?
    }

    /// Reads with the permissions that the caller has in that same snapshot.
    pub async fn read_as<T: Send + 'static>(
        &self,
        credential: Credential,
        read: impl FnOnce(&Snapshot, &Caller) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read(move |at| read(at, &credential.caller(&*at.rows, &at.directory, at.now)?)).await
    }

    /// A change in a caller's name that has no idempotency key.
    pub async fn ask<C: Change>(&self, credential: Credential, change: C) -> Result<C::Output> {
        self.submit(Asked { credential, idempotency: None, change }).await
    }

    pub fn directory(&self) -> Arc<Directory> {
        self.shared.directory.read().clone()
    }

    pub fn notices(&self) -> &Notices {
        &self.shared.notices
    }

    pub fn now(&self) -> Time {
        self.shared.clock.now()
    }

    pub fn is_healthy(&self) -> bool {
        self.shared.healthy.load(Ordering::Relaxed) && !self.queue.is_closed()
    }

    /// Fires the timers that are due.
    pub async fn tick(&self) -> Result<()> {
        self.submit(Tick).await
    }

    /// The engine's own chores, which go on until this is dropped.
    pub async fn run_chores(&self) {
        tokio::join!(timers::fire_on_time(self), waits::follow_lagging(self), routines::follow_lagging(self));
    }

    /// Applies what is queued, and ends the writer's thread.
    pub async fn stop(&self) {
        if self.queue.send(Message::Stop).await.is_ok() {
            self.queue.closed().await;
        }
    }

    #[cfg(test)]
    pub fn store(&self) -> &dyn Store {
        &*self.shared.store
    }
}

impl Shared {
    fn snapshot(&self) -> Result<Snapshot> {
        // A commit that changes the directory holds this lock, so the two always agree.
        let directory = self.directory.read();
        Ok(Snapshot { rows: self.store.snapshot()?, directory: directory.clone(), now: self.clock.now() })
    }
}
