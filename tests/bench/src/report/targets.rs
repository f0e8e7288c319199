//! The targets, most of them a comparison of two cases.

use std::fmt;

use serde::Serialize;

use super::{CaseResult, Setup};
use crate::{
    cases::{Case, Scenario, Subject},
    figures::{Figures, MIB, Metric},
};

type Side = (Subject, Scenario);

struct Target {
    name: &'static str,
    metric: Metric,
    case: Side,
    /// None where the goal is a figure, and no ratio.
    baseline: Option<Side>,
    goal: Goal,
}

#[rustfmt::skip]
fn targets(setup: &Setup) -> [Target; 25] {
    use {Goal::*, Metric::*, Scenario::*, Subject::*};
    let (payload_bytes, millions_parked) = (setup.payload_bytes, f64::from(setup.effort.parked) / 1e6);
    let ratio = |name, metric, case, baseline, goal| Target { name, metric, case, baseline: Some(baseline), goal };
    let figure = |name, metric, case, most| Target { name, metric, case, baseline: None, goal: Under(most) };
    let (ingest, wake, parked, late) = ((Wakeline, Ingest), (Wakeline, Wake), (Wakeline, ParkedIngest), (Wakeline, LateIngest));
    [
        ratio("Ingest rate, against Restate's", EventsPerSecond, ingest, (Restate, Ingest), AtLeast(1.5)),
        ratio("Ingest rate, against adnanh/webhook's", EventsPerSecond, ingest, (Webhook, Ingest), AtLeast(2.0)),
        ratio("Ingest p99, against Restate's", P99Ms, ingest, (Restate, Ingest), AtMost(1.0)),
        ratio("Median wake latency, against Restate's", P50Ms, wake, (Restate, Wake), AtMost(0.3)),
        ratio("Wake p99, against Restate's", P99Ms, wake, (Restate, Wake), AtMost(1.0 / 3.0)),
        ratio("Ingest rate with waits parked, against none", EventsPerSecond, parked, ingest, AtLeast(0.9)),
        ratio("Median wake latency with waits parked, against none", P50Ms, (Wakeline, ParkedWake), wake, AtMost(1.1)),
        figure("MiB with waits parked, under load", LoadedMib, parked, 2.5e9 / MIB),
        figure("Ms until ready after `kill -9` with waits parked", ReadyAfterKillMs, parked, 10_000.0 * millions_parked.max(1.0)),
        figure("Ms for one event to end many waits", SlowestMs, (Wakeline, FanOut), 1000.0),
        figure("MiB when idle", IdleMib, (Wakeline, Idle), 45.0),
        figure("Ms until a first start is ready", FirstReadyMs, (Wakeline, Idle), 500.0),
        figure("Bytes on disk for each event", DiskBytesPerEvent, ingest, payload_bytes as f64 / 6.0),
        ratio("Ingest rate at ten times the events", EventsPerSecond, late, ingest, AtLeast(0.9)),
        ratio("Memory at ten times the events", LoadedMib, late, ingest, AtMost(1.1)),
        ratio("Completed runs, against Restate's invocations", CompletedPerSecond, (Wakeline, Runs), (Restate, Runs), AtLeast(3.0)),
        // Two ticks of the kernel's count in 20 s, which its rounding alone can give.
        ratio("Share of a core with routines idle, against none", CpuPercent, (Wakeline, IdleRoutines), (Wakeline, Idle), AddsAtMost(0.1)),
        ratio("Share of a core with bursts open, against none", CpuPercent, (Wakeline, IdleBursts), (Wakeline, Idle), AddsAtMost(0.1)),
        figure("Percent of a core with 100 connections idle", CpuPercent, (Wakeline, IdleConnections), 1.0),
        ratio("Ingest rate with bursts open, against none", EventsPerSecond, (Wakeline, BurstsIngest), ingest, AtLeast(0.9)),
        ratio("Slowest page of a crowded store, against 1,000 events", SlowestMs, (Wakeline, CrowdedPages), (Wakeline, Pages), AtMost(1.25)),
        ratio("Ingest rate on PostgreSQL, against pgbench's", EventsPerSecond, (Cluster, Ingest), (Pgbench, Ingest), AtLeast(1.0)),
        ratio("Median wake latency across nodes, against Restate's", P50Ms, (Cluster, Wake), (Restate, Wake), AtMost(1.0)),
        figure("Ms until back after a node is killed", BackAfterKillMs, (Cluster, Failover), 5000.0),
        figure("Ms until back after a node freezes", BackAfterFreezeMs, (Cluster, Failover), 5000.0),
    ]
}

/// Every stall has the same two targets: the bystander's slowest webhook, and the server's peak of memory.
pub fn is_stall_met(subject: Subject, figures: &Figures) -> bool {
    let slowest_ms = if subject == Subject::Cluster { 500.0 } else { 100.0 };
    figures[&Metric::SlowestMs] < slowest_ms && figures[&Metric::PeakMib] < 500e6 / MIB
}

#[derive(Serialize)]
pub struct Verdict {
    pub name: &'static str,
    pub goal: Goal,
    pub measured: f64,
    pub met: bool,
}

/// Judges the targets whose cases were measured.
pub fn judge(results: &[CaseResult], setup: &Setup) -> Vec<Verdict> {
    let verdict = |Target { name, metric, case, baseline, goal }| {
        let figure = |(subject, scenario)| super::figure(results, Case::new(subject, scenario), metric);
        let measured = goal.compare(figure(case)?, baseline.map_or(Some(1.0), figure)?);
        Some(Verdict { name, goal, measured, met: goal.is_met_by(measured) })
    };
    targets(setup).into_iter().filter_map(verdict).collect()
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
    /// A difference between percentages, since its baseline may be zero.
    AddsAtMost(f64),
}

impl Goal {
    fn compare(self, figure: f64, baseline: f64) -> f64 {
        if matches!(self, Self::AddsAtMost(_)) { figure - baseline } else { figure / baseline }
    }

    fn is_met_by(self, measured: f64) -> bool {
        match self {
            Self::AtLeast(bound) => measured >= bound,
            Self::AtMost(bound) | Self::AddsAtMost(bound) => measured <= bound,
            Self::Under(bound) => measured < bound,
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::AtLeast(_) | Self::AtMost(_) => format!("{value:.2}×"),
            Self::Under(_) => format!("{value:.0}"),
            Self::AddsAtMost(_) => format!("{value:+.2}%"),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::AtLeast(bound) => write!(f, "at least {}", self.show(bound)),
            Self::AtMost(bound) | Self::AddsAtMost(bound) => write!(f, "at most {}", self.show(bound)),
            Self::Under(bound) => write!(f, "under {}", self.show(bound)),
        }
    }
}
