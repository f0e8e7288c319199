//! The random steps that providers, workers, people and the machine can take.

use std::time::Duration;

use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use serde_json::json;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{SessionId, WaitId};

use super::{Expected, Simulation};
use crate::access::Credential;
use crate::access::grants::RevokeGrant;
use crate::consumers::routines::{PauseRoutine, ResumeRoutine};
use crate::testing::{DAY, HOUR, MINUTE, Worker, body, id_of};
use crate::work::questions::{
    CancelQuestion, {self},
};
use crate::work::runs::{CancelRun, Fail, Heartbeat, Release};
use crate::work::sessions::inbox::SendMessage;

fn allow(result: Result<()>, codes: &[&str]) {
    assert!(result.as_ref().map_or_else(|error| codes.contains(&error.code), |()| true), "{result:?}");
}

impl Simulation {
    pub(super) async fn step(mut self) -> Self {
        match self.random.random_range(0..100) {
            0..16 => self.send_event().await,
            16..18 => self.toggle_routine().await,
            18..34 => self.claim().await,
            34..66 => self.work().await,
            66..69 => self.work_elsewhere().await,
            69..77 => self.answer().await,
            77..82 => self.write().await,
            82..86 => self.toggle_grant().await,
            86..88 => self.toggle_agent().await,
            88..89 => self.cancel_run().await,
            89..91 => self.catch_up().await,
            91..92 => self.fail_a_commit().await,
            92..97 => {
                let time = self.some_time();
                self.team.pass(time).await;
            }
            _ => {
                let downtime = self.some_time();
                self.team = self.team.restart(downtime).await;
            }
        }
        self.is_settled = !self.overflows;
        if self.overflows && self.random.random_bool(0.3) {
            self.catch_up().await;
        }
        self
    }

    fn some_time(&mut self) -> Duration {
        *[Duration::ZERO, MINUTE / 2, 2 * MINUTE, HOUR, 7 * HOUR, 2 * DAY].choose(&mut self.random).unwrap()
    }

    async fn send_event(&mut self) {
        let (source, n) = (self.random.random_range(0..2), self.random.random_range(0..6));
        let event = self.team.order(source, json!({ "n": n })).await.unwrap();
        for routine in &mut self.routines {
            if self.is_deployed
                && routine.is_active
                && routine.sources.contains(&source)
                && (routine.takes)(n)
            {
                routine.events.push(json!(event));
            }
        }
    }

    async fn fail_a_commit(&mut self) {
        self.team.break_disk(true);
        assert!(self.team.order(0, json!({ "n": 3 })).await.is_err());
        self.team.break_disk(false);
    }

    async fn claim(&mut self) {
        let lease = *[MINUTE, 10 * MINUTE].choose(&mut self.random).unwrap();
        let Some(worker) = self.team.claim_for(lease).await else { return };
        self.check_job(&worker);
        if !self.sessions.contains(&worker.session()) {
            self.sessions.push(worker.session());
        }
        self.workers.push(worker);
    }

    async fn work(&mut self) {
        if self.workers.is_empty() {
            return self.claim().await;
        }
        let place = self.random.random_range(0..self.workers.len());
        let worker = self.workers.swap_remove(place);
        let holds_lease = self.holds_lease(&worker);
        let outcome = self.work_on(&worker).await;
        assert_eq!(matches!(outcome, Err(Error { code: "lease_ended", .. })), !holds_lease, "{outcome:?}");
        if !holds_lease {
            self.seen.insert("late worker".into());
        } else if outcome.unwrap() {
            self.workers.push(worker);
        }
    }

    /// Does one step of a run, and returns whether the worker still holds it.
    async fn work_on(&mut self, worker: &Worker) -> Result<bool> {
        let token = worker.token();
        match self.random.random_range(0..20) {
            0..4 => worker.complete(&self.team).await.map(|_| false),
            4 => self.team.ask_as(token, body::<Fail>(json!({ "message": "No." }))).await.map(|_| false),
            5 => self.team.ask_as(token, Release).await.map(|_| false),
            6 => self.team.ask_as(token, body::<Heartbeat>(json!({}))).await.map(|_| true),
            7..10 => self.ask(token, worker.session()).await.map(|()| true),
            10..12 => self.block_on_an_answer(worker).await,
            _ => {
                let Some(wait) = self.wait(token, worker.session()).await? else { return Ok(true) };
                self.makers.insert(wait, worker.clone());
                if self.random.random_bool(0.6) {
                    return worker.park(&self.team, wait).await.map(|_| false);
                }
                Ok(true)
            }
        }
    }

    /// Has a question answered while the worker holds the run. The worker may be stopped before it has used
    /// the answer.
    async fn block_on_an_answer(&mut self, worker: &Worker) -> Result<bool> {
        self.ask(worker.token(), worker.session()).await?;
        let (_, question) = *self.questions.last().unwrap();
        let terms = json!({ "event_type": questions::RESOLVED, "source_id": question });
        let wait = self.team.wait_as(worker.token(), body(terms)).await?;
        self.waits.insert(wait, None);
        self.makers.insert(wait, worker.clone());
        self.team.approve(question).await?;
        if self.random.random() {
            Ok(true)
        } else {
            self.team.ask_as(worker.token(), Release).await.map(|_| false)
        }
    }

