//! Shares the cores between guests that run long and everything else.

use std::sync::{Arc, Weak};
use std::thread::{
    Thread, {self},
};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior};
use wasmtime::{Engine, Store, UpdateDeadline};

const TICK: Duration = Duration::from_millis(5);
/// A call may start just before a tick, so it takes two to show that it has run for one.
const TICKS_BEFORE_PACING: u64 = 2;

pub(crate) struct Epochs {
    /// Each call holds a copy, so the count says whether any is running.
    running: Arc<()>,
    ticker: Thread,
    slices: Arc<Mutex<Interval>>,
}

/// Keeps the ticker going.
pub(crate) struct Running {
    _count: Arc<()>,
}

impl Epochs {
    pub(crate) fn start(engine: &Engine) -> std::io::Result<Self> {
        let running = Arc::new(());
        let (engine, count) = (engine.clone(), Arc::downgrade(&running));
        let ticker = thread::Builder::new().name("epochs".into()).spawn(move || tick(&engine, &count))?;

        // Long calls take turns at half of the cores.
        let cores =
            thread::available_parallelism().map_or(1, |cores| u32::try_from(cores.get()).unwrap_or(1));
        let mut slices = tokio::time::interval(TICK / (cores / 2).max(1));
        slices.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self { running, ticker: ticker.thread().clone(), slices: Arc::new(slices.into()) })
    }

    /// Makes the store's guest yield at every tick, which is also what lets a time-out end it.
    pub(crate) fn watch<T>(&self, store: &mut Store<T>) -> Running {
        let running = Running { _count: self.running.clone() };
        self.ticker.unpark();
        let slices = self.slices.clone();
        store.set_epoch_deadline(TICKS_BEFORE_PACING);
        store.epoch_deadline_callback(move |_| {
            let slices = slices.clone();
            let next_slice = async move {
                tokio::task::yield_now().await;
                slices.lock().await.tick().await;
            };
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(next_slice)))
        });
        running
    }
}

/// Sleeps for good while no call runs, so that an idle server does nothing at all.
fn tick(engine: &Engine, count: &Weak<()>) {
    while count.strong_count() > 0 {
        if count.strong_count() == 1 {
            thread::park();
        }
        thread::sleep(TICK);
        engine.increment_epoch();
    }
}

impl Drop for Epochs {
    fn drop(&mut self) {
        self.running = Arc::default();
        self.ticker.unpark();
    }
}
