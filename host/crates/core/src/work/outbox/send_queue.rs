//! The queue of what is due to be sent, and the loop that sends it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table};

use crate::engine::{Command, Context, Effect, Engine, Topic};

/// These are the pauses after each failure in turn. They come to a little over a day.
const PAUSE_SECONDS: [u64; 10] = [1, 5, 30, 120, 600, 1800, 2 * 3600, 5 * 3600, 8 * 3600, 10 * 3600];
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const ROWS_INDEXED_PER_COMMIT: usize = 256;

/// Returns the pause after a failure.
pub fn pause_after(earlier_failures: usize, id: impl Id) -> Option<Duration> {
    PAUSE_SECONDS.get(earlier_failures).map(|&seconds| with_jitter(Duration::from_secs(seconds), id))
}

/// Adds up to a fifth to a pause, by the id's random bits, so that things which failed together are not retried
/// together.
pub(crate) fn with_jitter(pause: Duration, id: impl Id) -> Duration {
    pause.mul_f64(1.0 + f64::from(id.bits() as u8) / f64::from(u8::MAX) / 5.0)
}

/// The things of one kind that are due to be sent, each to a target such as an origin or an integration.
pub struct SendQueue<I> {
    /// This holds the target of each.
    due: Table<I, String>,
    /// This index lets a reader skip a busy target's backlog, however long it is.
    by_target: Table<(String, I), ()>,
    /// The engine says under this topic that something is due.
    topic: Topic,
}

/// The target of each send that is under way.
type InFlight<I> = BTreeMap<I, String>;

impl<I: Id> SendQueue<I> {
    /// Describes a queue by the names of its table and of that table's index.
    pub(crate) const fn new(table: &'static str, index: &'static str, topic: Topic) -> Self {
        Self { due: Table::new(table), by_target: Table::new(index), topic }
    }

    /// Makes something due. Its target must never change.
    pub(crate) fn put(&self, cx: &mut Context, id: I, target: String) {
        self.due.put(cx.rows, &id, &target);
        self.by_target.put(cx.rows, &(target, id), &());
        cx.cause(Effect::notice_on(self.topic));
    }

    /// Takes something out of the queue, and says whether it was there.
    pub(crate) fn take(&self, cx: &mut Context, id: I) -> Result<bool> {
        let Some(target) = self.due.get(cx.rows, &id)? else { return Ok(false) };
        self.due.delete(cx.rows, &id);
        self.by_target.delete(cx.rows, &(target, id));
        Ok(true)
    }

    /// Sends what is due until `stop`, and then waits for the attempts that are under way.
    pub async fn work_off<F: Future<Output = Result<()>>>(
        &'static self,
        engine: &Engine,
        stop: impl Future<Output = ()>,
        attempt: impl Fn(I) -> F,
    ) {
        let (mut in_flight, mut attempts, mut stop) = (InFlight::new(), FuturesUnordered::new(), pin!(stop));
        let (mut unindexed, mut last_target) = (Some(Unbounded), String::new());
        loop {
            let mut listener = engine.notices().listen_on(self.topic);
            let (known, after) = (in_flight.clone(), last_target.clone());
            let choose = async {
                if let Some(start) = unindexed {
                    unindexed = engine.submit(IndexRows { queue: self, start }).await?;
                }
                engine.read(move |at| self.choose(&*at.rows, &known, &after)).await
            };
            let chosen = choose.await.inspect_err(log_failure);
            let look_again = chosen.is_err();
            for (target, id) in chosen.unwrap_or_default() {
                last_target.clone_from(&target);
                in_flight.insert(id, target);
                let attempt = attempt(id);
                attempts.push(async move {
                    if attempt.await.inspect_err(log_failure).is_err() {
                        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    }
                    id
                });
            }
            tokio::select! {
                Some(ended) = attempts.next() => drop(in_flight.remove(&ended)),
                () = listener.noticed() => {}
                () = tokio::time::sleep(PAUSE_AFTER_FAILURE), if look_again => {}
                () = &mut stop => break,
            }
        }
        attempts.count().await;
    }

