//! Webhooks, waits and workers on all nodes at once, from clients that turn to the next node when one fails.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;

use super::github::{REPOSITORY, pull_request};
use super::*;

/// As a load balancer's. The request that was given up on may still be carried out.
const TIME_FOR_A_NODE: Duration = Duration::from_secs(2);

pub struct Load {
    nodes: Vec<Client>,
    github: GitHub,
    agent_key: String,
    turns: Cell<usize>,
    is_ending: Cell<bool>,
    /// Each wait as it was when it woke its caller, with the two events that fit it.
    exchanges: RefCell<Vec<(Value, [String; 2])>>,
    /// Runs, with the number of the attempt.
    claims: RefCell<Vec<(String, u64)>>,
}

impl Load {
    pub async fn prepare(nodes: impl Into<Vec<Client>>) -> Self {
        let nodes = nodes.into();
        let (team, github) = (Team::new(&nodes[0]).await, GitHub::connect(&nodes[0]).await);
        team.admin.grant(&github.id, &team.agent, json!({})).await;
        let event = json!({ "event_type": "github.pull_request.opened" });
        team.routine(json!({ "event": event, "sources": [github.id], "concurrency_key": "event.number" }))
            .await;
        let (turns, is_ending, exchanges, claims) = Default::default();
        Self { nodes, github, agent_key: team.agent.key, turns, is_ending, exchanges, claims }
    }

    /// Keeps the load on during `faults` and a little longer, and then checks all that it was told.
    pub async fn survive(&self, faults: impl Future<Output = ()>) {
        let senders = join_all((0..6).map(async |_| {
            while !self.is_ending.get() {
                self.exchange().await;
            }
        }));
        let script = async {
            self.until_it_goes_on().await;
            faults.await;
            self.until_it_goes_on().await;
            self.is_ending.set(true);
        };
        tokio::select! {
            _ = join_all((0..3).map(|_| self.work())) => unreachable!(),
            () = async { tokio::join!(senders, script); self.audit().await } => {}
        }
    }

    pub async fn until_it_goes_on(&self) {
        let enough = self.exchanges.borrow().len() + 12;
        eventually("the load to go on", async || (self.exchanges.borrow().len() >= enough).then_some(()))
            .await;
    }

    async fn insist(&self, call: impl Fn(&Client) -> Call) -> Answer {
        let (key, first) = (unique("request"), self.turns.replace(self.turns.get() + 1));
        let mut nodes = self.nodes.iter().cycle().skip(first % self.nodes.len());
        eventually("some node to answer", async || {
            let attempt = call(nodes.next()?).header("idempotency-key", &key).attempt();
            timeout(TIME_FOR_A_NODE, attempt).await.ok()?.ok().filter(|answer| answer.status != 503)
        })
        .await
    }

    async fn exchange(&self) {
        let number = self.turns.get() as u64;
        let terms = json!({ "event_type": "github.pull_request.opened", "match": { "number": number } });
        let path =
            format!("/v1/waits/{}", self.insist(|node| node.try_wait(terms.clone())).await.created().id());
        let send =
            async |webhook| self.insist(|node| self.github.through(node).send(&webhook)).await.event_id();
        let webhook = || pull_request("opened", REPOSITORY, number);
        let blocked = self.insist(|node| node.get(&path).query("block", "60s"));
        let (woken, one, other) = tokio::join!(blocked, send(webhook()), send(webhook()));
        self.exchanges.borrow_mut().push((woken.ok(), [one, other]));
    }

    async fn work(&self) {
        let terms = json!({ "block": "1s", "lease": "15s" });
        loop {
            let claim = self
                .insist(|node| node.with_key(&self.agent_key).post("/v1/runs/claim", terms.clone()))
                .await;
            if claim.status != 204 {
                let job = claim.ok();
                self.claims.borrow_mut().push((job.id().into(), job["attempts"].as_u64().unwrap()));
                let path = format!("/v1/runs/{}/complete", job.id());
                self.insist(|node| node.with_key(job["token"].text()).post(&path, json!({}))).await;
            }
        }
    }

    async fn audit(&self) {
        let exchanges = self.exchanges.take();
        let acknowledged =
            BTreeSet::from_iter(exchanges.iter().flat_map(|(_, events)| events.iter().cloned()));
        let have_all_succeeded = |runs: &Vec<Value>| runs.iter().all(|run| run["state"] == "succeeded");
        eventually("the runs", async || {
            Some(self.nodes[0].list("/v1/runs").await).filter(have_all_succeeded)
        })
        .await;

        for node in &self.nodes {
            let (events, runs) =
                (node.list("/v1/events?event_type=github.*").await, node.list("/v1/runs").await);
            assert_eq!(ids(&events), Vec::from_iter(&acknowledged), "each acknowledged event, once");
            assert_eq!(
                Vec::from_iter(runs.iter().map(|run| run["event_id"].text())),
                ids(&events),
                "one run each"
            );
            assert_eq!(node.list("/v1/waits").await.len(), exchanges.len());
            for (woken, events) in &exchanges {
                assert_eq!(woken["event_id"].as_str(), events.iter().min().map(String::as_str));
                assert_eq!(
                    node.get(format!("/v1/waits/{}", woken.id())).await.ok(),
                    *woken,
                    "a wait ends once"
                );
            }
        }
        let claims = self.claims.borrow();
        assert_eq!(BTreeSet::from_iter(&*claims).len(), claims.len(), "no attempt went to two workers");
    }
}
