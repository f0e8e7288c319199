//! Simulates all features together, in an order that a seed decides. `WAKELINE_SEEDS=100..200` tries other seeds.

mod moves;
mod policies;
mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use wakeline_base::ids::{InteractionId, RoutineId, SessionId, WaitId};

use super::{Team, Worker, World, body};
use crate::access::Credential;
use crate::engine::COMMAND_STEPS;
use crate::work::sessions::NewSession;

const STEPS: usize = 200;

/// The system under test, and a model of what it must contain.
struct Simulation {
    team: Team,
    random: StdRng,
    routines: Vec<Expected>,
    is_granted: [bool; 2],
    is_deployed: bool,
    /// The budget is so small that all work which can be left for later commits is.
    overflows: bool,
    /// No deferred work is left, so everything that is due must have happened.
    is_settled: bool,
    /// Some of these workers have lost their leases, and do not know it.
    workers: Vec<Worker>,
    /// The first session is that of an agent that runs elsewhere.
    sessions: Vec<SessionId>,
    questions: Vec<(SessionId, InteractionId)>,
    /// The ending of each wait, as it was first seen.
    waits: BTreeMap<WaitId, Option<Value>>,
    /// The worker that made each wait, unless the agent that runs elsewhere did.
    makers: BTreeMap<WaitId, Worker>,
    /// The questions whose outcome reached a worker as a run of its own, before any wait matched it.
    told_by_message: BTreeSet<InteractionId>,
    /// The kinds of thing that have happened, so that a simulation that tries nothing fails.
    seen: BTreeSet<String>,
}

/// A routine, and the events that must have given it a run each.
struct Expected {
    id: RoutineId,
    sources: &'static [usize],
    takes: fn(u32) -> bool,
    is_costly: bool,
    is_active: bool,
    events: Vec<Value>,
}

impl Expected {
    async fn create(team: &Team, sources: &'static [usize], fields: Value, takes: fn(u32) -> bool) -> Self {
        let (mut fields, ids) = (fields, Vec::from_iter(sources.iter().map(|&source| team.sources[source])));
        (fields["event"]["event_type"], fields["sources"]) = (json!("shop.order"), json!(ids));
        let id = team.routine(fields).await.unwrap();
        Self { id, sources, takes, is_costly: false, is_active: true, events: Vec::new() }
    }
}

impl Simulation {
    async fn new(seed: u64, command_steps: u64) -> Self {
        let team = Team::in_world(World::with_budget(command_steps).await).await;
        let plain = json!({ "event": { "match": { "n": 1 } } });
        let keyed = json!({ "event": { "condition": "event.n >= 3" }, "concurrency_key": "event.n % 2" });
        let costly = json!({
            "event": { "condition": "lists.range(600).all(i, i >= 0 || event.n > 9) && event.n < 2" },
        });
        let routines = vec![
            Expected::create(&team, &[0], plain, |n| n == 1).await,
            Expected::create(&team, &[0, 1], keyed, |n| n >= 3).await,
            Expected { is_costly: true, ..Expected::create(&team, &[1], costly, |n| n < 2).await },
        ];
        let external = body::<NewSession>(json!({ "agent_id": team.agent }));
        let external = team.ask_as(Credential::Key(team.agent_key), external).await.unwrap();
        Self {
            team,
            random: StdRng::seed_from_u64(seed),
            routines,
            is_granted: [true; 2],
            is_deployed: true,
            overflows: command_steps < COMMAND_STEPS,
            is_settled: true,
            workers: Vec::new(),
            sessions: vec![external],
            questions: Vec::new(),
            waits: BTreeMap::new(),
            makers: BTreeMap::new(),
            told_by_message: BTreeSet::new(),
            seen: BTreeSet::new(),
        }
    }
}

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("WAKELINE_SEEDS") else { return 0..8 };
    let (first, end) = seeds.split_once("..").expect("a range, as in 100..200");
    first.parse().unwrap()..end.parse().unwrap()
}

#[tokio::test]
async fn the_promises_hold_whatever_happens_in_whatever_order() {
    simulate(COMMAND_STEPS, &[]).await;
}

#[tokio::test]
async fn the_promises_hold_when_nothing_fits_in_its_commit() {
    simulate(1, &["backlog", "clean-up"]).await;
}

async fn simulate(command_steps: u64, also_expected: &[&str]) {
    let mut seen = BTreeSet::new();
    for seed in seeds() {
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed, command_steps).await;
        for _ in 0..STEPS {
            simulation = simulation.step().await;
            simulation.check();
        }
        simulation.finish().await;
        seen.extend(simulation.seen);
    }
    for expected in [
        "run succeeded",
        "run lease_expired",
        "run resumed",
        "run stale",
        "run withdrawn",
        "run grant_revoked",
        "wait matched",
        "wait interrupted",
        "wait timed_out",
        "wait grant_revoked",
        "outcome by wait",
        "outcome by message",
        "outcome after a lost lease",
        "late worker",
    ]
    .iter()
    .chain(also_expected)
    {
        assert!(seen.contains(*expected), "no seed came to `{expected}`, only to {seen:?}");
    }
}
