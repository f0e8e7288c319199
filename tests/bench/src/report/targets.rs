//! The targets, each a comparison of two cases.

use std::fmt;

use serde::Serialize;

use super::CaseResult;
use crate::{
    cases::{Case, Scenario, Subject},
    figures::Metric,
};

const TARGETS: [Target; 8] = [
    Target {
        name: "Ingest rate, against Restate's",
        metric: Metric::EventsPerSecond,
        case: Case::new(Subject::Wakeline, Scenario::Ingest),
        baseline: Case::new(Subject::Restate, Scenario::Ingest),
        goal: Goal::AtLeast(1.0),
    },
    Target {
        name: "Median wake latency, against Restate's",
        metric: Metric::P50Ms,
        case: Case::new(Subject::Wakeline, Scenario::Wake),
        baseline: Case::new(Subject::Restate, Scenario::Wake),
        goal: Goal::AtMost(0.5),
    },
    Target {
        name: "Ingest rate with waits parked, against none",
        metric: Metric::EventsPerSecond,
        case: Case::new(Subject::Wakeline, Scenario::ParkedIngest),
        baseline: Case::new(Subject::Wakeline, Scenario::Ingest),
        goal: Goal::Above(0.9),
    },
    Target {
        name: "Completed runs, against Restate's invocations",
        metric: Metric::CompletedPerSecond,
        case: Case::new(Subject::Wakeline, Scenario::Runs),
        baseline: Case::new(Subject::Restate, Scenario::Runs),
        goal: Goal::AtLeast(2.0),
    },
    Target {
        name: "Share of a core with routines idle, against none",
        metric: Metric::CpuPercent,
        case: Case::new(Subject::Wakeline, Scenario::IdleRoutines),
        baseline: Case::new(Subject::Wakeline, Scenario::Idle),
        // Two ticks of the kernel's count in 20 s, which its rounding alone can give.
        goal: Goal::AddsAtMost(0.1),
    },
    Target {
        name: "Slowest page of a crowded store, against a thousand events",
        metric: Metric::SlowestMs,
        case: Case::new(Subject::Wakeline, Scenario::CrowdedPages),
        baseline: Case::new(Subject::Wakeline, Scenario::Pages),
        goal: Goal::AtMost(1.25),
    },
    Target {
        name: "Ingest rate on PostgreSQL, against pgbench's",
        metric: Metric::EventsPerSecond,
        case: Case::new(Subject::Cluster, Scenario::Ingest),
        baseline: Case::new(Subject::Pgbench, Scenario::Ingest),
        goal: Goal::AtLeast(1.0),
    },
    Target {
        name: "Median wake latency across nodes, against Restate's on one",
        metric: Metric::P50Ms,
        case: Case::new(Subject::Cluster, Scenario::Wake),
        baseline: Case::new(Subject::Restate, Scenario::Wake),
        goal: Goal::AtMost(1.0),
    },
];

struct Target {
    name: &'static str,
    metric: Metric,
    case: Case,
    baseline: Case,
    goal: Goal,
}

#[derive(Serialize)]
pub struct Verdict {
    pub name: &'static str,
    pub goal: Goal,
    pub measured: f64,
    pub met: bool,
}

/// Judges the targets whose two cases were both measured.
pub fn judge(results: &[CaseResult]) -> Vec<Verdict> {
    let verdict = |Target { name, metric, case, baseline, goal }| {
        let figure = |case| results.iter().find(|result| result.case == case)?.combined.get(&metric);
        let measured = goal.compare(*figure(case)?, *figure(baseline)?);
        Some(Verdict { name, goal, measured, met: goal.is_met_by(measured) })
    };
    TARGETS.into_iter().filter_map(verdict).collect()
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    Above(f64),
    /// A difference between percentages, where the others are ratios: its baseline may be zero.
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
            Self::Above(bound) => measured > bound,
        }
    }

    pub fn show(self, value: f64) -> String {
        if matches!(self, Self::AddsAtMost(_)) { format!("{value:+.2}%") } else { format!("{value:.2}×") }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::AtLeast(bound) => write!(f, "at least {}", self.show(bound)),
            Self::AtMost(bound) | Self::AddsAtMost(bound) => write!(f, "at most {}", self.show(bound)),
            Self::Above(bound) => write!(f, "above {}", self.show(bound)),
        }
    }
}
