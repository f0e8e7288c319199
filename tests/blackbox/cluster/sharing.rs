//! Any node takes any request.

use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::backups::move_under_load;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_wait_made_on_one_node_and_blocked_on_at_a_second_is_woken_by_a_webhook_to_a_third() {
    let cluster = Cluster::start().await;
    let [first, second, third] = cluster.admins();
    let github = GitHub::connect(&first).await.through(&third);
    let mut stream = second.get("/v1/events/stream").stream().await;

    for _ in 0..20 {
        let wait = first.wait_for("github.push").await;
        let (ended, event) = tokio::join!(second.get(&wait.path).query("block", "5m"), github.push());
        assert_eq!(ended.ok()["event_id"], event);
        assert_eq!(stream.envelope().await.id(), event);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_key_and_a_secret_are_in_force_everywhere_once_their_change_is_acknowledged() {
    let cluster = Cluster::start().await;
    let [first, second, third] = cluster.admins();
    let github = GitHub::connect(&first).await;

    for [old, new] in [[github::SECRET, "another"], ["another", github::SECRET]].repeat(15) {
        let person = first.post("/v1/keys", json!({ "principal_id": first.id })).await.created();
        second.with_key(person["key"].text()).get("/v1/me").await.ok();
        third.delete(format!("/v1/keys/{}", person.id())).await.deleted();
        second.with_key(person["key"].text()).get("/v1/me").await.refused(401);

        let rotation = json!({ "secrets": { "webhook_secret": new }, "overlap": "0s" });
        first.post(format!("{}/secrets", github.path), rotation).await.ok();
        let send = |node, secret| github.through(node).send(&github::push().signed_with(secret));
        let (with_old, with_new) = tokio::join!(send(&second, old), send(&third, new));
        assert_eq!((with_old.status, with_new.status), (401, 200));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_adapter_that_one_node_loads_or_rolls_back_serves_on_all() {
    let cluster = Cluster::start().await;
    let [first, second, third] = cluster.admins();
    first.load_rogue(json!({ "version": "1.0.0" })).await;
    let rogue = second.integrate("rogue", json!({}), json!({})).await;
    assert_eq!(rogue.version().await, "1.0.0");

    third.load_rogue(json!({ "version": "2.0.0" })).await;
    assert_eq!(rogue.version().await, "2.0.0");
    first.post("/v1/plugins/rogue/rollback", json!({})).await.ok();
    assert_eq!(rogue.version().await, "1.0.0");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_schedule_fires_once_though_the_node_that_took_it_is_gone() {
    let mut cluster = Cluster::start().await;
    let [first, second, third] = cluster.admins();
    let (team, due) = (Team::new(&first).await, Timestamp::now() + SignedDuration::from_secs(2));
    team.routine(json!({ "schedule": { "at": due.to_string() } })).await;
    cluster.nodes[0].kill().await;

    second.with_key(&team.agent.key).post("/v1/runs/claim", json!({ "block": "100s" })).await.ok();

    for node in [second, third] {
        // Whatever is due fires before this.
        node.signal("tick", json!({})).await;
        assert_eq!(node.list("/v1/runs").await.len(), 1);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_callback_goes_out_once_and_still_does_when_the_node_in_charge_has_died() {
    let (mut cluster, subscriber) = (Cluster::start().await, Mock::start().await);
    subscriber.on("/", [Reply::ok(json!({}))]);
    let last = cluster.nodes[2].admin.clone();
    let team = Team::new(&last).await;

    for round in 0..3 {
        let callback = json!({ "callback_url": subscriber.url, "callback_secret": CALLBACK_SECRET });
        let question = team.start().await.token.ask(team.approval().with(callback)).await;
        team.owner.respond(&question, "approved").await.ok();
        let delivered = async || last.list("/v1/callbacks?status=delivered").await.len();
        eventually("the callback", async || (delivered().await > round).then_some(())).await;
        assert_eq!(subscriber.seen("/").len(), round + 1);
        cluster.nodes[round].kill().await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_deployment_moves_into_postgresql_and_out_again() {
    let postgres = Postgres::start();
    sql(&postgres.url(), "CREATE DATABASE other");
    move_under_load(Store::embedded(), Store::at(format!("{}?dbname=other", postgres.url()))).await;
    move_under_load(Store::at(postgres.url()), Store::embedded()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_share_an_mcp_servers_integration_and_each_has_its_own_link() {
    let (postgres, mock) = (Postgres::start(), McpServer::with(&["get"]).await);
    let servers = json!({ "local": crate::mcp_servers::file::script(&[]) });
    let with_file = || node_at(postgres.url()).with_mcp_servers(servers.clone()).start();
    let (first, second, third) = tokio::join!(with_file(), with_file(), node_at(postgres.url()).start());

    let (here, there) = (first.declared("local").await, second.declared("local").await);
    let remote = mock.connect(&first.admin, "remote").await;

    assert_eq!(here.id, there.id);
    assert_ne!(here.says("pid").await, there.says("pid").await);
    third.declared("local").await.act("pid", json!({})).await.refused(503).saying("is not in the file");
    for node in [&second, &third] {
        node.admin
            .post(format!("{}/actions/get", remote.path), json!({}))
            .header("idempotency-key", "once")
            .await
            .ok();
    }
    assert_eq!(mock.seen("tools/call").len(), 1);
}
