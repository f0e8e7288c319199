//! Answers that the model did not finish.

use super::*;

/// Each way for an answer to end badly, with the code and the words that its run fails with.
fn endings(api: Api) -> Vec<(Value, &'static str, &'static str)> {
    let field = match api {
        Api::OpenAi => "finish_reason",
        Api::Responses => "status",
        Api::Anthropic => "stop_reason",
    };
    let incomplete = |reason| json!({ "status": "incomplete", "incomplete_details": { "reason": reason } });
    let refusal = json!([{ "type": "refusal", "refusal": "No." }]);
    let failing = |reason: Value, words| (json!({ field: reason }), "model_failed", words);
    let mut endings = vec![
        failing(json!("error"), "stopped with `error`"),
        failing(json!(format!("new_{KEY}")), "stopped with `new_[key]`"),
        failing(json!(null), "no reason"),
    ];
    endings.extend(match api {
        Api::OpenAi => vec![
            failing(json!("length"), "`max_tokens`"),
            failing(json!("content_filter"), "content filter"),
            (json!({ field: "content_filter", "message": null }), "model_failed", "content filter"),
            (json!({ field: "stop", "message": { "refusal": "No." } }), "model_failed", "refused"),
            (json!({ field: "tool_calls", "message": { "tool_calls": [] } }), "model_failed", "no call"),
            (json!({ field: "stop", "message": { "content": refusal } }), "model_failed", "refused"),
            (json!({ field: "model_length" }), "context_exceeded", "context window"),
        ],
        Api::Responses => vec![
            (incomplete("max_output_tokens"), "model_failed", "`max_tokens`"),
            (incomplete("content_filter"), "model_failed", "content filter"),
            (incomplete("tired"), "model_failed", "stopped with `tired`"),
            (json!({ "output": [{ "type": "message", "content": refusal }] }), "model_failed", "refused"),
        ],
        Api::Anthropic => vec![
            failing(json!("max_tokens"), "`max_tokens`"),
            failing(json!("refusal"), "refused"),
            failing(json!("pause_turn"), "stopped with `pause_turn`"),
            (json!({ field: "model_context_window_exceeded" }), "context_exceeded", "context window"),
            (json!({ field: "tool_use", "content": [] }), "model_failed", "no call"),
        ],
    });
    endings
}

/// Has the model give this answer with each of the endings, in a run each.
async fn assert_each_ending_fails(api: Api, answer: fn() -> Line) -> Scripted {
    let script = move |asked: &Asked| match endings(api).get(asked.number) {
        Some((fields, ..)) if asked.results.is_empty() => answer().with(fields.clone()),
        _ => says("Done."),
    };
    let it = Scripted::new(api, script).await;
    for (_, code, words) in endings(api) {
        let run = it.run().await;

        let usage = json!({ "input_tokens": 10, "output_tokens": 2 });
        run.assert_has(
            json!({ "state": "failed", "output": null, "error": { "code": code }, "usage": usage }),
        );
        run["error"]["message"].assert_says(words);
    }
    it
}

#[tokio::test]
async fn an_unfinished_answer_fails_its_run_and_is_paid_for() {
    for api in APIS {
        assert_each_ending_fails(api, || says("It is safe to merge unless")).await;
    }
}

#[tokio::test]
async fn no_call_in_an_unfinished_answer_is_made() {
    for api in APIS {
        let answer = || Line::Calls(vec![("signal_send", json!({ "name": "merge" })); 2]);

        let it = assert_each_ending_fails(api, answer).await;

        assert_eq!(it.signals("merge").await, 0);
    }
}

#[tokio::test]
async fn the_other_words_for_a_finished_answer_are_taken() {
    for (api, fields) in [
        (Api::OpenAi, json!({ "finish_reason": "stop" })),
        (Api::OpenAi, json!({ "finish_reason": "eos" })),
        (Api::Anthropic, json!({ "stop_reason": "stop_sequence" })),
    ] {
        let script = move |asked: &Asked| match asked.number {
            0 => calls("signal_send", json!({ "name": "merge" })).with(fields.clone()),
            _ => says("Done.").with(fields.clone()),
        };
        let it = Scripted::new(api, script).await;

        assert_output(&it.run().await, "Done.");
        assert_eq!(it.signals("merge").await, 1);
    }
}
