//! Reads the check runs that count for a commit. GitHub also lists those that a later run has replaced.

use std::collections::{BTreeMap, BTreeSet};

use wakeline_sdk::{ActionError, Value};

use crate::api::{self, Api};
use crate::list::List;

const ONLY_JOBS: &str = "the credential may not read checks, so these are only the jobs of GitHub Actions";

pub struct CheckRuns {
    pub runs: Vec<Value>,
    /// There may be others.
    pub is_incomplete: bool,
    pub note: Option<&'static str>,
}

impl CheckRuns {
    pub fn of(api: &Api, sha: &str) -> Result<Self, ActionError> {
        let mut list = List::new(api, format!("commits/{sha}/check-runs"), 0).in_field("check_runs");
        let mut runs = match read(&mut list) {
            // A fine-grained token cannot be given that permission.
            Err(refusal) if api::is_forbidden(&refusal) => return Self::of_jobs(api, sha).or(Err(refusal)),
            runs => runs?,
        };
        let suites: BTreeSet<_> = runs.iter().filter(|run| is_job(run)).map(suite_of).collect();
        if suites.len() > 1 {
            let replaced = match workflow_runs(api, sha) {
                Err(refusal) if api::is_forbidden(&refusal) => Vec::new(),
                found => found?.replaced,
            };
            let replaced: BTreeSet<_> = replaced.iter().map(|run| run["check_suite_id"].as_u64()).collect();
            runs.retain(|run| !replaced.contains(&suite_of(run)));
        }
        Ok(Self { runs, is_incomplete: list.unread().is_some(), note: None })
    }

    /// A job has the fields of a check run, but for its app and its output.
    fn of_jobs(api: &Api, sha: &str) -> Result<Self, ActionError> {
        let mut runs = Vec::new();
        for id in workflow_runs(api, sha)?.latest.iter().filter_map(|run| run["id"].as_u64()) {
            runs.extend(read(&mut List::new(api, format!("actions/runs/{id}/jobs"), 0).in_field("jobs"))?);
        }
        Ok(Self { runs, is_incomplete: true, note: Some(ONLY_JOBS) })
    }
}

/// Whether a check run is a job of GitHub Actions.
pub fn is_job(run: &Value) -> bool {
    run["app"]["slug"] == "github-actions" || run["run_id"].is_u64()
}

fn suite_of(run: &Value) -> Option<u64> {
    run["check_suite"]["id"].as_u64()
}

struct WorkflowRuns {
    /// The latest run of each workflow, for each kind of event that started one.
    latest: Vec<Value>,
    replaced: Vec<Value>,
}

fn workflow_runs(api: &Api, sha: &str) -> Result<WorkflowRuns, ActionError> {
    let mut runs =
        read(&mut List::new(api, format!("actions/runs?head_sha={sha}"), 0).in_field("workflow_runs"))?;
    runs.sort_by_key(|run| run["id"].as_u64());
    let mut latest = BTreeMap::new();
    let replace = |run: Value| latest.insert((run["workflow_id"].as_u64(), run["event"].to_string()), run);
    let replaced = runs.into_iter().filter_map(replace).collect();
    Ok(WorkflowRuns { latest: latest.into_values().collect(), replaced })
}

fn read(list: &mut List) -> Result<Vec<Value>, ActionError> {
    list.map(|item| Ok(item?.1)).collect()
}
