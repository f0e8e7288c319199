//! What a transcript shows of each step, and how it is paged and stored.

use super::*;

#[tokio::test]
async fn each_step_shows_its_model_prompt_text_calls_results_time_and_tokens() {
    for api in APIS {
        let it = Scripted::new(api, |asked| match asked.number {
            0 => Line::Calls(vec![
                ("memory_put", json!({ "key": "seen", "value": [1] })),
                ("nosuch", json!({})),
            ]),
            _ => says("It is <b>noted</b>."),
        })
        .await;
        it.team
            .change_agent(json!({ "system_prompt": "Be brief.", "prices": { "input": 2, "output": 10 } }))
            .await;

        let run = it.run().await;

        let (steps, first) = (it.transcript(&run).await, &it.model.asked()[0]);
        let usage = json!({ "input_tokens": 10, "output_tokens": 2 });
        let messages = json!([{ "role": "user", "text": first.user_text() }]);
        steps.assert_has(json!([
            {
                "step": 1, "retry": 0, "status": "answered", "model": "scripted", "usage": usage, "cost_micros": 40,
                "prompt": { "system": first.system, "tools": first.tools, "messages": messages },
                "tool_calls": [
                    { "name": "memory_put", "arguments": { "key": "seen", "value": [1] }, "result": { "key": "seen" } },
                    { "name": "nosuch", "is_error": true, "result": { "error": { "code": "unknown_tool" } } },
                ],
            },
            {
                "step": 2, "text": "It is <b>noted</b>.", "tool_calls": [], "error": null, "erased": false,
                "prompt": { "system": null, "tools": null, "messages": [], "omitted_steps": 0 },
            },
        ]));
        let (step, next) = (&steps[0], &steps[1]);
        let times = [
            &step["started_at"],
            &step["answered_at"],
            &step["tool_calls"][1]["ended_at"],
            &next["started_at"],
        ];
        assert!(times.map(Json::time).is_sorted() && step["duration_millis"].is_u64(), "{steps}");
        assert_eq!(run["cost_micros"], 80);
        assert!(!steps.to_string().contains(KEY));
    }
}

#[tokio::test]
async fn the_command_line_and_the_console_show_a_transcript_as_text() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => calls("memory_put", json!({ "key": "seen", "value": "<zq>" })),
        _ => says("<zq>Done.\nStep 9\u{1b}[2J"),
    })
    .await;
    it.team.change_agent(json!({ "system_prompt": "<zq>Be brief." })).await;
    let run = it.run().await;

    let printed = it.server.run(&["run", "transcript", run.id()]).await;
    let page = it.team.owner.browser().await.page(&format!("/runs/{}", run.id())).await;

    for part in
        ["Step 1  answered  scripted", "  call memory_put:\n    {\"key\":\"seen\"", "\n    Step 9\\u001b[2J"]
    {
        assert!(printed.output().contains(part), "{part}: {}", printed.output());
    }
    assert_eq!(
        it.server.run_json(&["run", "transcript", run.id()]).await["items"],
        it.transcript(&run).await
    );
    for part in ["Step 2", "&lt;zq&gt;Be brief.", "&lt;zq&gt;Done.", "memory_put", "10 in"] {
        assert!(page.contains(part) && !page.contains("<zq"), "{part}: {page}");
    }
}

#[tokio::test]
async fn a_step_that_was_cut_short_or_refused_stays_after_a_retry_which_starts_anew() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => calls("whoami", json!({})),
        1 => says("It is safe to merge unless").with(json!({ "finish_reason": "length" })),
        2 => Line::Fails(401, "The key has expired."),
        _ => says("Done."),
    })
    .await;
    let run = it.run().await;

    for _ in 0..2 {
        it.team.owner.order(format!("/v1/runs/{}", run.id()), "retry").await.ok();
        it.ending(&run).await;
    }

    let (steps, failed) = (it.transcript(&run).await, json!({ "code": "model_failed" }));
    let whole = json!({ "system": it.model.last_asked().system, "messages": [{ "role": "user" }] });
    steps.assert_has(json!([
        { "step": 1, "retry": 0, "status": "answered", "prompt": whole, "error": null },
        { "step": 2, "retry": 0, "status": "cut_short", "text": "It is safe to merge unless", "error": failed },
        { "step": 3, "retry": 1, "status": "unanswered", "prompt": whole, "text": null, "error": failed },
        { "step": 4, "retry": 2, "status": "answered", "prompt": whole, "text": "Done.", "error": null },
    ]));
    steps[2]["error"]["message"].assert_says("The key has expired.");
    assert!(it.model.last_asked().results.is_empty());
}

