//! The invariants of bursts, superseding and approval, judged only by what the API shows.

use serde_json::{Value, json};
use wakeline_base::ids::{EventId, RunId};
use wakeline_base::json::Document;

use super::{Held, MAX_EVENTS, Simulation};
use crate::testing::{Worker, id_of};
use crate::work::actions::{self, Status};

impl Simulation {
    pub(super) fn check(&mut self) {
        let runs = self.team.runs(json!({}));
        self.each_event_is_in_exactly_one_run(&runs);
        for run in &runs {
            self.seen.extend(run["burst_size"].as_u64().map(|size| format!("burst of {size}")));
            let reasons =
                run["history"].as_array().unwrap().iter().filter_map(|step| step["reason"].as_str());
            self.seen.extend(reasons.map(|reason| format!("run {reason}")));
        }
        for held in &self.held {
            let status = self.status_of(held);
            assert!(
                held.is_sent || ![Status::Succeeded, Status::OutcomeUnknown].contains(&status),
                "{}",
                held.id
            );
            self.seen.insert(format!("action {}", json!(status).as_str().unwrap()));
            self.seen.extend(
                (held.is_approved && status == Status::Cancelled).then(|| "approved and not sent".into()),
            );
        }
    }

    pub(super) fn status_of(&self, held: &Held) -> Status {
        actions::get(&*self.team.rows(), held.id).unwrap().status()
    }

    /// Each routine's runs for a key hold that key's events in order. Only the backlog may be missing.
    fn each_event_is_in_exactly_one_run(&self, runs: &[Value]) {
        let is_settled = !self.team.has_work_left();
        for (routine, _) in &self.routines {
            for (key, expected) in ["0", "1"].into_iter().zip(&self.events) {
                let is_its =
                    |run: &&Value| run["routine_id"] == json!(routine) && run["concurrency_key"] == key;
                let bursts = Vec::from_iter(
                    runs.iter().filter(is_its).map(|run| self.team.events_of(id_of(&run["id"]))),
                );
                assert!(bursts.iter().all(|burst| (1..=MAX_EVENTS).contains(&burst.len())), "{bursts:?}");
                let taken = bursts.concat();
                assert!(
                    if is_settled { taken == *expected } else { expected.starts_with(&taken) },
                    "{bursts:?}"
                );
            }
        }
    }

    pub(super) fn check_job(&mut self, Worker { job, lease }: &Worker) {
        let origin = match job["source"].as_str() {
            Some("interaction") => {
                let question = self.team.question(id_of(&job["envelope"]["meta"]["source_id"]));
                self.origins[&id_of::<RunId>(&question["run_id"])]
            }
            _ => lease.run,
        };
        self.origins.insert(lease.run, origin);
        assert!(!self.is_out_of_date(lease.run), "{job} was offered after it was superseded");
        if let Some(envelopes) = job["envelopes"].as_array() {
            let events: Vec<EventId> = envelopes.iter().map(|it| id_of(&it["meta"]["id"])).collect();
            assert_eq!((events, envelopes.last()), (self.team.events_of(lease.run), Some(&job["envelope"])));
        }
    }

    /// Returns whether a routine that supersedes has a newer run for the key from which this run follows.
    pub(super) fn is_out_of_date(&self, run: RunId) -> bool {
        let origin = self.team.run(self.origins[&run]);
        let same_routine = self.team.runs(json!({ "routine_id": origin["routine_id"] }));
        let newest = same_routine.iter().rfind(|it| it["concurrency_key"] == origin["concurrency_key"]);
        self.routines.contains(&(id_of(&origin["routine_id"]), true)) && newest.unwrap()["id"] != origin["id"]
    }

    pub(super) fn check_may_be_sent(&self, held: &Held, input: &Document) {
        let id = held.id;
        assert!(held.is_approved, "{id} was sent without its own approval");
        assert!(!held.is_sent, "{id} was sent twice");
        assert!(self.grant.1, "{id} was sent without a grant");
        assert!(!self.is_out_of_date(held.run), "{id} was sent after its run was superseded");
        assert_eq!(input.text(), held.amount.to_string());
    }
}
