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

#[tokio::test]
async fn an_error_within_a_200_is_treated_as_its_status_would_be() {
    let (it, endpoint) = (Scripted::without_model().await, Mock::start().await);
    let partial = json!({ "message": { "content": "The context length" }, "finish_reason": "error" });
    let done = json!({
        "error": null, "status": "completed", "stop_reason": "end_turn", "content": [], "output": [],
        "choices": [{ "message": {}, "finish_reason": "stop" }],
    });

    for (api, body, said) in [
        ("openai", json!({ "error": { "code": 502 } }), "502"),
        ("openai", json!({ "error": "The runner has stopped" }), "502 Bad Gateway: The runner has stopped"),
        ("openai", json!([{ "error": { "code": "429", "message": "Slow down" } }]), "Requests: Slow down"),
        ("openai", json!({ "choices": [partial.with(json!({ "error": { "code": 503 } }))] }), "503"),
        ("openai_responses", json!({ "status": "failed", "error": { "code": "server_error" } }), "502"),
        (
            "openai_responses",
            json!({ "status": "failed", "error": { "code": "rate_limit_exceeded" } }),
            "429",
        ),
        ("anthropic", json!({ "type": "error", "error": { "type": "overloaded_error" } }), "502"),
    ] {
        it.set(json!({ "api": api, "base_url": endpoint.url })).await;
        endpoint.on("/", [Reply::ok(body).header("retry-after", "0"), Reply::ok(done.clone())]);

        let run = it.run().await;

        run.assert_has(json!({ "state": "succeeded" }));
        it.trace(&run).await[0]["message"].assert_says(said);
    }
    for (error, code) in [
        (json!({ "code": 400, "message": "No" }), "model_failed"),
        (json!({ "code": "invalid_prompt" }), "model_failed"),
        (json!({ "code": "context_length_exceeded" }), "context_exceeded"),
    ] {
        endpoint.on("/", [Reply::ok(json!({ "error": error }))]);

        let run = it.run().await;

        run.assert_has(json!({ "error": { "code": code } }));
        assert_eq!(it.trace(&run).await, json!([]));
    }
}

#[tokio::test]
async fn an_empty_200_is_asked_again() {
    let blank = || Line::Responds(axum::response::Response::new("\n \n".into()).into());
    let it = Scripted::new(Api::OpenAi, move |asked| if asked.number == 0 { blank() } else { says("Done.") })
        .await;

    assert_output(&it.run().await, "Done.");
}

#[tokio::test]
async fn a_pause_in_milliseconds_is_kept_to_unless_it_is_no_number() {
    let (it, endpoint) = (Scripted::without_model().await, Mock::start().await);
    it.set(json!({ "base_url": endpoint.url })).await;
    let busy =
        |millis| Reply::json(429, json!({})).header("retry-after", "0").header("retry-after-ms", millis);
    endpoint.on(
        "/",
        ["250", "12.5", "-1", "NaN", "1e99"].map(busy).into_iter().chain([Reply::json(400, json!({}))]),
    );

    let trace = it.trace(&it.run().await).await;

    let pauses = Vec::from_iter(trace.items().iter().map(|entry| entry["after"].text()));
    assert_eq!(pauses, ["250ms", "13ms", "0s", "0s", "0s"]);
}
