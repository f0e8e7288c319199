//! What is measured, and how rounds are combined.

use std::collections::BTreeMap;

use serde::Serialize;

pub const MIB: f64 = 1_048_576.0;

pub type Figures = BTreeMap<Metric, f64>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    EventsPerSecond,
    CompletedPerSecond,
    P50Ms,
    P99Ms,
    SlowestMs,
    CpuUsPerEvent,
    CpuMs,
    CpuPercent,
    IdleMib,
    LoadedMib,
    PeakMib,
    WatchedMs,
    FailedRequests,
    AcknowledgedEvents,
    LostEvents,
    RepeatedEvents,
    MissingRuns,
    SurplusRuns,
    DiskBytesPerEvent,
    HalfwayDiskMib,
    FinalDiskMib,
    FirstReadyMs,
    ReadyAfterKillMs,
    BackAfterKillMs,
    BackAfterFreezeMs,
}

impl Metric {
    /// Counts of what must never happen.
    pub const FAULTS: [Self; 5] =
        [Self::FailedRequests, Self::LostEvents, Self::RepeatedEvents, Self::MissingRuns, Self::SurplusRuns];

    pub fn label(self) -> &'static str {
        match self {
            Self::EventsPerSecond => "Events/s",
            Self::CompletedPerSecond => "Completed/s",
            Self::P50Ms => "p50 (ms)",
            Self::P99Ms => "p99 (ms)",
            Self::SlowestMs => "Slowest (ms)",
            Self::CpuUsPerEvent => "CPU per event (µs)",
            Self::CpuMs => "CPU time (ms)",
            Self::CpuPercent => "Share of a core (%)",
            Self::IdleMib => "Idle (MiB)",
            Self::LoadedMib => "Loaded (MiB)",
            Self::PeakMib => "Peak (MiB)",
            Self::WatchedMs => "Watched (ms)",
            Self::FailedRequests => "Failed requests",
            Self::AcknowledgedEvents => "Acknowledged events",
            Self::LostEvents => "Lost events",
            Self::RepeatedEvents => "Repeated events",
            Self::MissingRuns => "Events with no succeeded run",
            Self::SurplusRuns => "Surplus runs",
            Self::DiskBytesPerEvent => "Disk per event (bytes)",
            Self::HalfwayDiskMib => "Disk halfway (MiB)",
            Self::FinalDiskMib => "Disk at the end (MiB)",
            Self::FirstReadyMs => "First ready (ms)",
            Self::ReadyAfterKillMs => "Ready again (ms)",
            Self::BackAfterKillMs => "Back after `kill -9` (ms)",
            Self::BackAfterFreezeMs => "Back after a freeze (ms)",
        }
    }

    /// Counts are added up, since a median would hide one bad round.
    fn combine(self, values: &mut [f64]) -> f64 {
        if self == Self::AcknowledgedEvents || Self::FAULTS.contains(&self) {
            values.iter().sum()
        } else {
            quantile(values, 0.5)
        }
    }
}

pub fn combine(rounds: &[Figures]) -> Figures {
    let mut values = BTreeMap::<Metric, Vec<f64>>::new();
    for (&metric, &value) in rounds.iter().flatten() {
        values.entry(metric).or_default().push(value);
    }
    values.into_iter().map(|(metric, mut values)| (metric, metric.combine(&mut values))).collect()
}

/// Interpolates between the two nearest values, of which there must be at least one.
pub fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = fraction * (values.len() - 1) as f64;
    let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_give_the_median_speed_and_every_fault() {
        let round = |rate, lost| Figures::from([(Metric::EventsPerSecond, rate), (Metric::LostEvents, lost)]);
        let rounds = [round(90.0, 0.0), round(10.0, 1.0), round(30.0, 0.0), round(20.0, 0.0)];
        assert!(combine(&rounds) == round(25.0, 1.0));
    }
}
