use super::*;

#[tokio::test]
async fn a_busy_or_broken_endpoint_is_asked_again() {
    for api in APIS {
        let script = |asked: &Asked| match asked.number {
            0 => Line::Fails(529, "Overloaded"),
            1 => Line::Fails(429, "Slow down"),
            _ => says("Done."),
        };
        let it = Scripted::new(api, script).await;

        let run = it.run().await;

        assert_output(&run, "Done.");
        let trace = it.trace(&run).await;
        trace.assert_has(
            json!([{ "kind": "model_retry" }, { "kind": "model_retry", "after": "0s" }, { "step": 1 }]),
        );
        assert!(trace[0]["after"].text().starts_with("1s"));
    }
}

#[tokio::test]
async fn an_endpoint_that_stays_busy_fails_the_run() {
    let it = Scripted::new(Api::OpenAi, |_| Line::Fails(429, "Slow down")).await;

    let run = it.run().await;

    run.assert_has(json!({ "state": "failed", "error": { "code": "model_failed" } }));
    assert_eq!(it.model.asked().len(), 7);
}

#[tokio::test]
async fn a_refusal_fails_the_run_at_once_without_the_key_and_a_retry_starts_afresh() {
    let script = |asked: &Asked| match asked.number {
        0 => calls("whoami", json!({})),
        1 => Line::Fails(401, "Incorrect key: sk-the-key-of-the-model"),
        _ => Line::Says(format!("{} results.", asked.results.len())),
    };
    let it = Scripted::new(Api::OpenAi, script).await;

    let run = it.run().await;

    run["error"]["message"].assert_says("401 Unauthorized: Incorrect key: [key]");
    it.team.owner.order(format!("/v1/runs/{}", run.id()), "retry").await.ok();
    assert_output(&it.ending(&run).await, "0 results.");
}

#[tokio::test]
async fn an_answer_in_another_form_fails_the_run_and_says_so() {
    let (it, other) = (Scripted::new(Api::OpenAi, |_| says("")).await, Mock::start().await);
    other.on("/v1/chat/completions", [Reply::ok(json!({ "content": [] }))]);
    it.set(json!({ "base_url": format!("{}/v1/chat/completions/", other.url) })).await;

    it.run().await["error"]["message"].assert_says("not in the form of the agent's `api`: choices");
    assert_eq!(other.seen("/")[0].header("authorization"), "", "the key went to a new address");
}

#[tokio::test]
async fn a_model_that_never_finishes_meets_its_step_limit() {
    let it = Scripted::new(Api::Anthropic, |_| calls("whoami", json!({}))).await;
    it.set(json!({ "max_steps": 3 })).await;

    it.run().await.assert_has(json!({ "state": "failed", "error": { "code": "step_limit" } }));
    assert_eq!(it.model.asked().len(), 3);
}

#[tokio::test]
async fn cancelling_drops_the_request_to_the_model_and_frees_its_place() {
    const AT_ONCE: usize = 16;
    let it =
        Scripted::new(Api::OpenAi, |asked| if asked.number < AT_ONCE { Line::Hangs } else { says("Done.") })
            .await;
    let mut runs = Vec::new();
    for _ in 0..=AT_ONCE {
        runs.push(it.team.trigger().await);
    }
    it.model.until_asked(AT_ONCE).await;
    it.team.run(runs[AT_ONCE].id()).await.assert_has(json!({ "state": "queued" }));

    it.team.owner.order(format!("/v1/runs/{}", runs[0].id()), "cancel").await.ok();

    assert_output(&it.ending(&runs[AT_ONCE]).await, "Done.");
    it.team.run(runs[0].id()).await.assert_has(json!({ "state": "cancelled", "output": null }));
}

#[tokio::test]
async fn cancelling_a_parked_turn_ends_its_wait_and_asks_no_more() {
    let it = Scripted::new(Api::OpenAi, |_| calls("event_wait", json!({ "event_type": "signal.go" }))).await;
    let run = it.parked(&it.team.trigger().await).await;

    it.team.owner.order(format!("/v1/runs/{}", run.id()), "cancel").await.ok();

    let wait = it.team.owner.get(format!("/v1/waits/{}", run["parked_on"].text())).await.ok();
    wait.assert_has(json!({ "status": "cancelled" }));
    assert_eq!(it.model.asked().len(), 1);
}

#[tokio::test]
async fn a_slow_model_uses_up_the_runs_active_time() {
    let it = Scripted::new(Api::OpenAi, |_| Line::Hangs).await;
    it.team.change_agent(json!({ "active_time_limit": "300ms" })).await;

    it.run().await.assert_has(json!({ "error": { "code": "active_time_exceeded" } }));
}
