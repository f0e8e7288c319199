//! Simulates routines that debounce, supersede and retry, whose runs call an action that needs approval.

mod moves;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;
use wakeline_base::ids::{ActionId, EventId, GrantId, InteractionId, RoutineId, RunId};

use super::{STEPS, seeds};
use crate::access::grants::CreateGrant;
use crate::engine::COMMAND_STEPS;
use crate::testing::{Team, Worker, World, body};

const MAX_EVENTS: usize = 3;

/// The system under test, and a model of what it must contain.
struct Simulation {
    team: Team,
    random: StdRng,
    /// Each takes every event. The flag says whether it supersedes.
    routines: Vec<(RoutineId, bool)>,
    /// The events so far, for each of the two keys.
    events: [Vec<EventId>; 2],
    /// The grant to act, and whether it now covers the action that it holds for approval.
    grant: (GrantId, bool),
    /// Some of these workers have lost their leases, and do not know it.
    workers: Vec<Worker>,
    /// For each run that was claimed, the routine's run that it is or that it follows from.
    origins: BTreeMap<RunId, RunId>,
    held: Vec<Held>,
    /// The kinds of thing that have happened, so that a simulation that tries nothing fails.
    seen: BTreeSet<String>,
}

/// A call that needs approval.
struct Held {
    id: ActionId,
    question: InteractionId,
    run: RunId,
    /// The number in its input, which no other call has.
    amount: usize,
    is_approved: bool,
    /// An attempt has begun that the provider may have taken.
    is_sent: bool,
}

impl Simulation {
    async fn new(seed: u64, command_steps: u64) -> Self {
        let team = Team::in_world(World::with_budget(command_steps).await).await;
        let approval = json!({ "actions": ["refund"], "targets": ["admin"] });
        let grant = json!({ "agent_id": team.agent, "uses": ["act"], "approval": approval });
        let grant = team.ask(CreateGrant(team.sources[0], body(grant))).await.unwrap();

        let debounce = json!({ "period": "1m", "max_wait": "3m", "max_events": MAX_EVENTS });
        let mut routines = Vec::new();
        for mut fields in [
            json!({ "debounce": debounce, "keep_session": true, "retries": 1 }),
            json!({ "supersede": true }),
            json!({ "debounce": debounce, "supersede": true, "keep_session": true, "retries": 2 }),
        ] {
            let supersedes = fields["supersede"] == true;
            fields["event"] = json!({ "event_type": "shop.order" });
            fields["sources"] = json!([team.sources[0]]);
            fields["concurrency_key"] = json!("event.key");
            fields["actions"] = json!([{ "integration_id": team.sources[0], "names": ["note", "refund"] }]);
            routines.push((team.routine(fields).await.unwrap(), supersedes));
        }
        Self {
            team,
            random: StdRng::seed_from_u64(seed),
            routines,
            events: Default::default(),
            grant: (grant, true),
            workers: Vec::new(),
            origins: BTreeMap::new(),
            held: Vec::new(),
            seen: BTreeSet::new(),
        }
    }
}

#[tokio::test]
async fn the_right_run_acts_once_whatever_happens_in_whatever_order() {
    simulate(COMMAND_STEPS).await;
}

#[tokio::test]
async fn the_right_run_acts_once_when_nothing_fits_in_its_commit() {
    simulate(1).await;
}

async fn simulate(command_steps: u64) {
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
        "burst of 2",
        "burst of 3",
        "run retrying",
        "run superseded",
        "superseded worker",
        "action succeeded",
        "action rejected",
        "action cancelled",
        "approved and not sent",
    ] {
        assert!(seen.contains(expected), "no seed came to `{expected}`, only to {seen:?}");
    }
}
