//! Instants, spans, and the clock that tests move by hand.

mod steady;

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SpanRelativeTo, Timestamp};
use parking_lot::Mutex;

use self::steady::{SteadyClock, uptime};
use crate::error::{Error, Result};
use crate::text::{excerpt, text_in_json};

/// An instant, in milliseconds since 1970, up to the year 9999. Arithmetic on it saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u64);

text_in_json!(Time, "An RFC 3339 time in UTC");

impl Time {
    /// Makes a time from Unix milliseconds. One past the year 9999 counts as the last of that year.
    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(Timestamp::MAX.as_millisecond().unsigned_abs()))
    }

    /// The time in Unix milliseconds.
    pub fn millis(self) -> u64 {
        self.0
    }

    /// The time one millisecond later, which is the least that is after this one.
    pub fn next(self) -> Self {
        Self::from_millis(self.0 + 1)
    }

    /// The time that has passed since `earlier`. It is zero if `earlier` is the later one.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond().try_into().unwrap_or(0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", Timestamp::from_millisecond(self.0.cast_signed()).unwrap_or(Timestamp::MAX))
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().parse::<Timestamp>().map(Self::from)
    }
}

/// A length of time as people write it: `90s`, `1h30m`, `7 days`, `PT5M`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

text_in_json!(Span, "A duration such as `90s`, `1h30m` or `7d`");

impl Span {
    /// Rounds a duration down to whole seconds for display, unless it is shorter than one.
    pub fn roughly(duration: Duration) -> Self {
        Self(if duration.as_secs() == 0 { duration } else { Duration::from_secs(duration.as_secs()) })
    }

    /// Returns the duration, or refuses it if it is shorter than a millisecond or longer than `most`.
    pub fn within(self, most: Duration) -> Result<Duration> {
        if (Duration::from_millis(1)..=most).contains(&self.0) {
            return Ok(self.0);
        }
        Err(Error::invalid(format!("it must be longer than zero, and at most {}", Self(most))))
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text = typed.trim().to_lowercase();
        let refuse = |why: &str| Error::invalid(format!("`{}` {why}", excerpt(typed)));
        match text.parse::<f64>() {
            Ok(0.0) => return Ok(Self(Duration::ZERO)),
            Ok(number) if number.is_finite() => {
                return Err(refuse(&format!("needs a unit, as in `{text}s` or `{text}m`")));
            }
            _ => {}
        }
        let span: jiff::Span =
            text.parse().map_err(|_| refuse("is not a duration; write one like `90s`, `1h30m` or `7d`"))?;
        let duration = span
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .map_err(|_| refuse("has months or years, whose length varies; use days"))?;
        duration.try_into().map(Self).map_err(|_| refuse("is negative"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", jiff::SignedDuration::try_from(self.0).unwrap_or(jiff::SignedDuration::MAX))
    }
}

/// The source of the current time. It is passed in, so that tests can move time by hand.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Time + Send + Sync>);

impl Clock {
    /// Makes a clock that calls `now` for each reading.
    pub fn new(now: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    /// The system's clock, filtered so that a jump is followed only once it has lasted.
    pub fn system() -> Self {
        let steady = Mutex::new(SteadyClock::new(Timestamp::now().into(), uptime()));
        Self::new(move || steady.lock().read(Timestamp::now().into(), uptime()))
    }

    /// Reads the clock. A reading may be earlier than the last, if the clock was set back.
    pub fn now(&self) -> Time {
        self.0()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_as_people_write_them() {
        for typed in
            ["90m", "1h30m", "1h 30m", " 1H30M\r\n", "1.5h", "1 hour, 30 minutes", "PT1H30M", "5400s"]
        {
            assert_eq!(typed.parse::<Span>().unwrap().0, Duration::from_secs(5400), "{typed}");
        }
        assert_eq!("7d".parse::<Span>().unwrap(), "1 week".parse().unwrap());
    }

    #[test]
    fn an_unclear_span_says_why() {
        for (typed, why) in
            [("30", "`30s`"), ("-5m", "negative"), ("1 month", "use days"), ("soon", "like `90s`")]
        {
            let error = typed.parse::<Span>().unwrap_err();
            assert!(error.message.contains(why), "{typed}: {error}");
        }
    }

    #[test]
    fn times_print_in_utc_and_never_overflow() {
        assert_eq!(Time::from_millis(1_700_000_000_120).to_string(), "2023-11-14T22:13:20.120Z");
        assert!((Time::default() + Duration::MAX).to_string().starts_with("9999-"));
    }
}
