//! Waits for all of several events, and branches with their own mappings.

use crate::support::*;

fn on(name: &str) -> Value {
    json!({ "event_type": format!("signal.{name}") })
}

fn mapped(name: &str) -> Value {
    on(name).with(json!({ "payload_mapping": { name: "${event.n}" } }))
}

#[tokio::test]
async fn the_result_has_each_branchs_first_event_in_the_branches_order_even_across_a_crash() {
    let mut server = Server::start().await;
    let admin = server.admin.clone();
    let wait = admin.wait(json!({ "all_of": [mapped("ci"), on("review"), mapped("scan")] })).await;
    admin.signal("scan", json!({ "n": 1 })).await;
    let surplus = admin.signal("scan", json!({ "n": 2 })).await;
    let review = admin.signal("review", json!({ "n": 3 })).await;
    server.crash_and_restart().await;
    wait.read().await.assert_has(json!({ "status": "pending", "missing": [0], "result": null }));

    let last = admin.signal("ci", json!({ "n": 4 })).await;

    let result = json!([{ "ci": 4 }, { "event": { "n": 3 }, "meta": { "id": review.id() } }, { "scan": 1 }]);
    wait.matched().await.assert_has(json!({ "result": result, "missing": [], "event_id": last.id() }));
    assert_eq!(ids(&admin.list(format!("/v1/waits?event_id={}", review.id())).await), [&wait.id]);
    let why = admin.get(format!("{}/explain", wait.path)).query("event_id", surplus.id()).await.ok();
    why["message"].assert_says("all_of[2], which had already taken");
}

#[tokio::test]
async fn it_takes_from_the_past_and_the_future_alike() {
    let server = Server::start().await;
    let admin = &server.admin;
    admin.signal("a", json!({ "n": 0 })).await;
    let after = admin.cursor().await;
    for (name, n) in [("b", 1), ("a", 2), ("b", 3)] {
        admin.signal(name, json!({ "n": n })).await;
    }

    let past = admin.wait(json!({ "all_of": [mapped("a"), mapped("b")], "after": after })).await;
    let both = admin.wait(json!({ "all_of": [mapped("a"), mapped("c")], "after": after })).await;
    admin.signal("c", json!({ "n": 4 })).await;

    assert_eq!(past.matched().await["result"], json!([{ "a": 2 }, { "b": 1 }]));
    assert_eq!(both.matched().await["result"], json!([{ "a": 2 }, { "c": 4 }]));
}

#[tokio::test]
async fn it_cannot_miss_events_that_race_its_creation() {
    let server = Server::start().await;
    let admin = &server.admin;
    for n in 0..30 {
        let terms = json!({ "all_of": [mapped("a"), mapped("b")], "after": admin.cursor().await });
        let payload = || json!({ "n": n });

        let (wait, ..) =
            tokio::join!(admin.wait(terms), admin.signal("a", payload()), admin.signal("b", payload()));

        assert_eq!(wait.matched().await["result"], json!([{ "a": n }, { "b": n }]));
    }
}

#[tokio::test]
async fn a_time_out_says_which_are_missing_and_keeps_what_came() {
    let server = Server::start().await;
    let (admin, after) = (&server.admin, server.admin.cursor().await);
    admin.signal("ci", json!({ "n": 1 })).await;

    let wait = admin
        .wait(json!({ "all_of": [mapped("ci"), on("review")], "after": after, "timeout": "50ms" }))
        .await;

    let ended = wait.ended("timed_out").await;
    ended.assert_has(json!({ "missing": [1], "result": [{ "ci": 1 }, null] }));
    ended["error"]["message"].assert_says("all_of[1] (`signal.review`)");
    admin.get(format!("{}/explain", wait.path)).await.ok()["suggestion"].assert_says("all_of[1]");
}

#[tokio::test]
async fn a_run_parks_on_an_event_and_an_answer_together() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.park(json!({ "all_of": [question.outcome(), on("ci")] })).await;
    team.owner.respond(&question, "approved").await.ok();
    team.assert_nothing_to_claim().await;

    team.owner.signal("ci", json!({})).await;

    let resumed = team.claim().await;
    assert_eq!(resumed.claimed["resume"]["wait"]["result"][0]["event"]["answer"], "approved");
    resumed.complete().await;
    assert_eq!(team.ledger().await, ["succeeded"]);
}

