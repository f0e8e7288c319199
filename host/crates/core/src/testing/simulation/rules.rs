//! The invariants that must hold after every step, judged only by what the API shows.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Simulation;
use crate::testing::{Worker, id_of};

fn is_unfinished(run: &Value) -> bool {
    run["state"] == "queued" || run["state"] == "running"
}

fn steps(run: &Value) -> impl Iterator<Item = &Value> {
    run["history"].as_array().unwrap().iter()
}

fn was_claimed(run: &Value) -> bool {
    steps(run).any(|step| step["state"] == "running")
}

impl Simulation {
    pub(super) fn check(&mut self) {
        let runs = self.team.runs(json!({}));
        self.a_wait_ends_once_and_only_under_a_grant();
        self.an_outcome_reaches_its_session_once(&runs);
        self.an_event_gives_a_routine_one_run(&runs);
        runs_keep_their_order(&runs);
        let directory = self.team.engine.directory();
        self.seen.extend((!directory.backlog.is_empty()).then(|| "backlog".into()));
        self.seen.extend((!directory.cleanups.is_empty()).then(|| "clean-up".into()));
        for step in runs.iter().flat_map(steps) {
            self.seen.insert(format!("run {}", step["reason"].as_str().or(step["state"].as_str()).unwrap()));
        }
    }

    fn may_watch(&self, integration: &Value) -> bool {
        let source = self.team.sources.iter().position(|id| json!(id) == *integration);
        source.is_none_or(|source| self.is_granted[source])
    }

    pub(crate) fn holds_lease(&self, worker: &Worker) -> bool {
        // Nothing but a heartbeat has happened to the run since the claim.
        self.team.run(worker.lease.run)["history"] == worker.job["history"]
    }

    pub(crate) fn check_job(&mut self, Worker { job, .. }: &Worker) {
        assert!(self.is_deployed, "a paused agent was given {job}");
        assert!(self.may_watch(&job["envelope"]["meta"]["integration_id"]), "{job} came with no grant");
        if job["resume"].is_null() {
            assert_eq!(job["envelope"]["meta"]["id"], job["event_id"], "{job} starts without its event");
        } else {
            assert_ne!(job["resume"]["wait"]["status"], "pending");
            assert_eq!(job["resume"]["checkpoint"], json!({ "step": 2 }));
        }
        let result = &job["resume"]["wait"]["result"];
        assert!(self.may_watch(&result["meta"]["integration_id"]), "{job} resumed with no grant");
        if job["source"] == "interaction" {
            self.told_by_message.insert(id_of(&job["envelope"]["meta"]["source_id"]));
        }
    }

    /// Returns whether the run went back to the queue while this worker held it.
    fn lost_lease(&self, worker: &Worker) -> bool {
        self.team.run(worker.lease.run)["history"][steps(&worker.job).count()]["state"] == "queued"
    }

    fn a_wait_ends_once_and_only_under_a_grant(&mut self) {
        for (id, known) in self.waits.clone() {
            let wait = self.team.view(id);
            let ending = json!([wait["status"], wait["ended_at"], wait["event_id"], wait["error"]["code"]]);
            if let Some(known) = known {
                assert_eq!(ending, known, "{id} ended again");
                continue;
            }
            if wait["status"] == "pending" && self.is_settled || wait["status"] == "matched" {
                assert!(self.may_watch(&wait["integration_id"]), "{wait} outlived its grant");
            }
            if wait["status"] != "pending" {
                self.seen.insert(format!("wait {}", wait["error"]["code"].as_str().unwrap_or("matched")));
                self.waits.insert(id, Some(ending));
            }
        }
    }

    fn an_outcome_reaches_its_session_once(&mut self, runs: &[Value]) {
        for &(session, id) in &self.questions {
            let question = self.team.question(id);
            let event = &question["event_id"];
            if event.is_null() {
                continue;
            }
            let matched =
                self.waits.iter().find(|(_, ending)| ending.as_ref().is_some_and(|it| it[2] == *event));
            let maker = matched.and_then(|(wait, _)| self.makers.get(wait));
            let was_lost = maker.is_some_and(|worker| self.lost_lease(worker));
            // The message comes with the clean-up of the lease, and the run cannot be claimed before that.
            if was_lost && maker.is_some_and(|it| self.team.engine.directory().is_cleaning_up(it.lease.run)) {
                continue;
            }
            let messages = self.team.thread(session).iter().filter(|it| it["event_id"] == *event).count();
            let queued =
                runs.iter().filter(|run| run["event_id"] == *event && run["reason"] != "withdrawn").count();

            // A worker who has had the message may still ask again, by waiting.
            let by_message = matched.is_none() || self.told_by_message.contains(&id);
            assert_eq!(messages, usize::from(by_message || was_lost), "{question}");
            // Cancelling a run cancels its questions with no run, and takes back the runs that their answers queued.
            let is_asker_cancelled =
                runs.iter().any(|run| run["id"] == question["run_id"] && run["state"] == "cancelled");
            let is_withdrawn = question["status"] == "cancelled" && question["responder_id"].is_null()
                || runs.iter().any(|run| run["event_id"] == *event && run["reason"] == "withdrawn");
            let is_taken_back = is_asker_cancelled && is_withdrawn;
            let has_run = by_message && session != self.sessions[0] && !is_taken_back;
            assert_eq!(queued, usize::from(has_run), "{question}");
            let how = match (by_message, was_lost) {
                (true, _) => "by message",
                (false, true) => "after a lost lease",
                (false, false) => "by wait",
            };
            self.seen.insert(format!("outcome {how}"));
        }
    }

    fn an_event_gives_a_routine_one_run(&self, runs: &[Value]) {
        for routine in &self.routines {
            let its_runs = runs.iter().filter(|run| run["routine_id"] == json!(routine.id));
            let events: Vec<_> = its_runs.map(|run| run["event_id"].clone()).collect();
            let so_far = if routine.is_costly || !self.is_settled { events.len() } else { usize::MAX };
            assert_eq!(events, routine.events[..so_far.min(routine.events.len())]);
            let is_active = self.team.routine_view(routine.id)["status"] == "active";
            assert!(is_active == routine.is_active || is_active && !self.is_settled, "{}", routine.id);
        }
    }
}

/// Checks that no run has started while an earlier one of its session, or of its routine and key, is unfinished.
fn runs_keep_their_order(runs: &[Value]) {
    let mut unfinished = HashMap::new();
    for run in runs {
        let routine =
            (!run["routine_id"].is_null()).then(|| json!([run["routine_id"], run["concurrency_key"]]));
        for lane in routine.into_iter().chain([run["session_id"].clone()]) {
            if let Some(earlier) = unfinished.get(&lane) {
                assert!(!was_claimed(run), "{run} went ahead of {earlier}");
            } else if is_unfinished(run) {
                unfinished.insert(lane, run);
            }
        }
    }
}
