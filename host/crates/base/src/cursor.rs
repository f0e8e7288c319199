//! Positions in the event log.

use std::fmt;
use std::num::NonZero;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::ids::{DeliveryId, EventId, Id, Moment};
use crate::key::Key;
use crate::text::{excerpt, text_in_json};

/// An event's id holds its position above 32 random bits and below the time, so finding an event by its id
/// needs no index.
const POSITION_SHIFT: u32 = 32;
const POSITION_MASK: u64 = (1 << 48) - 1;

/// A position in the log: just after the event of this number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cursor(u64);

text_in_json!(Cursor, "A position in the event log");

impl Cursor {
    /// The lower bound for a scan of the whole log.
    pub const MIN: Self = Self(0);
    /// The last position that fits in an event's id.
    pub const MAX: Self = Self(POSITION_MASK);

    /// Picks the start of a new log. Each log starts at a different position, so it refuses another's
    /// cursors.
    pub fn random_start() -> Self {
        Self(rand::random_range(0..POSITION_MASK / 2))
    }

    /// The position one event later.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// The position one event earlier, or [`Self::MIN`] if there is none.
    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// The position this many events earlier, or [`Self::MIN`] if there is none.
    pub fn minus(self, events: u64) -> Self {
        Self(self.0.saturating_sub(events))
    }

    /// The position this many events later.
    pub fn plus(self, events: u64) -> Self {
        Self(self.0.saturating_add(events))
    }

    /// How many events lie between `earlier` and this position. It is zero if `earlier` is the later one.
    pub fn events_since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The midpoint of two positions, for a binary search of the log.
    pub fn halfway_to(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }

    /// Writes this position into a fresh id.
    pub fn stamp(self, id: EventId) -> EventId {
        let others = id.bits() & !(u128::from(POSITION_MASK) << POSITION_SHIFT);
        EventId::from_bits(others | u128::from(self.0) << POSITION_SHIFT)
    }
}

impl DeliveryId {
    /// Makes the id of a delivery that came when the log ended here. It is laid out like an event's, so that the
    /// two sort together, with `serial` in place of the random bits.
    pub fn after(head: Cursor, moment: Moment, serial: NonZero<u32>) -> Self {
        Self::from_bits(head.stamp(EventId::first_of(moment)).bits() | u128::from(serial.get()))
    }

    /// The id of the delivery that is stored with this event.
    pub fn of_event(event: EventId) -> Self {
        Self::from_bits(event.bits() & !u128::from(u32::MAX))
    }

    /// The position of the event that the delivery is stored with, if it is stored with one.
    pub fn cursor(self) -> Cursor {
        EventId::from_bits(self.bits()).cursor()
    }
}

impl EventId {
    /// The event's position in the log, as [`Cursor::stamp`] wrote it into the id.
    pub fn cursor(self) -> Cursor {
        Cursor((self.bits() >> POSITION_SHIFT) as u64 & POSITION_MASK)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cur_{:012x}", self.0)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text = typed.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("cur_").filter(|digits| digits.len() == 12);
        digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()).map(Self).ok_or_else(|| {
            Error::invalid(format!(
                "`{}` is not a cursor; take one from an event's `meta.cursor`, an ended wait or the log's head",
                excerpt(typed)
            ))
        })
    }
}

impl Key for Cursor {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        u64::read(bytes).map(Self)
    }
}
