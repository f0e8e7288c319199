//! The findings, which display as Markdown and serialise as JSON.

mod markdown;
mod plot;
mod targets;

use std::collections::BTreeSet;

use serde::Serialize;

pub use self::plot::Plot;
use self::targets::Verdict;
use crate::{
    cases::{Case, Subject},
    figures::{self, Figures, Metric},
    machine::Machine,
    options::Effort,
    scenarios::stalls::StallResult,
};

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    setup: Setup,
    results: Vec<CaseResult>,
    stalls: Vec<StallResult>,
    targets: Vec<Verdict>,
}

#[derive(Serialize)]
pub struct Setup {
    pub machine: Machine,
    pub versions: BTreeSet<String>,
    pub payload: String,
    pub payload_bytes: usize,
    pub connections: usize,
    #[serde(flatten)]
    pub effort: Effort,
}

#[derive(Serialize)]
struct CaseResult {
    #[serde(flatten)]
    case: Case,
    combined: Figures,
    rounds: Vec<Figures>,
}

fn figure(results: &[CaseResult], case: Case, metric: Metric) -> Option<f64> {
    results.iter().find(|result| result.case == case)?.combined.get(&metric).copied()
}

impl Report {
    pub fn new(setup: Setup, measured: Vec<(Case, Vec<Figures>)>, stalls: Vec<StallResult>) -> Self {
        let mut results: Vec<_> = measured
            .into_iter()
            .map(|(case, rounds)| CaseResult { case, combined: figures::combine(&rounds), rounds })
            .collect();
        results.sort_by_key(|result| result.case);
        Self { targets: targets::judge(&results, &setup), setup, results, stalls }
    }

    /// What Wakeline got wrong, as opposed to did slowly.
    pub fn faults(&self) -> Vec<String> {
        let failed_stalls = self.stalls.iter().filter(|result| result.outcome.is_err());
        self.results
            .iter()
            .filter(|result| matches!(result.case.subject, Subject::Wakeline | Subject::Cluster))
            .flat_map(|result| result.combined.iter().map(|(metric, &count)| (result.case, metric, count)))
            .filter(|&(_, metric, count)| Metric::FAULTS.contains(metric) && count > 0.0)
            .map(|(case, metric, count)| format!("{count} {} ({case})", metric.label().to_lowercase()))
            .chain(failed_stalls.map(StallResult::to_string))
            .collect()
    }
}
