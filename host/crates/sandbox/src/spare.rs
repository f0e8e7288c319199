//! Keeps one fresh instance of a component ready while webhooks come seldom, so that the next waits neither for
//! its own to be made nor for that to be cleared away. Like any other, it serves one call.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep};
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use crate::epochs::Epochs;
use crate::guest::Guest;

/// The work is put off for this long, by when the webhook has usually been answered. With less than twice this
/// between webhooks, putting it off would only add to it.
const DELAY: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(crate) struct Spare(Mutex<State>);

#[derive(Default)]
struct State {
    asked_at: Option<Instant>,
    ready: Option<(Store<Guest>, Instance, OwnedSemaphorePermit)>,
}

impl Spare {
    /// Says whether webhooks come seldom enough to make another, and hands over the instance if there is one.
    pub(crate) fn take(&self) -> (bool, Option<(Store<Guest>, Instance)>) {
        let (mut state, now) = (self.0.lock(), Instant::now());
        let is_quiet = state.asked_at.replace(now).is_none_or(|last| now - last > 2 * DELAY);
        (is_quiet, state.ready.take().map(|(store, instance, _)| (store, instance)))
    }

    /// Drops a used instance and makes the next, both in the pool's slot that `slot` stands for.
    pub(crate) async fn replace(
        &self,
        used: Store<Guest>,
        slot: OwnedSemaphorePermit,
        linked: &InstancePre<Guest>,
        epochs: &Epochs,
    ) {
        sleep(DELAY).await;
        drop(used);
        let mut store = Guest::idle().into_store(linked.engine());
        let (deadline, _ticking) = (store.data().deadline.clone(), epochs.watch(&mut store, None));
        // If this fails, the next call makes its own instance, and says why if that fails too.
        if let Ok(Ok(instance)) = deadline.enforce(linked.instantiate_async(&mut store)).await {
            self.0.lock().ready = Some((store, instance, slot));
        }
    }
}