    /// Chooses what to send next. Targets take turns, starting after `last_target`, and each one's oldest go
    /// first. No target gets so many that a slow one holds up the others.
    fn choose(
        &self,
        rows: &dyn Rows,
        in_flight: &InFlight<I>,
        last_target: &str,
    ) -> Result<Vec<(String, I)>> {
        let (mut chosen, mut loads) = (Vec::new(), HashMap::<String, usize>::new());
        in_flight.values().for_each(|target| *loads.entry(target.clone()).or_default() += 1);
        let end_of = |target: &str| (target.to_owned(), I::MAX);
        for (start, end) in
            [(Excluded(end_of(last_target)), Unbounded), (Unbounded, Included(end_of(last_target)))]
        {
            let mut keys = self.by_target.scan(rows, (start, end.clone()), Order::Asc);
            while in_flight.len() + chosen.len() < limits::SENDS_AT_ONCE
                && let Some(((target, id), ())) = keys.next().transpose()?
            {
                let load = loads.entry(target.clone()).or_default();
                if *load >= limits::SENDS_PER_TARGET {
                    keys = self.by_target.scan(rows, (Excluded(end_of(&target)), end.clone()), Order::Asc);
                } else if !in_flight.contains_key(&id) {
                    *load += 1;
                    chosen.push((target, id));
                }
            }
        }
        Ok(chosen)
    }
}

/// Indexes some of a queue's rows, because a server from before the index may have written them.
#[derive(Clone)]
struct IndexRows<I: 'static> {
    queue: &'static SendQueue<I>,
    start: Bound<I>,
}

impl<I: Id> Command for IndexRows<I> {
    /// This is where to go on from, unless the end has been reached.
    type Output = Option<Bound<I>>;

    fn apply(self, cx: &mut Context) -> Result<Self::Output> {
        let rows = self.queue.due.some(cx.rows, (self.start, Unbounded), ROWS_INDEXED_PER_COMMIT)?;
        let next = rows.last().map(|(id, _)| Excluded(*id));
        rows.into_iter().for_each(|(id, target)| self.queue.put(cx, id, target));
        Ok(next)
    }
}

fn log_failure(error: &Error) {
    tracing::error!(%error, "the outbox could not be sent");
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use bytes::Bytes;
    use tokio::sync::mpsc;
    use wakeline_base::ids::CallbackId;
    use wakeline_store::{KeyRange, Row};

    use super::*;
    use crate::testing::World;

    static QUEUE: SendQueue<CallbackId> = SendQueue::new("due", "due_by_target", Topic::DueCallbacks);
    const BACKLOG: usize = 3000;

    /// Writes a long backlog for one target and then one row for another, with no index.
    #[derive(Clone)]
    struct Fill;

    impl Command for Fill {
        type Output = CallbackId;

        fn apply(self, cx: &mut Context) -> Result<CallbackId> {
            let mut put = |target: &str| {
                let id = cx.new_id();
                QUEUE.due.put(cx.rows, &id, &target.into());
                id
            };
            (0..BACKLOG).for_each(|_| _ = put("slow"));
            Ok(put("waiting"))
        }
    }

    /// Counts the rows that scans fetch.
    struct CountingRows(Box<dyn Rows>, AtomicUsize);

    impl Rows for CountingRows {
        fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
            self.0.get(table, key)
        }

        fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
            self.0.range(table, keys, order, limit).inspect(|rows| _ = self.1.fetch_add(rows.len(), Relaxed))
        }

        fn tables(&self) -> Result<Vec<String>> {
            self.0.tables()
        }
    }

    #[tokio::test]
    async fn rows_from_before_the_index_are_sent_and_a_slow_targets_backlog_is_not_read() {
        let world = World::new().await;
        let last = world.engine.submit(Fill).await.unwrap();
        let (sender, mut attempted) = mpsc::unbounded_channel();
        let never_ends = |id| {
            sender.send(id).unwrap();
            std::future::pending()
        };

        let mut before_last = 0;
        tokio::select! {
            () = QUEUE.work_off(&world.engine, std::future::pending(), never_ends) => unreachable!(),
            () = async { while attempted.recv().await != Some(last) { before_last += 1 } } => {}
        }
        assert_eq!(before_last, limits::SENDS_PER_TARGET);

        let rows = CountingRows(world.rows(), AtomicUsize::new(0));
        let chosen = QUEUE.choose(&rows, &InFlight::new(), "slow").unwrap();
        assert_eq!((chosen[0].1, chosen.len()), (last, 1 + limits::SENDS_PER_TARGET));
        assert!(rows.1.into_inner() < BACKLOG / 50);
    }
}
