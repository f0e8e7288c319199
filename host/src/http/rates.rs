//! How often one key, or one integration's provider, may call.

use std::hash::Hash;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use quick_cache::sync::Cache;

use crate::error::{Error, Kind, Result};
use crate::time::Span;

/// Past this many callers, the quietest start afresh.
const CALLERS: usize = 100_000;

/// So many in a span of time, all of which may come at once: `100/s`, `5000/10m`.
#[derive(Clone, Copy)]
pub struct Rate {
    count: NonZeroU32,
    span: Duration,
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let refuse = || Error::invalid("write a rate like `100/s` or `5000/10m`");
        let (count, span) = typed.split_once('/').ok_or_else(refuse)?;
        let one = if span.trim_start().starts_with(char::is_alphabetic) { "1" } else { "" };
        let span: Span = format!("{one}{}", span.trim()).parse()?;
        let count: NonZeroU32 = count.trim().parse().map_err(|_| refuse())?;
        span.within(Duration::from_secs(24 * 3600)).map(|span| Self { count, span })
    }
}

pub struct Throttle<K> {
    rate: Option<Rate>,
    noun: &'static str,
    callers: Cache<K, Arc<DefaultDirectRateLimiter>>,
}

impl<K: Hash + Eq + Clone> Throttle<K> {
    pub fn new(noun: &'static str, rate: Option<Rate>) -> Self {
        Self { rate, noun, callers: Cache::new(if rate.is_some() { CALLERS } else { 0 }) }
    }

    pub fn admit(&self, caller: &K) -> Result<()> {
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
