//! What is due to leave, and the loop that sends it.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::Table;

use crate::engine::{Context, Effect, Engine, Snapshot, Topic};

/// After each failure in turn: a little over a day in all.
const PAUSE_SECONDS: [u64; 10] = [1, 5, 30, 120, 600, 1800, 2 * 3600, 5 * 3600, 8 * 3600, 10 * 3600];
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Up to a fifth longer, by the id's random bits, so that sends that failed together part.
pub fn pause_after(earlier_failures: usize, id: impl Id) -> Option<Duration> {
    let spread = f64::from(id.bits() as u8) / f64::from(u8::MAX) / 5.0;
    PAUSE_SECONDS.get(earlier_failures).map(|&seconds| Duration::from_secs(seconds).mul_f64(1.0 + spread))
}

pub struct SendQueue<I> {
    /// With the target that each goes to.
    due: Table<I, String>,
    /// Under which the engine says that something is due.
    topic: Topic,
}

/// The target of each that is on its way.
type InFlight<I> = Vec<(I, String)>;

impl<I: Id> SendQueue<I> {
    pub const fn new(table: &'static str, topic: Topic) -> Self {
        Self { due: Table::new(table), topic }
    }

    pub fn put(&self, cx: &mut Context, id: I, target: String) {
        self.due.put(cx.rows, &id, &target);
        cx.cause(Effect::notice_on(self.topic));
    }

    /// Says whether it was there.
    pub fn take(&self, cx: &mut Context, id: I) -> Result<bool> {
        let was_due = self.due.get(cx.rows, &id)?.is_some();
        self.due.delete(cx.rows, &id);
        Ok(was_due)
    }

    /// Goes on until `stop`, and then until the attempts that are under way have ended.
    pub async fn work_off<F: Future<Output = Result<()>>>(
        &'static self,
        engine: &Engine,
        stop: impl Future<Output = ()>,
        attempt: impl Fn(I) -> F,
    ) {
        let (mut in_flight, mut attempts, mut stop) = (InFlight::new(), FuturesUnordered::new(), pin!(stop));
        loop {
            let mut listener = engine.notices().listen_on(self.topic);
            let known = in_flight.clone();
            let chosen = engine.read(move |at| self.choose(at, &known)).await.inspect_err(log_failure);
            let look_again = chosen.is_err();
            for (id, target) in chosen.unwrap_or_default() {
                in_flight.push((id, target));
                let attempt = attempt(id);
                attempts.push(async move {
                    if attempt.await.inspect_err(log_failure).is_err() {
                        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    }
                    id
                });
            }
            tokio::select! {
                Some(ended) = attempts.next() => in_flight.retain(|(id, _)| *id != ended),
                () = listener.noticed() => {}
                () = tokio::time::sleep(PAUSE_AFTER_FAILURE), if look_again => {}
                () = &mut stop => break,
            }
        }
        attempts.count().await;
    }

    /// Oldest first, but never so many for one target that a slow one holds up the others.
    fn choose(&self, at: &Snapshot, in_flight: &InFlight<I>) -> Result<InFlight<I>> {
        let (mut chosen, mut loads) = (InFlight::new(), HashMap::<String, usize>::new());
        in_flight.iter().for_each(|(_, target)| *loads.entry(target.clone()).or_default() += 1);
        for row in self.due.scan(&*at.rows, .., Order::Asc) {
            if in_flight.len() + chosen.len() >= limits::SENDS_AT_ONCE {
                break;
            }
            let (id, target) = row?;
            let load = loads.entry(target.clone()).or_default();
            if *load < limits::SENDS_PER_TARGET && in_flight.iter().all(|(sending, _)| *sending != id) {
                *load += 1;
                chosen.push((id, target));
            }
        }
        Ok(chosen)
    }
}

fn log_failure(error: &Error) {
    tracing::error!(%error, "the outbox could not be sent");
}