    async fn work_elsewhere(&mut self) {
        let (key, session) = (Credential::Key(self.team.agent_key), self.sessions[0]);
        if self.random.random() {
            self.ask(key, session).await.unwrap();
        } else {
            self.wait(key, session).await.unwrap();
        }
    }

    async fn ask(&mut self, credential: Credential, session: SessionId) -> Result<()> {
        let fields =
            json!({ "session_id": session, "expires_in": (["1m", "1d", "7d"].choose(&mut self.random)) });
        self.questions.push((session, self.team.ask_question(credential, fields).await?));
        Ok(())
    }

    /// Makes a wait, or returns `None` if it was refused for lack of a grant.
    async fn wait(&mut self, credential: Credential, session: SessionId) -> Result<Option<WaitId>> {
        let asked: Vec<_> = self.questions.iter().filter(|(asker, _)| *asker == session).collect();
        let question = asked.choose(&mut self.random).filter(|_| self.random.random_bool(0.8));
        let source = self.random.random_range(0..2);
        let mut request = match question {
            Some((_, question)) => json!({ "event_type": questions::RESOLVED, "source_id": question }),
            None => json!({
                "event_type": "shop.order",
                "integration_id": self.team.sources[source],
                "match": { "n": self.random.random_range(0..6) },
                "interruptible": self.random.random::<bool>(),
            }),
        };
        request["session_id"] = json!(session);
        let is_allowed = question.is_some() || self.is_granted[source];
        match self.team.wait_as(credential, body(request)).await {
            Err(error) if !is_allowed && error.code == "not_found" => Ok(None),
            wait => wait.map(|wait| {
                assert!(is_allowed, "{wait} was made with no grant");
                self.waits.insert(wait, None);
                Some(wait)
            }),
        }
    }

    async fn answer(&mut self) {
        let latest = &self.questions[self.questions.len().saturating_sub(3)..];
        let Some(&(_, question)) = latest.choose(&mut self.random) else { return };
        let ended = match self.random.random_bool(0.8) {
            true => self.team.approve(question).await,
            false => self.team.ask(CancelQuestion(question)).await,
        };
        allow(ended, &["interaction_ended"]);
    }

    async fn write(&mut self) {
        let latest = &self.sessions[self.sessions.len().saturating_sub(4)..];
        let session = *latest.choose(&mut self.random).unwrap();
        self.team.ask(SendMessage(session, body(json!({ "text": "One more thing." })))).await.unwrap();
    }

    async fn cancel_run(&mut self) {
        if let Some(run) = self.team.runs(json!({ "state": "running" })).choose(&mut self.random) {
            self.team.ask(CancelRun(id_of(&run["id"]))).await.unwrap();
        }
    }

    async fn toggle_grant(&mut self) {
        let revoked = self.is_granted.iter().position(|is_granted| !is_granted);
        let Some(source) = revoked else {
            let source = self.random.random_range(0..2);
            self.catch_up().await;
            self.check();
            self.team.ask(RevokeGrant(self.team.grants[source])).await.unwrap();
            self.is_granted[source] = false;
            self.routines
                .iter_mut()
                .for_each(|routine| routine.is_active &= !routine.sources.contains(&source));
            return;
        };
        self.team.settle().await;
        self.team.grant(source).await;
        self.is_granted[source] = true;
        for routine in &mut self.routines {
            self.team.ask(ResumeRoutine(routine.id)).await.unwrap();
            routine.is_active = true;
        }
    }

    async fn toggle_routine(&mut self) {
        let routine = self.routines.choose_mut(&mut self.random).unwrap();
        let is_granted = routine.sources.iter().all(|&source| self.is_granted[source]);
        routine.is_active = is_granted && (!routine.is_active || self.random.random());
        match routine.is_active {
            true => self.team.ask(ResumeRoutine(routine.id)).await.unwrap(),
            false => self.team.ask(PauseRoutine(routine.id)).await.unwrap(),
        }
    }

    async fn toggle_agent(&mut self) {
        self.is_deployed = !self.is_deployed || self.random.random();
        self.team
            .change_agent(json!({ "state": if self.is_deployed { "deployed" } else { "paused" } }))
            .await;
    }

    /// Runs all deferred work, until each routine has the runs that it is owed.
    async fn catch_up(&mut self) {
        let team = &self.team;
        let has_its_runs = |it: &Expected| team.runs(json!({ "routine_id": it.id })).len() >= it.events.len();
        team.work_until(|| !team.has_work_left() && self.routines.iter().all(has_its_runs)).await;
        self.is_settled = true;
    }

    /// Checks that time and willing workers finish everything, so that no run, wait or question was stuck.
    pub(super) async fn finish(&mut self) {
        self.catch_up().await;
        self.is_deployed = true;
        self.team.change_agent(json!({ "state": "deployed" })).await;
        self.team.pass(8 * DAY).await;
        self.catch_up().await;
        while let Some(worker) = self.team.claim().await {
            self.check_job(&worker);
            worker.complete(&self.team).await.unwrap();
        }
        self.check();

        let ledger = self.team.ledger();
        assert!(
            !ledger.iter().any(|run| run.starts_with("queued") || run.starts_with("running")),
            "{ledger:?}"
        );
        assert!(self.waits.values().all(Option::is_some));
        assert!(
            self.questions.iter().all(|&(_, question)| self.team.question(question)["status"] != "pending")
        );
    }
}
