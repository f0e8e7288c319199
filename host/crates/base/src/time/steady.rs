//! Hides short jumps of the system's clock from a running server.
//!
//! The server's time is the machine's uptime plus an offset. The offset follows the system's clock, but
//! follows a jump only once the jump has lasted. Uptime includes time spent suspended, so waking up does not
//! count as a jump.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::Time;

/// A change of the offset up to this is drift, which is followed at once.
const DRIFT_MILLIS: u64 = 2000;
/// How long a jump must last to be followed.
const PROBATION: Duration = Duration::from_secs(90);

/// How long the machine has been on, including the time that it was suspended.
pub(super) fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    const COUNTS_SUSPENSION: ClockId = ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    const COUNTS_SUSPENSION: ClockId = ClockId::Monotonic;

    clock_gettime(COUNTS_SUSPENSION).try_into().unwrap_or_default()
}

/// The system's time minus the uptime, in milliseconds. Only setting the clock changes it.
#[derive(Clone, Copy)]
struct Offset(i64);

impl Offset {
    fn between(system: Time, uptime: Duration) -> Self {
        Self(system.millis().cast_signed() - super::millis(uptime).cast_signed())
    }

    fn is_near(self, other: Self) -> bool {
        self.0.abs_diff(other.0) <= DRIFT_MILLIS
    }
}

/// A clock that puts each jump of the system's time on probation before it follows it.
pub(super) struct SteadyClock {
    started: Duration,
    offset: Offset,
    /// The offset from before the last jump that lasted, until the clock has returned to it.
    former: Option<Offset>,
    /// A jump that is on probation, and the uptime when it was first seen.
    jump: Option<(Offset, Duration)>,
}

impl SteadyClock {
    pub(super) fn new(system: Time, uptime: Duration) -> Self {
        let offset = Offset::between(system, uptime);
        Self { started: uptime, offset, former: None, jump: None }
    }

    /// The server's time, given what the machine's two clocks say.
    pub(super) fn read(&mut self, system: Time, uptime: Duration) -> Time {
        let offset = Offset::between(system, uptime);
        if !offset.is_near(self.offset) && !self.accepts_jump(offset, uptime) {
            return Time::from_millis(super::millis(uptime).saturating_add_signed(self.offset.0));
        }
        (self.offset, self.jump) = (offset, None);
        system
    }

    fn accepts_jump(&mut self, offset: Offset, uptime: Duration) -> bool {
        // The time at start-up was never on probation, so an early jump back is taken as a correction. That
        // is safe, since going back makes nothing fall due.
        let corrects_start = offset.0 < self.offset.0 && uptime < self.started + PROBATION;
        if self.former.take_if(|former| former.is_near(offset)).is_some() || corrects_start {
            return true;
        }
        self.jump.take_if(|(seen, _)| !seen.is_near(offset));
        let (_, since) = *self.jump.get_or_insert((offset, uptime));
        let has_lasted = uptime >= since + PROBATION;
        self.former = if has_lasted { Some(self.offset) } else { self.former };
        has_lasted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400;

    /// Takes the uptime and the system clock's error at each reading, and gives the server's error, in seconds.
    fn errors<const N: usize>(readings: [(u64, i64); N]) -> [i64; N] {
        let time = |uptime: u64, error| (1_800_000_000 + uptime).saturating_add_signed(error);
        let clocks = |(up, error)| (Time::from_millis(time(up, error) * 1000), Duration::from_secs(up));
        let (system, uptime) = clocks(readings[0]);
        let mut clock = SteadyClock::new(system, uptime);
        readings.map(|reading| {
            let (system, uptime) = clocks(reading);
            (clock.read(system, uptime).millis() / 1000).cast_signed() - time(reading.0, 0).cast_signed()
        })
    }

    #[test]
    fn a_jump_that_is_over_in_a_minute_is_never_seen() {
        for jump in [DAY, 365 * DAY, -DAY] {
            assert_eq!(errors([(0, 0), (100, jump), (160, jump), (161, 0), (300, jump)]), [0; 5]);
        }
    }

    #[test]
    fn a_jump_that_lasts_is_followed_and_so_is_its_end() {
        assert_eq!(errors([(0, 0), (10, DAY), (99, DAY), (100, DAY), (101, 0)]), [0, 0, 0, DAY, 0]);
        assert_eq!(errors([(0, 0), (10, DAY), (99, 2 * DAY), (100, 2 * DAY)]), [0; 4]);
    }

    #[test]
    fn a_wrong_time_that_comes_back_is_on_probation_again() {
        assert_eq!(errors([(0, DAY), (3, 0), (10, DAY), (12, 0)]), [DAY, 0, 0, 0]);
        assert_eq!(errors([(0, 0), (10, DAY), (100, DAY), (101, 0), (102, DAY)]), [0, 0, DAY, 0, 0]);
    }

    #[test]
    fn drift_a_suspension_and_the_correction_of_a_fast_start_are_followed_at_once() {
        assert_eq!(errors([(0, 0), (100, 2), (200, 4), (86_400, 4)]), [0, 2, 4, 4]);
        assert_eq!(errors([(0, DAY), (3, 0)]), [DAY, 0]);
    }
}