#[tokio::test]
async fn a_request_shows_while_it_is_under_way_and_after_it_is_cancelled() {
    let it = Scripted::new(Api::OpenAi, |_| Line::Hangs).await;
    let run = it.team.trigger().await;
    it.model.until_asked(1).await;

    it.transcript(&run).await.assert_has(json!([{ "status": "pending", "prompt": { "messages": [{}] } }]));
    it.team.owner.order(format!("/v1/runs/{}", run.id()), "cancel").await.ok();

    it.transcript(&run).await.assert_has(json!([{ "status": "unanswered", "answered_at": null }]));
}

#[tokio::test]
async fn a_step_shows_a_new_system_prompt_and_the_message_that_interrupted_a_wait() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => calls("event_wait", json!({ "event_type": "signal.never", "interruptible": true })),
        _ => says("Stopping."),
    })
    .await;
    let run = it.parked(&it.team.trigger().await).await;
    it.transcript(&run)
        .await
        .assert_has(json!([{ "tool_calls": [{ "wait_id": run["parked_on"], "result": null }] }]));

    it.team.change_agent(json!({ "system_prompt": "Be kind." })).await;
    it.team.say(run["session_id"].text(), "Never mind.").await;

    let steps = it.transcript(&it.ending(&run).await).await;
    assert_eq!(steps[0]["tool_calls"][0]["result"]["status"], "interrupted");
    steps[1]["prompt"]["system"].assert_says("Be kind.");
    steps[1]["prompt"]["messages"].assert_has(json!([{ "role": "user" }]));
    steps[1]["prompt"]["messages"][0]["text"].assert_says("Never mind.");
}

#[tokio::test]
async fn a_long_run_is_paged_and_holds_its_prompt_once_even_when_that_is_cut() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0..29 => calls("memory_put", json!({ "key": "seen", "value": "filler ".repeat(200) })),
        _ => says("Done."),
    })
    .await;
    it.set(json!({ "context_tokens": 8000, "tools": ["memory_put"] })).await;
    it.team.change_agent(json!({ "system_prompt": "zq-system" })).await;
    let run = it.ending(&it.team.try_trigger(json!({ "prompt": "zq-prompt" })).await.created()).await;
    let path = format!("/v1/runs/{}/transcript", run.id());

    let steps = it.transcript(&run).await;

    assert_eq!(["zq-system", "zq-prompt"].map(|words| steps.to_string().matches(words).count()), [1, 1]);
    assert!(steps[29]["prompt"]["omitted_steps"].as_u64() > Some(0), "{}", steps[29]);
    assert_eq!(it.team.owner.pages(format!("{path}?limit=7")).await.len(), 5);
    let mut newest_first = it.team.owner.list(format!("{path}?limit=7&order=desc")).await;
    newest_first.reverse();
    assert_eq!(newest_first, steps.items());
    assert_eq!(it.team.owner.get(format!("{path}?cursor=pos_99999999999")).await.ok()["items"], json!([]));
    it.team.owner.get(format!("{path}?cursor=7")).await.refused(422).at("cursor");
    let pages = it.team.owner.browser().await.crawl().await;
    assert!(
        pages.values().any(|page| page.contains("Step 30"))
            && !pages[&format!("/runs/{}", run.id())].contains("Step 30")
    );
}

#[tokio::test]
async fn a_workers_run_has_no_steps() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;

    assert!(team.owner.list(format!("{}/transcript", job.path)).await.is_empty());
}
