//! Statistics on one component's calls since this server compiled it.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::time::{Clock, Time};

const TIMED_CALLS: usize = 1000;

/// The running counts from which a [`Health`] is made.
#[derive(Default)]
pub(crate) struct CallStats(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    calls: u64,
    failures: u64,
    latest_times: VecDeque<Duration>,
    last_failure: Option<(Time, String)>,
}

/// Since the server compiled this version.
#[derive(Serialize, ToSchema)]
#[schema(as = PluginHealth)]
pub struct Health {
    calls: u64,
    /// Calls that crashed or broke a rule. Rejecting a request is no failure.
    failures: u64,
    /// Of the latest 1,000 calls, as is `p99_ms`.
    p50_ms: Option<f64>,
    p99_ms: Option<f64>,
    last_failure: Option<String>,
    last_failed_at: Option<Time>,
}

impl CallStats {
    pub(crate) fn count_call(&self, took: Duration) {
        let mut counts = self.0.lock();
        counts.calls += 1;
        if counts.latest_times.len() == TIMED_CALLS {
            counts.latest_times.pop_front();
        }
        counts.latest_times.push_back(took);
    }

    pub(crate) fn count_failure(&self, why: &str) {
        let mut counts = self.0.lock();
        counts.failures += 1;
        counts.last_failure = Some((Clock::system().now(), why.into()));
    }

    pub(crate) fn health(&self) -> Health {
        let Counts { calls, failures, latest_times, last_failure } = self.0.lock().clone();
        let mut times = Vec::from(latest_times);
        times.sort_unstable();
        let millis =
            |percent: usize| times.get(times.len() * percent / 100).map(|time| time.as_micros() as f64 / 1e3);
        let (last_failed_at, last_failure) = last_failure.unzip();
        Health { calls, failures, p50_ms: millis(50), p99_ms: millis(99), last_failure, last_failed_at }
    }
}
