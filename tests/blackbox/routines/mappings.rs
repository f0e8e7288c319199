//! A routine's `payload_mapping`, as a worker meets it.

use super::*;

fn mapped(template: Value) -> Value {
    on_issues(json!({ "params": { "team": "ops" } })).with(json!({ "payload_mapping": template }))
}

#[tokio::test]
async fn a_worker_is_handed_what_the_mapping_makes_of_the_event() {
    let Scene { team, github, server: _server, .. } = &Scene::new().await;
    let template = json!({ "n": "${event.issue.number}", "line": "$$${params.team} ${meta.event_type}" });
    let routine = team.routine(mapped(template.clone())).await;

    let event = open_issue(github, 7).await;

    let job = team.claim().await;
    assert_eq!(job.claimed["envelope"], json!({ "n": 7, "line": "$ops github.issues.opened" }));
    assert_eq!(job.token.event(&event).await["event"]["issue"]["number"], 7);
    assert_eq!(team.owner.patch(&routine, every_issue()).await.ok()["payload_mapping"], template);
    team.owner.patch(&routine, json!({ "payload_mapping": null })).await.ok();
    job.report("release", json!({})).await.ok();
    assert_eq!(team.claim().await.claimed["envelope"].id(), event);
}

#[tokio::test]
async fn a_mapping_that_fails_fails_its_run_alone_which_can_be_retried_once_it_is_mended() {
    let Scene { team, github, server: _server, .. } = &Scene::new().await;
    let routine = team.routine(mapped(json!({ "title": "${event.issue.title}" }))).await;
    let untitled = open_issue(github, 1).await;
    github.deliver(&opened(json!({ "number": 2, "title": "Fix" }))).await;

    let jobs = team.drain().await;

    Value::from(jobs).assert_has(json!([{ "envelope": { "title": "Fix" } }]));
    assert_eq!(team.ledger().await, ["failed mapping_error", "succeeded"]);
    let failed = &team.runs().await[0];
    for words in [untitled.as_str(), "event.issue.title"] {
        failed["error"]["message"].assert_says(words);
    }
    team.owner.patch(&routine, json!({ "payload_mapping": { "n": "${event.issue.number}" } })).await.ok();
    team.owner.order(format!("/v1/runs/{}", failed.id()), "retry").await.ok();
    assert_eq!(team.claim().await.claimed["envelope"], json!({ "n": 1 }));
}

#[tokio::test]
async fn a_mapping_is_checked_when_it_is_saved_and_goes_only_with_an_event() {
    let Scene { team, server: _server, .. } = &Scene::new().await;
    let (daily, good) =
        (json!({ "schedule": { "interval": "24h" } }), json!({ "payload_mapping": { "n": 1 } }));

    team.try_routine(mapped(json!({ "n": "${event." }))).await.refused(422).at("payload_mapping.n");
    team.try_routine(mapped(json!("${event}"))).await.refused(422).at("payload_mapping");
    team.try_routine(daily.clone().with(good.clone())).await.refused(422).at("payload_mapping");

    let routine = team.routine(every_issue().with(good.clone())).await;
    team.owner.patch(&routine, daily.clone().with(good.clone())).await.refused(422).at("payload_mapping");
    assert!(team.owner.patch(&routine, daily).await.ok()["payload_mapping"].is_null());
    team.owner.patch(&routine, good).await.refused(422).at("payload_mapping");
}

#[tokio::test]
async fn the_command_line_sets_a_mapping_and_takes_it_away() {
    let Scene { team, server, .. } = &Scene::new().await;
    let id = team.try_routine(every_issue()).await.created().id().to_owned();

    let set =
        server.run_json(&["routine", "update", &id, "--payload-mapping", r#"{"id": "${meta.id}"}"#]).await;
    let unset = server.run_json(&["routine", "update", &id, "--no-payload-mapping"]).await;

    assert_eq!(
        [&set["payload_mapping"], &unset["payload_mapping"]],
        [&json!({ "id": "${meta.id}" }), &json!(null)]
    );
}