#[tokio::test]
async fn an_answer_is_not_lost_with_a_wait_that_times_out_for_something_else() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    team.owner.respond(&question, "rejected").await.ok();

    job.park(json!({ "all_of": [question.outcome(), on("ci")], "timeout": "50ms" })).await;

    let wait = &team.claim().await.claimed["resume"]["wait"];
    wait.assert_has(
        json!({ "status": "timed_out", "result": [{ "event": { "answer": "rejected" } }, null] }),
    );
}

#[tokio::test]
async fn a_branch_of_any_of_has_its_own_mapping_or_else_the_waits() {
    let server = Server::start().await;
    let terms = json!({ "any_of": [mapped("a"), on("b")], "payload_mapping": { "other": "${event.n}" } });
    for (name, result) in [("a", json!({ "a": 1 })), ("b", json!({ "other": 1 }))] {
        let wait = server.admin.wait(terms.clone()).await;

        server.admin.signal(name, json!({ "n": 1 })).await;

        wait.matched().await.assert_has(terms.clone().with(json!({ "result": result })));
    }
}

#[tokio::test]
async fn a_list_that_makes_no_sense_is_refused_by_name() {
    let server = Server::start().await;
    let broken = on("a").with(json!({ "payload_mapping": { "x": "${1 +}" } }));
    for (terms, field) in [
        (json!({ "all_of": [] }), "all_of"),
        (json!({ "all_of": [on("a")], "any_of": [on("a")] }), "all_of"),
        (json!({ "all_of": [on("a")], "event_type": "signal.a" }), "event_type"),
        (json!({ "all_of": [on("a"), broken] }), "all_of[1].payload_mapping.x"),
    ] {
        server.admin.try_wait(terms).await.refused(422).at(field);
    }
}

#[tokio::test]
async fn the_command_line_prints_the_list() {
    let server = Server::start().await;
    for name in ["a", "b"] {
        server.admin.signal(name, json!({ "n": 1 })).await;
    }

    let exit = server
        .run(&["wait", "--all-of", &json!([mapped("b"), mapped("a")]).to_string(), "--lookback", "1h"])
        .await;

    assert_eq!(exit.json(), json!([{ "b": 1 }, { "a": 1 }]));
    let branches = json!([mapped("a"), mapped("never")]).to_string();
    let partial = server.run(&["wait", "--all-of", &branches, "--lookback", "1h", "--timeout", "50ms"]).await;
    partial.assert_failed(124, "all_of[1]");
    assert_eq!(serde_json::from_str::<Value>(&partial.stdout).unwrap(), json!([{ "a": 1 }, null]));
}

#[tokio::test]
async fn an_answer_that_a_run_ends_without_reading_starts_a_run_of_its_own() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.token.wait(json!({ "all_of": [question.outcome(), on("ci")] })).await;
    team.owner.respond(&question, "approved").await.ok();

    job.complete().await;

    team.claim().await.claimed.assert_has(json!({ "envelope": { "event": { "answer": "approved" } } }));
}

#[tokio::test]
async fn a_revocation_does_not_hand_over_what_had_been_taken() {
    let (_server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
    let wait = team.agent.wait(json!({ "all_of": [{ "event_type": "github.push" }, on("ci")] })).await;
    github.push().await;

    team.admin.delete(format!("/v1/grants/{grant}")).await.deleted();

    wait.ended("cancelled").await.assert_has(json!({ "result": null, "error": { "code": "grant_revoked" } }));
}

#[tokio::test]
async fn a_mapping_that_fails_does_not_keep_its_event_from_the_other_branches() {
    let server = Server::start().await;
    let broken = on("a").with(json!({ "payload_mapping": { "x": "${event.nosuch}" } }));
    let wait = server.admin.wait(json!({ "all_of": [broken, mapped("a")] })).await;

    server.admin.signal("a", json!({ "n": 1 })).await;

    wait.ended("failed")
        .await
        .assert_has(json!({ "result": [null, { "a": 1 }], "error": { "code": "mapping_error" } }));
}
