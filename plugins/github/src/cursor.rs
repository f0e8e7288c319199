//! Cursors, by which a long answer is read in parts.

use std::fmt;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use wakeline_sdk::{ActionError, Value};

use crate::input::as_text;

/// Where the next part of a long answer begins. Each action gives the numbers its own meaning.
#[derive(Clone, Copy)]
pub struct Cursor<const N: usize>(pub [usize; N]);

/// The reason for refusing a cursor.
pub const WRONG_CURSOR: &str = "it is not a `next_cursor` that this action gave";

impl<const N: usize> fmt::Display for Cursor<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|number| number.to_string()).join("-"))
    }
}

impl<const N: usize> FromStr for Cursor<N> {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Option<Vec<usize>> = text.split('-').map(|number| number.parse().ok()).collect();
        numbers.and_then(|numbers| numbers.try_into().ok()).map(Self).ok_or(WRONG_CURSOR)
    }
}

impl<const N: usize> Serialize for Cursor<N> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Cursor<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_text(&Value::deserialize(deserializer)?).parse().map_err(D::Error::custom)
    }
}

/// A cursor into something that can change, with the version of it that the earlier parts were of.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct PinnedCursor<const N: usize> {
    version: String,
    cursor: Cursor<N>,
}

impl<const N: usize> PinnedCursor<N> {
    /// Writes a `next_cursor`.
    pub fn write(version: &str, numbers: [usize; N]) -> String {
        format!("{version}:{}", Cursor(numbers))
    }

    /// Gives the numbers, unless the parts would be of two versions.
    pub fn within(self, version: &str) -> Result<[usize; N], ActionError> {
        (self.version == version).then_some(self.cursor.0).ok_or_else(changed)
    }
}

impl<const N: usize> TryFrom<String> for PinnedCursor<N> {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        let (version, numbers) = typed.trim().split_once(':').ok_or(WRONG_CURSOR)?;
        Ok(Self { version: version.into(), cursor: numbers.parse()? })
    }
}

/// The error for a cursor into something that is no longer as it was.
pub fn changed() -> ActionError {
    ActionError::Refused("it has changed since the last part; start again without `cursor`".into())
}
