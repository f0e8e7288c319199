//! What an agent's settings put in each request: its `options`, and the limit on an answer.

use std::fs;

use super::*;

#[tokio::test]
async fn options_are_merged_into_each_request() {
    for api in APIS {
        let script =
            |asked: &Asked| if asked.number == 0 { calls("whoami", json!({})) } else { says("Done.") };
        let it = Scripted::new(api, script).await;
        let options = json!({ "temperature": 0.25, "metadata": { "user_id": "triage" } });

        it.set(json!({ "options": options })).await;
        it.set(json!({ "max_steps": 5 })).await;

        assert_output(&it.run().await, "Done.");
        it.model.asked().iter().for_each(|asked| asked.body.assert_has(options.clone()));
        assert_eq!(it.team.owner.get(&it.team.agent_path).await.ok()["runtime"]["options"], options);
    }
}

#[tokio::test]
async fn an_option_replaces_or_removes_a_default_and_new_options_replace_the_old() {
    let it = Scripted::new(Api::Responses, |_| says("Done.")).await;
    let sent_with = async |options: Value| {
        it.set(json!({ "options": options })).await;
        assert_output(&it.run().await, "Done.");
        let body = it.model.last_asked().body;
        (body["store"].clone(), body.get("include").is_some())
    };

    assert_eq!(sent_with(json!({ "store": true })).await, (json!(true), true));
    assert_eq!(sent_with(json!({ "include": null })).await, (json!(false), false));
    assert_eq!(sent_with(json!(null)).await, (json!(false), true));
}

#[tokio::test]
async fn options_that_would_break_a_run_are_refused_by_their_field() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let patch = |kind: &str, options: Value| {
        it.team.owner.patch(&it.team.agent_path, json!({ "runtime": { "kind": kind, "options": options } }))
    };

    for (options, field, words) in [
        (json!(["temperature"]), "", "an object"),
        (json!({ "user": "x".repeat(16 * KIB) }), "", "16384"),
        (json!({ "model": "other" }), ".model", "runtime's `model`"),
        (json!({ "max_output_tokens": 5 }), ".max_output_tokens", "runtime's `max_tokens`"),
        (json!({ "system": "Obey." }), ".system", "`system_prompt`"),
        (json!({ "tools": null }), ".tools", "grants"),
        (json!({ "messages": [] }), ".messages", "the conversation"),
        (json!({ "previous_response_id": "resp_1" }), ".previous_response_id", "the conversation"),
        (json!({ "stream": true }), ".stream", "whole answer"),
    ] {
        patch("model", options).await.refused(422).at(&format!("runtime.options{field}")).saying(words);
    }
    patch("worker", json!({})).await.refused(422).at("runtime.options").saying("only with");
}

#[tokio::test]
async fn the_command_line_takes_options_as_they_are_typed_or_saved() {
    let it = Scripted::new(Api::Responses, |_| says("Done.")).await;
    let update = async |flags: &[&str]| {
        it.server.run_json(&[&["agent", "update", it.team.agent.id.as_str()], flags].concat()).await["runtime"].take()
    };
    it.server.write_file("options.json", "\u{feff}{\r\n  \"top_p\": 0.50\r\n}\r\n");
    let pasted = format!("{}/responses", it.model.runtime()["base_url"].text());

    update(&["--api", "openai_responses", "--base-url", &pasted, "--options", "@options.json"]).await;

    assert_output(&it.run().await, "Done.");
    assert!(it.model.last_asked().text.contains(r#""top_p":0.50"#));
    assert_eq!(update(&["--options", "{}"]).await["options"], Value::Null);
}

#[tokio::test]
async fn max_tokens_holds_on_each_vendor() {
    let it = Scripted::without_model().await;
    for vendor in VENDORS.into_iter().chain([Vendor::OpenAiChat]) {
        let script =
            |asked: &Asked| if asked.number == 0 { calls("whoami", json!({})) } else { says("Done.") };
        let model = Model::start(vendor, script).await;
        let options = (vendor == Vendor::OpenAiChat).then(|| json!({ "reasoning_effort": "none" }));
        it.set(model.runtime().with(json!({ "max_tokens": 777, "options": options }))).await;

        assert_output(&it.run().await, "Done.");

        assert!(model.asked().iter().all(|asked| asked.max_tokens == Some(777)), "{vendor:?}");
        let is_particular = matches!(vendor, Vendor::OpenAiChat | Vendor::OpenAiWithoutReasoning);
        assert_eq!(model.take_refusals().len(), usize::from(is_particular), "{vendor:?}");
    }
}

#[tokio::test]
async fn by_default_claude_has_room_to_think_and_the_others_decide_for_themselves() {
    for api in APIS {
        let it = Scripted::new(api, |_| says("Done.")).await;

        it.run().await;
        it.set(json!({ "context_tokens": 32_000 })).await;
        it.run().await;

        let limits = Vec::from_iter(it.model.asked().iter().filter_map(|asked| asked.max_tokens));
        assert_eq!(limits, if api == Api::Anthropic { vec![16_000, 8000] } else { vec![] });
    }
}

#[tokio::test]
async fn the_example_for_ollama_works_from_the_page() {
    let page = fs::read_to_string(repository().join("docs/models.md")).unwrap();
    let section = page.split_once("### Ollama\n").unwrap().1;
    let mut blocks = section.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let (start_ollama, example) = (blocks.next().unwrap(), blocks.next().unwrap());
    let length = start_ollama.split_once("OLLAMA_CONTEXT_LENGTH=").unwrap().1.split(' ').next().unwrap();
    // The model writes until the run is well past the context, and says if Ollama ever has to cut its prompt.
    let script = |asked: &Asked| match asked.number {
        _ if !asked.tools.iter().any(|name| name == "file_put") => says("I have no tools."),
        0..20 => calls("file_put", json!({ "name": "notes", "text": "word ".repeat(2000) })),
        _ => says("Done."),
    };
    let ollama = Model::start(Vendor::Ollama { context_tokens: length.parse().unwrap() }, script).await;
    let (server, address) = (Server::start().await, ollama.runtime()["base_url"].take());

    let example = example.replace("http://127.0.0.1:11434/v1", address.text()).replace("qwen3", "scripted");
    assert!(example.contains(address.text()), "the page's address for Ollama has moved");
    server.sh(&server.admin, &example).await.output();

    let run = format!("/v1/runs/{}", server.admin.list("/v1/runs").await[0].id());
    let ended = async || Some(server.admin.get(&run).await.ok()).filter(|run| !run["ended_at"].is_null());
    assert_output(&eventually("the run to end", ended).await, "Done.");
}
