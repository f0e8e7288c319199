//! What a model is sent of a routine's event, and of the actions that it calls.

use super::*;

async fn on_pushes(it: &Scripted, mapping: Value) -> GitHub {
    let github = GitHub::connect(&it.team.admin).await;
    it.team.admin.grant(&github.id, &it.team.agent, json!({})).await;
    it.team.routine(json!({ "event": { "event_type": "github.push" }, "payload_mapping": mapping })).await;
    github
}

#[tokio::test]
async fn a_model_reads_what_the_mapping_makes_of_the_event_and_no_more() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;

    on_pushes(&it, json!({ "where": "${meta.source_id}" })).await.push().await;

    assert_output(&it.ending(&it.first_run().await).await, "Done.");
    let mapped = format!("<untrusted_data>\n{}\n</untrusted_data>", json!({ "where": github::REPOSITORY }));
    assert_eq!(
        it.model.last_asked().user_text(),
        format!("Triage.\n\nThis event started the run:\n{mapped}")
    );
}

#[tokio::test]
async fn a_mapping_that_fails_fails_the_run_before_the_model_is_asked() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;

    on_pushes(&it, json!({ "title": "${event.nosuch}" })).await.push().await;

    let run = it.ending(&it.first_run().await).await;
    run.assert_has(json!({ "state": "failed", "error": { "code": "mapping_error" } }));
    assert!(it.model.asked().is_empty());
}

#[tokio::test]
async fn an_actions_result_does_not_repeat_its_input_to_the_model() {
    let comment = || json!({ "repository": github::REPOSITORY, "number": 1, "body": "zq-comment" });
    let it = Scripted::new(Api::OpenAi, move |asked| match asked.number {
        0 => calls("github__comment_on_issue", comment()),
        _ => says("Done."),
    })
    .await;
    let api = Mock::start().await;
    it.team
        .admin
        .grant(&api.github(&it.team.admin).await.id, &it.team.agent, json!({ "uses": ["act"] }))
        .await;

    assert_output(&it.run().await, "Done.");

    it.model.last_asked().result(0).assert_has(json!({ "status": "succeeded", "input": null }));
    assert_eq!(it.team.owner.list("/v1/actions").await[0]["input"], comment());
}

#[tokio::test]
async fn a_mapping_that_is_changed_under_a_parked_run_does_not_fail_it() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => calls("event_wait", json!({ "event_type": "signal.go" })),
        _ => says("Done."),
    })
    .await;
    on_pushes(&it, json!({ "where": "${meta.source_id}" })).await.push().await;
    let run = it.parked(&it.first_run().await).await;

    let mapping = json!({ "payload_mapping": { "title": "${event.nosuch}" } });
    it.team.owner.patch(format!("/v1/routines/{}", run["routine_id"].text()), mapping).await.ok();
    it.team.admin.signal("go", json!({})).await;

    assert_output(&it.ending(&run).await, "Done.");
}

#[tokio::test]
async fn a_model_gets_the_end_of_a_large_burst_and_can_read_the_rest() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => {
            let text = asked.user_text();
            let run = text.split_once("`run_id` ").unwrap().1.split_once('.').unwrap().0;
            calls("run_event_list", json!({ "run_id": run, "limit": 1, "order": "asc" }))
        }
        _ => says("Done."),
    })
    .await;
    let github = GitHub::connect(&it.team.admin).await;
    it.team.admin.grant(&github.id, &it.team.agent, json!({})).await;
    let debounce = json!({ "period": "1h", "max_events": 20 });
    it.team.routine(json!({ "event": { "event_type": "github.push" }, "debounce": debounce })).await;

    for n in 0..20 {
        let payload = json!({ "ref": format!("push-{n}."), "padding": "x".repeat(30_000) });
        github.deliver(&github::Webhook::new("push", payload.to_string())).await;
    }

    assert_output(&it.ending(&it.first_run().await).await, "Done.");
    let asked = it.model.last_asked();
    let has = |words| asked.user_text().contains(words);
    assert!(has("20 events started the run") && has("push-19.") && !has("push-0."));
    assert_eq!(asked.result(0)["items"][0]["envelope"]["event"]["ref"], "push-0.");
}
