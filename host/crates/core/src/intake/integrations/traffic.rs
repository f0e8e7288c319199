//! Counts each integration's requests in each minute of the last day, and how soon they woke anything.
//!
//! The counts are kept in memory and stored every few seconds, so they cost the engine nothing per request.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use utoipa::{IntoParams, ToSchema};
use wakeline_base::error::{At, Result};
use wakeline_base::ids::IntegrationId;
use wakeline_base::order::Order;
use wakeline_base::time::{Span, Time};
use wakeline_store::Table;

use super::deliveries::Outcome;
use crate::access::Caller;
use crate::engine::{Command, Context, Engine, Snapshot, Walk};

/// Holds a ring buffer for each integration, indexed by the minute of the day.
const MINUTES: Table<(IntegrationId, u32), (u64, Tally)> = Table::new("traffic");

const MINUTE: Duration = Duration::from_secs(60);
const MINUTES_KEPT: u32 = 24 * 60;
const MOST_POINTS: u64 = 60;
const STORED_AFTER: Duration = Duration::from_secs(10);
/// This many buckets make a percentile accurate to within 5%.
const BUCKETS_PER_DOUBLING: f64 = 8.0;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    counts: Counts,
    /// The number of accepted requests in each latency bucket.
    latencies: BTreeMap<u8, u64>,
}

/// Requests, by their outcome.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = TrafficCounts)]
struct Counts {
    accepted: u64,
    duplicate: u64,
    handshake: u64,
    ignored: u64,
    rejected: u64,
    adapter_failed: u64,
}

impl Tally {
    fn count(&mut self, outcome: Outcome, took: Duration) {
        let counts = &mut self.counts;
        *match outcome {
            Outcome::Accepted => &mut counts.accepted,
            Outcome::Duplicate => &mut counts.duplicate,
            Outcome::Handshake => &mut counts.handshake,
            Outcome::Ignored => &mut counts.ignored,
            Outcome::Rejected => &mut counts.rejected,
            Outcome::AdapterFailed => &mut counts.adapter_failed,
        } += 1;
        if outcome == Outcome::Accepted {
            let bucket = ((took.as_secs_f64() * 1e6).log2() * BUCKETS_PER_DOUBLING).round();
            *self.latencies.entry(bucket as u8).or_default() += 1;
        }
    }

    fn add(&mut self, Self { counts: more, latencies }: &Self) {
        let counts = &mut self.counts;
        counts.accepted += more.accepted;
        counts.duplicate += more.duplicate;
        counts.handshake += more.handshake;
        counts.ignored += more.ignored;
        counts.rejected += more.rejected;
        counts.adapter_failed += more.adapter_failed;
        latencies.iter().for_each(|(&bucket, count)| *self.latencies.entry(bucket).or_default() += count);
    }

    fn percentile_ms(&self, percent: u64) -> Option<f64> {
        let (rank, mut seen) = ((self.counts.accepted * percent).div_ceil(100), 0);
        let (&bucket, _) = self.latencies.iter().find(|(_, count)| {
            seen += **count;
            seen >= rank
        })?;
        Some((f64::from(bucket) / BUCKETS_PER_DOUBLING).exp2().round() / 1000.0)
    }

    fn point(&self, minute: u64) -> Point {
        let at = Time::from_millis(minute * MINUTE.as_secs() * 1000);
        Point {
            at,
            counts: self.counts,
            wake_p50_ms: self.percentile_ms(50),
            wake_p99_ms: self.percentile_ms(99),
        }
    }
}

fn minute_of(time: Time) -> u64 {
    time.millis() / 1000 / MINUTE.as_secs()
}

/// Collects the counts that have yet to be stored.
#[derive(Default)]
pub struct Meter {
    tallies: Mutex<HashMap<(IntegrationId, u64), Tally>>,
    counted: Notify,
}

impl Meter {
    /// Counts one request, with the time that it took to handle.
    pub fn count(&self, integration: IntegrationId, at: Time, outcome: Outcome, took: Duration) {
        self.tallies.lock().entry((integration, minute_of(at))).or_default().count(outcome, took);
        self.counted.notify_one();
    }

    /// Stores the counts so far. If the store fails they are lost, which is no reason to fail anything else.
    pub async fn store(&self, engine: &Engine) {
        let tallies = std::mem::take(&mut *self.tallies.lock());
        if !tallies.is_empty()
            && let Err(error) = engine.submit(Store(tallies)).await
        {
            tracing::warn!(%error, "the traffic could not be stored");
        }
    }

