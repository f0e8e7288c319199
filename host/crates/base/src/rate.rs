//! Rates, as operators type them.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::time::Span;

/// A rate limit, such as `100/s` or `5000/10m`. The whole count may come in one burst.
#[derive(Clone, Copy)]
pub struct Rate {
    /// How many are allowed in each span.
    pub count: NonZeroU32,
    /// The time over which the count applies, which is at most a day.
    pub span: Duration,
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
