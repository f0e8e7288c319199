//! Which subject runs which scenario.

use std::{fmt, str::FromStr};

use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Wakeline,
    Restate,
    Webhook,
    /// Wakeline on PostgreSQL.
    Cluster,
    Pgbench,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    Ingest,
    ParkedIngest,
    BurstsIngest,
    Wake,
    ParkedWake,
    Runs,
    Idle,
    IdleRoutines,
    IdleBursts,
    IdleConnections,
    Upload,
    Pages,
    CrowdedPages,
    Failover,
    LateIngest,
    FanOut,
    Steady,
    Stalls,
}

impl Scenario {
    pub fn is_ingest(self) -> bool {
        matches!(self, Self::Ingest | Self::ParkedIngest)
    }

    pub fn activity(self) -> &'static str {
        match self {
            Self::Ingest | Self::ParkedIngest | Self::BurstsIngest | Self::LateIngest => "Ingest",
            Self::FanOut => "One event, many waits",
            Self::Steady => "Ingest under retention",
            Self::Wake | Self::ParkedWake => "Wake latency",
            Self::Runs => "Work run to its end",
            Self::Idle | Self::IdleRoutines | Self::IdleBursts | Self::IdleConnections => "At rest",
            Self::Upload => "Upload to live",
            Self::Pages | Self::CrowdedPages => "Console pages",
            Self::Failover => "The engine's node fails",
            Self::Stalls => "Stall",
        }
    }

    /// It takes minutes to set up, and so is measured in one round.
    pub fn is_slow(self) -> bool {
        matches!(
            self,
            Self::CrowdedPages | Self::LateIngest | Self::Steady | Self::IdleBursts | Self::IdleConnections
        )
    }

    pub fn is_parked(self) -> bool {
        matches!(self, Self::ParkedIngest | Self::ParkedWake)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Case {
    pub subject: Subject,
    pub scenario: Scenario,
}

impl Case {
    /// In running order: the two sides of each target are neighbours, so they meet the same machine.
    const ALL: [Self; 26] = [
        Self::new(Subject::Wakeline, Scenario::ParkedIngest),
        Self::new(Subject::Wakeline, Scenario::BurstsIngest),
        Self::new(Subject::Wakeline, Scenario::Ingest),
        Self::new(Subject::Restate, Scenario::Ingest),
        Self::new(Subject::Wakeline, Scenario::LateIngest),
        Self::new(Subject::Webhook, Scenario::Ingest),
        Self::new(Subject::Cluster, Scenario::Ingest),
        Self::new(Subject::Pgbench, Scenario::Ingest),
        Self::new(Subject::Wakeline, Scenario::ParkedWake),
        Self::new(Subject::Wakeline, Scenario::Wake),
        Self::new(Subject::Restate, Scenario::Wake),
        Self::new(Subject::Cluster, Scenario::Wake),
        Self::new(Subject::Cluster, Scenario::Failover),
        Self::new(Subject::Wakeline, Scenario::Runs),
        Self::new(Subject::Restate, Scenario::Runs),
        Self::new(Subject::Wakeline, Scenario::IdleRoutines),
        Self::new(Subject::Wakeline, Scenario::Idle),
        Self::new(Subject::Wakeline, Scenario::IdleBursts),
        Self::new(Subject::Wakeline, Scenario::IdleConnections),
        Self::new(Subject::Wakeline, Scenario::Steady),
        Self::new(Subject::Wakeline, Scenario::FanOut),
        Self::new(Subject::Wakeline, Scenario::Upload),
        Self::new(Subject::Wakeline, Scenario::Pages),
        Self::new(Subject::Wakeline, Scenario::CrowdedPages),
        Self::new(Subject::Wakeline, Scenario::Stalls),
        Self::new(Subject::Cluster, Scenario::Stalls),
    ];

    pub const fn new(subject: Subject, scenario: Scenario) -> Self {
        Self { subject, scenario }
    }

    /// Naming no subject picks every subject, and likewise for scenarios.
    pub fn picked(picks: &[Pick]) -> Vec<Self> {
        let (subjects, scenarios): (Vec<_>, Vec<_>) =
            picks.iter().partition(|pick| matches!(pick, Pick::Subject(_)));
        let allows = |picks: &[Pick], pick| picks.is_empty() || picks.contains(&pick);
        Self::ALL
            .into_iter()
            .filter(|case| allows(&subjects, Pick::Subject(case.subject)))
            .filter(|case| allows(&scenarios, Pick::Scenario(case.scenario)))
            .collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let subject = match self.subject {
            Subject::Wakeline => "Wakeline",
            Subject::Restate => "Restate",
            Subject::Webhook => "adnanh/webhook",
            Subject::Cluster => "Wakeline on PostgreSQL",
            Subject::Pgbench => "pgbench",
        };
        let burden = match self.scenario {
            Scenario::IdleRoutines => ", routines idle",
            Scenario::BurstsIngest | Scenario::IdleBursts => ", bursts open",
            Scenario::IdleConnections => ", 100 connections",
            Scenario::CrowdedPages => ", crowded",
            Scenario::LateIngest => ", ten times the events stored",
            scenario if scenario.is_parked() => ", waits parked",
            _ => "",
        };
        write!(f, "{subject}{burden}")
    }
}

/// One name given to `--only`.
#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    Subject(Subject),
    Scenario(Scenario),
}

impl FromStr for Pick {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Subject::from_str(name, true)
            .map(Self::Subject)
            .or_else(|_| Scenario::from_str(name, true).map(Self::Scenario))
            .map_err(|_| "neither a subject nor a scenario")
    }
}
