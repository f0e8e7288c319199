//! An agent's run limits, which every source of runs passes.

use futures_util::future::join_all;

use crate::support::*;

async fn in_a_mob(limits: Value) -> (Server, Team, Mob) {
    let (server, team) = Server::with_team().await;
    let mob = team.owner.mob().await;
    mob.put(
        &team.agent,
        json!({ "participation": "all", "rules": [{ "event": "post" }, { "event": "webhook" }] }),
    )
    .await;
    team.owner.patch(&team.agent_path, limits).await.ok();
    (server, team, mob)
}

async fn count(team: &Team, state: &str) -> usize {
    team.ledger().await.iter().filter(|run| *run == state).count()
}

#[tokio::test]
async fn both_limits_hold_under_concurrent_posts_and_through_a_crash() {
    for limits in
        [json!({ "run_limits": [{ "max_runs": 5, "window": "1h" }] }), json!({ "max_concurrent": 5 })]
    {
        let (mut server, team, mob) = in_a_mob(limits).await;

        join_all((0..40).map(|_| mob.say("Hello."))).await;
        server.crash_and_restart().await;
        mob.say("Hello.").await;

        assert_eq!([count(&team, "queued").await, count(&team, "suppressed run_limit").await], [5, 36]);
    }
}

#[tokio::test]
async fn a_run_counts_as_concurrent_until_it_ends_and_a_suppressed_one_never_does() {
    let (_server, team, mob) = in_a_mob(json!({ "max_concurrent": 1 })).await;
    mob.say("One.").await;
    team.claim().await.park(json!({ "event_type": "signal.go" })).await;
    mob.say("Two.").await;
    team.owner.signal("go", json!({})).await;
    team.drain().await;

    mob.say("Three.").await;
    team.owner.patch(&team.agent_path, json!({ "max_concurrent": null })).await.ok();
    mob.say("Four.").await;

    assert_eq!(team.ledger().await, ["succeeded", "suppressed run_limit", "queued", "queued"]);
}

#[tokio::test]
async fn every_source_passes_the_one_check_and_a_questions_outcome_waits_for_it() {
    let (server, team, mob) = in_a_mob(json!({ "run_limits": [{ "max_runs": 1, "window": "1d" }] })).await;
    let (github, webhook) =
        (GitHub::connect(&server.admin).await, mob.try_webhook(json!({})).await.created());
    server.admin.grant(&github.id, &team.agent, json!({})).await;
    team.routine(json!({ "event": { "event_type": "github.push" } })).await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.complete().await;

    team.trigger()
        .await
        .assert_has(json!({ "state": "suppressed", "reason": "run_limit", "prompt": "Begin." }));
    mob.say("Hello.").await;
    server.anyone().post(webhook["ingest_path"].text(), json!({ "body": "Hello." })).await.event_id();
    team.owner.write_to(&team.agent, "Hello.").await.created();
    team.say(&job.session_id, "Hello.").await;
    github.push().await;
    team.owner.respond(&question, "approved").await.ok();

    let suppressed = team.owner.list("/v1/runs?state=suppressed").await;
    let sources: Vec<_> = suppressed.iter().map(|run| run["source"].text()).collect();
    assert_eq!(sources, ["manual", "post", "webhook", "direct_message", "message", "routine"]);
    team.assert_nothing_to_claim().await;
    team.change_agent(json!({ "run_limits": [] })).await;
    json!(team.drain().await).assert_has(json!([{ "source": "interaction" }]));
}

#[tokio::test]
async fn a_faulty_limit_is_refused_by_name() {
    let (_server, team) = Server::with_team().await;
    for (patch, field) in [
        (json!({ "run_limits": [{ "max_runs": 0, "window": "1h" }] }), "run_limits[0].max_runs"),
        (json!({ "run_limits": [{ "max_runs": 1, "window": "0s" }] }), "run_limits[0].window"),
        (json!({ "run_limits": [{ "max_runs": 1, "window": 60 }] }), "run_limits[0].window"),
        (json!({ "run_limits": [{ "max_runs": 1 }] }), "run_limits[0].window"),
        (json!({ "max_concurrent": 0 }), "max_concurrent"),
        (json!({ "allowed_senders": ["nobody"] }), "allowed_senders"),
        (json!({ "prices": { "input": -1, "output": 0 } }), "prices.input"),
    ] {
        team.admin.patch(&team.agent_path, patch).await.refused(422).at(field);
    }
}

#[tokio::test]
async fn a_retry_waits_for_room_among_the_unfinished_runs() {
    let (_server, team, mob) = in_a_mob(json!({ "max_concurrent": 1 })).await;
    mob.say("One.").await;
    let failed = team.claim().await;
    failed.fail().await;
    mob.say("Two.").await;

    team.owner.order(&failed.path, "retry").await.refused(409).code("run_limit");

    team.drain().await;
    team.owner.order(&failed.path, "retry").await.ok();
}
