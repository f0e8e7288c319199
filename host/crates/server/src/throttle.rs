//! Limits how often one key, or one integration's provider, may call.

use std::hash::Hash;
use std::sync::Arc;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use quick_cache::sync::Cache;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::rate::Rate;
use wakeline_base::time::Span;

/// At most this many callers are tracked. Past that, the counts of the quietest are forgotten.
const CALLERS: usize = 100_000;

/// A rate limit that applies to each caller separately.
pub(crate) struct Throttle<K> {
    rate: Option<Rate>,
    noun: &'static str,
    callers: Cache<K, Arc<DefaultDirectRateLimiter>>,
}

impl<K: Hash + Eq + Clone> Throttle<K> {
    pub(crate) fn new(noun: &'static str, rate: Option<Rate>) -> Self {
        Self { rate, noun, callers: Cache::new(if rate.is_some() { CALLERS } else { 0 }) }
    }

    /// Counts a request, and refuses it if the caller is over the rate.
    pub(crate) fn admit(&self, caller: &K) -> Result<()> {
        let Some(Rate { count, span }) = self.rate else { return Ok(()) };
        let quota =
            Quota::with_period(span / count.get()).unwrap_or(Quota::per_second(count)).allow_burst(count);
        let limiter =
            self.callers.get_or_insert_with(caller, || Ok::<_, Error>(RateLimiter::direct(quota).into()))?;
        limiter.check().map_err(|refusal| {
            let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs_f64().ceil().max(1.0) as u32;
            let requests = if count.get() == 1 { "request" } else { "requests" };
            let message = format!("{} may make {count} {requests} in {}", self.noun, Span(span));
            Error::new(Kind::Throttled { seconds }, "too_many_requests", message)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_read_as_people_write_them() {
        for (typed, count, seconds) in [("100/s", 100, 1), (" 5 / Minute ", 5, 60), ("5000/10m", 5000, 600)] {
            let rate: Rate = typed.parse().unwrap();
            assert_eq!((rate.count.get(), rate.span.as_secs()), (count, seconds), "{typed}");
        }
        for typed in ["100", "0/s", "-1/s", "5/10", "5/", "5/0s", "5/fortnight"] {
            assert!(typed.parse::<Rate>().is_err(), "{typed}");
        }
    }
}
