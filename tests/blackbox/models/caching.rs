//! Each step's prompt starts with the last one, so that the endpoint finds it in its cache.

use super::*;

/// Counts the requests that did not find all of the one before in the cache.
fn misses(asked: &[Asked]) -> usize {
    asked.windows(2).filter(|pair| pair[1].cached_blocks < pair[0].blocks).count()
}

#[tokio::test]
async fn each_of_fifty_steps_finds_the_last_in_the_cache() {
    for api in APIS {
        let script = |asked: &Asked| match asked.number {
            5 => Line::Calls(vec![("whoami", json!({})); 30]),
            10 => calls("event_wait", json!({ "event_type": "signal.go" })),
            step @ 0..49 => calls("memory_put", json!({ "key": format!("note-{step}"), "value": step })),
            _ => says("Done."),
        };
        let it = Scripted::new(api, script).await;
        let run = it.parked(&it.team.trigger().await).await;
        it.team.admin.signal("go", json!({})).await;

        assert_output(&it.ending(&run).await, "Done.");
        assert_eq!((it.model.asked().len(), misses(&it.model.asked())), (50, 0), "{api:?}");
    }
}

#[tokio::test]
async fn another_run_on_claude_finds_the_tools_and_the_system_prompt_in_the_cache() {
    let it = Scripted::new(Api::Anthropic, |_| says("Done.")).await;

    for prompt in ["One.", "Two."] {
        it.ending(&it.team.try_trigger(json!({ "prompt": prompt })).await.created()).await;
    }

    let asked = it.model.last_asked();
    assert_eq!(asked.cached_blocks, asked.blocks - 1);
}

#[tokio::test]
async fn a_run_that_outgrows_its_context_is_cut_seldom_and_keeps_its_reasoning_between_cuts() {
    for vendor in [Vendor::Claude, Vendor::OpenAi, Vendor::Gemini] {
        let script = |asked: &Asked| match asked.number {
            0 => calls("file_put", json!({ "name": "notes", "text": "word ".repeat(150) })),
            1..40 => calls("file_get", json!({ "name": "notes" })),
            _ => says("Done."),
        };
        let it = Scripted::new(vendor, script).await;
        it.set(json!({ "context_tokens": 8000, "tools": ["file_put", "file_get"] })).await;

        assert_output(&it.run().await, "Done.");

        let asked = it.model.asked();
        let forgetful = asked[1..].iter().filter(|asked| asked.reasoned == 0).count();
        assert!((2..=8).contains(&misses(&asked)), "{vendor:?} missed {} times", misses(&asked));
        assert_eq!(forgetful, if vendor == Vendor::Claude { misses(&asked) } else { 0 });
    }
}

#[tokio::test]
async fn the_cache_control_option_sets_claudes_markers() {
    let it = Scripted::new(Api::Anthropic, |_| says("Done.")).await;
    let marker = json!({ "type": "ephemeral", "ttl": "1h" });

    it.set(json!({ "options": { "cache_control": marker } })).await;
    assert_output(&it.run().await, "Done.");
    assert_eq!(it.model.last_asked().body["system"][0]["cache_control"], marker);

    it.set(json!({ "options": { "cache_control": null } })).await;
    assert_output(&it.run().await, "Done.");
    assert!(!it.model.last_asked().text.contains("cache_control"));
}

#[tokio::test]
async fn cached_tokens_are_read_from_each_vendors_count() {
    let details = json!({ "cached_tokens": 70, "cache_write_tokens": 20 });
    let chat = |more: Value| json!({ "prompt_tokens": 100, "completion_tokens": 5 }).with(more);
    let claude = json!({
        "input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20, "output_tokens": 5,
    });
    let responses = json!({ "input_tokens": 100, "input_tokens_details": details, "output_tokens": 5 });
    let it = Scripted::without_model().await;

    for (api, usage, [cached, written, output]) in [
        (Api::Anthropic, claude, [70, 20, 5]),
        (Api::Responses, responses, [70, 20, 5]),
        (Api::OpenAi, chat(json!({ "prompt_tokens_details": details })), [70, 20, 5]),
        (Api::OpenAi, chat(json!({ "prompt_cache_hit_tokens": 70 })), [70, 0, 5]),
        (Api::OpenAi, chat(json!({ "prompt_tokens_details": null, "total_tokens": 140 })), [0, 0, 40]),
        (Api::OpenAi, chat(json!({ "prompt_tokens_details": { "cached_tokens": 999 } })), [100, 0, 5]),
    ] {
        let choices = json!([{ "message": { "content": "Done." }, "finish_reason": "stop" }]);
        let script = move |_: &Asked| match api {
            Api::OpenAi => responds(200, json!({ "choices": choices, "usage": usage })),
            _ => says("Done.").with(json!({ "usage": usage })),
        };
        let model = Model::start(api, script).await;
        it.set(model.runtime()).await;

        it.run().await["usage"].assert_has(json!({
            "input_tokens": 100, "cached_input_tokens": cached, "cache_write_tokens": written,
            "output_tokens": output,
        }));
    }
}
