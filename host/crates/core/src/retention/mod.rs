//! Removes what is past the *horizon* and is needed by nothing that lives, in steps that share the engine.
//!
//! Each kind of record says for itself when it can go. The log loses only its oldest end, so a cursor
//! is either good or expired.

mod clock;
mod growth;
mod log;
#[cfg(test)]
pub(crate) mod tests;

use std::marker::PhantomData;
use std::mem;
use std::ops::Bound::{
    Excluded, Included, {self},
};
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, Moment};
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Table, page};

pub(crate) use self::growth::note_growth;
pub(crate) use self::log::overdue_until;
use crate::engine::{Command, Context, Engine, Snapshot, horizon_at, moment_at};
use crate::work::runs;
use crate::{events, wiring};

/// Records are kept this long however much has been written, so that whoever was woken has time to read why.
const ALWAYS_KEPT: Duration = Duration::from_secs(10);
/// This exceeds both a step back of the clock that the engine waits out and the skew between a cluster's nodes.
const CLOCKS_DIFFER_BY: Duration = Duration::from_secs(300);
const BETWEEN_SWEEPS: Duration = Duration::from_secs(60);
const BETWEEN_SWEEPS_BY_SIZE: Duration = Duration::from_secs(5);

/// The limits on how much history the server keeps. With neither set, it keeps everything.
#[derive(Clone, Copy, Default)]
pub struct Retention {
    /// How long finished records and events are kept.
    pub age: Option<Duration>,
    /// How many bytes of the latest writes are kept.
    pub bytes: Option<u64>,
}

/// What came before this is old enough to go.
#[derive(Clone, Copy)]
pub(crate) struct Horizon {
    /// This is compared with a record's id.
    pub(crate) moment: Moment,
    /// This is compared with the time at which a record ended.
    pub(crate) time: Time,
}

pub(crate) trait Expiring: Serialize + DeserializeOwned + 'static {
    type Key: Key + Copy + Send;
    const TABLE: Table<Self::Key, Self>;
    const PER_STEP: usize = 512;

    /// Whether the record is still in use. A sweep skips such records without the engine, which matters where
    /// there can be many.
    fn is_live(&self) -> bool {
        false
    }

    /// Deletes the record and all that depends on it, if it had ended by the horizon and nothing needs it.
    fn expire(self, cx: &mut Context, horizon: Time) -> Result<()>;
}

/// Whether a record that ended at this time is too recent to go. One that ended well in the future was timed
/// by a wrong clock, which is no reason to keep it.
pub(crate) fn is_recent(ended_at: Time, horizon: Time, now: Time) -> bool {
    (horizon..=now + CLOCKS_DIFFER_BY).contains(&ended_at)
}

impl Retention {
    /// Sweeps out expired records at intervals, until the future is dropped.
    pub async fn enforce(self, engine: &Engine) {
        let pause = if self.bytes.is_some() { BETWEEN_SWEEPS_BY_SIZE } else { BETWEEN_SWEEPS };
        let mut last = Instant::now();
        loop {
            tokio::time::sleep(pause.min(self.age.unwrap_or(pause).max(ALWAYS_KEPT) / 2)).await;
            let run = mem::replace(&mut last, Instant::now()).elapsed();
            if let Err(error) = self.sweep(engine, run).await {
                tracing::error!(%error, "old records could not be removed");
            }
        }
    }

    /// Returns the later of the horizons by age and by size. `aged_to` is the time by retention's own clock.
    fn horizon(self, at: &Snapshot, aged_to: Time) -> Result<Option<Horizon>> {
        let (rows, latest) = (&*at.rows, at.now - ALWAYS_KEPT);
        let oldest = events::log::oldest(rows)?.map(Id::moment);
        let by_age = self.age.map(|age| horizon_at(rows, aged_to, age, oldest)).transpose()?;
        let by_size = self.bytes.map(|bytes| growth::start_of_latest(rows, bytes)).transpose()?.flatten();
        let Some(moment) = by_age.max(by_size) else { return Ok(None) };
        let moment = moment.min(moment_at(rows, latest)?);
        Ok(Some(Horizon { moment, time: moment.time().min(latest) }))
    }

    /// `run` is how long the server has run since the last sweep.
    async fn sweep(self, engine: &Engine, run: Duration) -> Result<()> {
        let aged_to = engine.submit(clock::Advance(run)).await?;
        let skipped = runs::skip_unclaimed(engine, aged_to).await;
        let Some(horizon) = engine.read(move |at| self.horizon(at, aged_to)).await? else { return skipped };

        skipped.and(wiring::sweep(engine, horizon).await)
    }
}

/// Shortens the log, and erases the held events that nothing refers to any more.
pub(crate) async fn sweep_log(engine: &Engine, horizon: Horizon) -> Result<()> {
    log::shorten(engine, horizon.moment).await.and(log::release(engine).await)
}

/// Forgets how much was written before the horizon.
pub(crate) async fn sweep_growth(engine: &Engine, horizon: Horizon) -> Result<()> {
    sweep::<growth::Growth>(engine, (Moment::default(), 0)..(horizon.moment, 0), horizon.time).await
}

pub(crate) async fn sweep_by_id<T: Expiring<Key: Id>>(engine: &Engine, horizon: Horizon) -> Result<()> {
    sweep::<T>(engine, T::Key::MIN..T::Key::first_of(horizon.moment), horizon.time).await
}

pub(crate) async fn sweep<T: Expiring>(engine: &Engine, keys: Range<T::Key>, horizon: Time) -> Result<()> {
    let (mut start, end) = (Included(keys.start), Excluded(keys.end));
    loop {
        let first = engine.read(move |at| {
            let records = T::TABLE.scan(&*at.rows, (start, end), Order::Asc);
            page::wanted(records, |record| !record.is_live()).next().map(|row| Ok(row?.0)).transpose()
        });
        let Some(first) = first.await? else { return Ok(()) };
        let step = Step::<T> { keys: (Included(first), end), horizon, kind: PhantomData };
        let Some(last) = engine.follow_up(step).await? else { return Ok(()) };
        start = Excluded(last);
    }
}

struct Step<T: Expiring> {
    keys: (Bound<T::Key>, Bound<T::Key>),
    horizon: Time,
    kind: PhantomData<fn() -> T>,
}

impl<T: Expiring> Clone for Step<T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T: Expiring> Command for Step<T> {
    /// The output is the last key that the step reached.
    type Output = Option<T::Key>;

    fn apply(self, cx: &mut Context) -> Result<Self::Output> {
        let records = T::TABLE.some(cx.rows, self.keys, T::PER_STEP)?;
        let mut last = None;
        for (key, record) in records {
            if last.is_some() && !cx.has_budget() {
                break;
            }
            record.expire(cx, self.horizon)?;
            last = Some(key);
        }
        Ok(last)
    }
}