    /// Stores the counts every few seconds while requests arrive, until the future is dropped.
    pub async fn keep_stored(&self, engine: &Engine) {
        loop {
            self.counted.notified().await;
            tokio::time::sleep(STORED_AFTER).await;
            self.store(engine).await;
        }
    }
}

#[derive(Clone)]
struct Store(HashMap<(IntegrationId, u64), Tally>);

impl Command for Store {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        for ((integration, minute), mut tally) in self.0 {
            let key = (integration, (minute % u64::from(MINUTES_KEPT)) as u32);
            if let Some((_, earlier)) = MINUTES.get(cx.rows, &key)?.filter(|(stored, _)| *stored == minute) {
                tally.add(&earlier);
            }
            if cx.directory.integrations.contains_key(&integration) {
                MINUTES.put(cx.rows, &key, &(minute, tally));
            }
        }
        Ok(())
    }
}

pub(super) fn drop_all(cx: &mut Context, walk: &mut Walk, integration: IntegrationId) -> Result<()> {
    walk.each(cx, &MINUTES, ((integration, 0)..(integration, MINUTES_KEPT), Order::Asc), |cx, key, _| {
        MINUTES.delete(cx.rows, &key);
        Ok(())
    })
}

/// The period and the integrations to report on.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Scope {
    /// The default is `1h`, and the most is `24h`.
    window: Option<Span>,
    /// The default is all that the caller manages.
    integration_id: Option<IntegrationId>,
}

/// Counts of requests over a period, and how quickly they were handled.
#[derive(Serialize, ToSchema)]
pub struct Traffic {
    /// How long each point is.
    step: Span,
    total: Point,
    /// Oldest first. The last is still filling.
    points: Vec<Point>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = TrafficPoint)]
struct Point {
    /// Its start.
    at: Time,
    #[serde(flatten)]
    counts: Counts,
    /// From an accepted request's arrival to its commit, which is when its waits and runs wake.
    wake_p50_ms: Option<f64>,
    wake_p99_ms: Option<f64>,
}

impl Scope {
    /// Sums the stored counts of the selected integrations that the caller manages.
    pub fn read(&self, at: &Snapshot, caller: &Caller) -> Result<Traffic> {
        let window =
            self.window.map_or(Ok(MINUTE * 60), |it| it.within(MINUTE * MINUTES_KEPT)).at("window")?;
        let minutes = window.as_secs().div_ceil(MINUTE.as_secs()).max(1);
        let step = minutes.div_ceil(MOST_POINTS);
        let mut tallies = vec![Tally::default(); minutes.div_ceil(step) as usize];
        let first = (minute_of(at.now) / step + 1).saturating_sub(tallies.len() as u64) * step;

        let named = self.integration_id.map(|id| caller.managed_integration(&at.directory, id));
        let named = named.transpose().at("integration_id")?;
        let is_counted = |id| named.as_ref().is_none_or(|named| named.id == id);
        for it in
            at.directory.integrations.values().filter(|it| caller.manages(it.owner) && is_counted(it.id))
        {
            for row in MINUTES.scan(&*at.rows, (it.id, 0)..(it.id, MINUTES_KEPT), Order::Asc) {
                let (_, (minute, tally)) = row?;
                let place = minute.checked_sub(first).map(|since| (since / step) as usize);
                place.and_then(|place| tallies.get_mut(place)).into_iter().for_each(|sum| sum.add(&tally));
            }
        }
        let mut total = Tally::default();
        tallies.iter().for_each(|tally| total.add(tally));
        let starts = (first..).step_by(step as usize);
        Ok(Traffic {
            step: Span(MINUTE * step as u32),
            total: total.point(first),
            points: tallies.iter().zip(starts).map(|(tally, minute)| tally.point(minute)).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_a_twentieth() {
        let mut tally = Tally::default();
        assert_eq!(tally.percentile_ms(50), None);
        (1..=1000).for_each(|millis| tally.count(Outcome::Accepted, Duration::from_millis(millis)));
        tally.count(Outcome::Rejected, Duration::from_secs(60));

        for (percent, exact) in [(50, 500.0), (99, 990.0)] {
            assert!((tally.percentile_ms(percent).unwrap() / exact - 1.0).abs() < 0.05, "p{percent}");
        }
    }
}
