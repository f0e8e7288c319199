//! What goes wrong under load loses nothing and doubles nothing.

use std::time::Duration;

use tokio::task::spawn_blocking;

use super::*;

/// Whether the engine's lease is with a node that is doing nothing with it.
async fn is_lease_stuck(postgres: &Postgres) -> bool {
    tokio::time::sleep(Duration::from_millis(700)).await;
    let (url, stuck) = (
        postgres.url(),
        "SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND granted
         AND state = 'idle in transaction' AND state_change < now() - interval '0.5 s'",
    );
    spawn_blocking(move || sql(&url, stuck)).await.unwrap() == "1"
}

async fn freeze_with_the_lease(node: &Server, postgres: &Postgres, load: &Load) {
    let caught = async || {
        node.signal("CONT").await;
        load.until_it_goes_on().await;
        node.signal("STOP").await;
        is_lease_stuck(postgres).await.then_some(())
    };
    eventually("the node to hold the lease", caught).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_node_with_the_lease_is_killed() {
    let mut cluster = Cluster::start().await;
    let load = Load::prepare(cluster.admins()).await;

    load.survive(async {
        for node in &mut cluster.nodes {
            freeze_with_the_lease(node, &cluster.postgres, &load).await;
            node.kill().await;
            load.until_it_goes_on().await;
            node.start_again().await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_node_with_the_lease_freezes_past_it_and_thaws() {
    let cluster = Cluster::start().await;
    let load = Load::prepare(cluster.admins()).await;

    load.survive(async {
        for node in &cluster.nodes[..2] {
            freeze_with_the_lease(node, &cluster.postgres, &load).await;
            load.until_it_goes_on().await;
            node.signal("CONT").await;
            eventually("it to learn", async || node.log().contains("cut off").then_some(())).await;
            until_readiness_is(200, &node.admin).await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgresql_restarts_and_crashes() {
    let cluster = Cluster::start().await;
    let load = Load::prepare(cluster.admins()).await;

    load.survive(async {
        for mode in ["fast", "immediate"] {
            cluster.postgres.stop(mode);
            until_readiness_is(503, &cluster.nodes[0].admin).await;
            cluster.postgres.start_again(&[]);
            load.until_it_goes_on().await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_node_with_the_lease_is_cut_off_and_comes_back() {
    let postgres = Postgres::start();
    let cable = Cable::to(postgres.port).await;
    let cluster = Cluster::with_first_at(cable.port, postgres).await;
    let (load, node) = (Load::prepare(cluster.admins()).await, &cluster.nodes[0]);

    load.survive(async {
        freeze_with_the_lease(node, &cluster.postgres, &load).await;
        cable.set_cut(true);
        node.signal("CONT").await;
        until_readiness_is(503, &node.admin).await;
        node.admin.get("/v1/me").await.refused(503).code("store_unavailable");
        node.admin.get("/healthz").await.ok();
        load.until_it_goes_on().await;
        cable.set_cut(false);
        until_readiness_is(200, &node.admin).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn requests_are_held_while_postgresql_restarts() {
    let cluster = Cluster::start().await;
    let [first, second, _] = cluster.admins();
    let (github, wait) = (GitHub::connect(&first).await, first.wait_for("github.push").await);
    cluster.postgres.stop("immediate");

    let restart = async {
        until_readiness_is(503, &first).await;
        cluster.postgres.start_again(&[]);
    };
    let (event, woken, ()) =
        tokio::join!(github.push(), second.get(&wait.path).query("block", "5m"), restart);

    assert_eq!(woken.ok()["event_id"], event);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_burst_through_three_nodes_that_are_killed_in_turn_gives_one_run() {
    let mut cluster = Cluster::start().await;
    let admins = cluster.admins();
    let (team, github) = (Team::new(&admins[0]).await, GitHub::connect(&admins[0]).await);
    team.admin.grant(&github.id, &team.agent, json!({})).await;
    let trigger = json!({ "event": { "event_type": "github.push" }, "debounce": { "period": "1h" } });
    let routine = team.routine(trigger).await;
    let mut events = Vec::new();

    for (place, node) in cluster.nodes.iter_mut().enumerate() {
        let others = [1, 2].map(|offset| github.through(&admins[(place + offset) % 3]));
        for _ in 0..5 {
            // A provider sends the same delivery again until it is acknowledged.
            let send = async |github: &GitHub| {
                let push = github::push();
                let taken = async || github.send(&push).attempt().await.ok().filter(|it| it.status == 200);
                eventually("the push to be taken", taken).await.event_id()
            };
            let is_last = events.len() % 10 == 8;
            let (first, second, ()) = tokio::join!(send(&others[0]), send(&others[1]), async {
                if is_last {
                    node.kill().await;
                }
            });
            events.extend([first, second]);
        }
        node.start_again().await;
    }
    team.owner.patch(&routine, json!({ "debounce": { "period": "1s" } })).await.ok();
    events.push(github.push().await);
    cluster.nodes[0].crash_and_restart().await;

    events.sort();
    assert_eq!(ids(team.claim().await.claimed["envelopes"].items()), events);
    assert_eq!(team.ledger().await, ["running"]);
}
