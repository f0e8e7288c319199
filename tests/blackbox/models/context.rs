use super::*;

fn conversation_bytes(asked: &Asked) -> usize {
    asked.body.get("messages").unwrap_or(&asked.body["input"]).to_string().len()
}

#[tokio::test]
async fn a_later_run_sees_the_thread_and_a_long_one_loses_its_start() {
    for api in APIS {
        let it = Scripted::new(api, |asked| Line::Says(format!("Answer {}.", asked.number))).await;
        it.set(json!({ "context_tokens": 4000, "tools": [] })).await;
        let session = it.run().await["session_id"].text().to_owned();

        for turn in 1..=8 {
            let said = it.team.say(&session, &format!("Turn {turn}. {}", "word ".repeat(400))).await;
            assert_output(&it.ending(&json!({ "id": said["run_id"] })).await, &format!("Answer {turn}."));
        }

        let (early, late) = (&it.model.asked()[1], it.model.last_asked());
        assert!(early.texts[0].1.ends_with("Begin.") && early.texts[1] == (true, "Answer 0.".into()));
        let text = late.user_text();
        assert!(text.contains("left out") && text.contains("Turn 7.") && text.contains("Turn 8."), "{text}");
        assert!(!text.contains("Turn 1.") && conversation_bytes(&late) < 4000 * 3);
    }
}

#[tokio::test]
async fn a_prompt_that_fits_is_not_cut() {
    let it = Scripted::new(Api::OpenAi, |_| says("Read.")).await;
    it.set(json!({ "context_tokens": 6000, "tools": [] })).await;

    let prompt = format!("{}The end.", "word ".repeat(2000));
    let run = it.team.try_trigger(json!({ "prompt": prompt })).await.created();

    assert_output(&it.ending(&run).await, "Read.");
    assert!(it.model.last_asked().user_text().ends_with(&prompt));
}

#[tokio::test]
async fn a_long_run_keeps_its_prompt_and_its_latest_steps() {
    for api in APIS {
        let script = |asked: &Asked| match asked.number {
            0 => calls("file_put", json!({ "name": "big", "text": "word ".repeat(20_000) })),
            1..10 => calls("file_get", json!({ "name": "big" })),
            _ => says("Done."),
        };
        let it = Scripted::new(api, script).await;
        it.set(json!({ "context_tokens": 6000, "tools": ["file_put", "file_get"] })).await;

        assert_output(&it.run().await, "Done.");

        let asked = it.model.last_asked();
        assert!(
            asked.user_text().contains("Begin.")
                && asked.user_text().contains("They called: file_get, file_put")
        );
        assert!((2..9).contains(&asked.results.len()) && conversation_bytes(&asked) < 6000 * 3);
        assert!(asked.result(0)["text"].text().ends_with('…'));
    }
}

#[tokio::test]
async fn a_prompt_that_the_model_finds_too_long_is_cut_until_it_fits_or_cannot() {
    for api in APIS {
        let script =
            |asked: &Asked| if conversation_bytes(asked) > 20_000 { Line::Overflows } else { says("Fits.") };
        let it = Scripted::new(api, script).await;

        let run = it.team.try_trigger(json!({ "prompt": "word ".repeat(20_000) })).await.created();
        assert_output(&it.ending(&run).await, "Fits.");
        assert!(it.model.asked().len() > 1);

        it.team.change_agent(json!({ "system_prompt": "rule ".repeat(5000) })).await;
        let never = Model::start(api, |_| Line::Overflows).await;
        it.set(never.runtime()).await;
        it.run().await.assert_has(json!({ "error": { "code": "context_exceeded" } }));
    }
}

#[tokio::test]
async fn each_vendors_words_for_an_overflow_are_known() {
    let it = Scripted::without_model().await;
    let others = [
        "Input is too long for requested model.",
        "This model's maximum prompt length is 8 but the request contains 9 tokens.",
        "Please reduce the length of the messages or completion.",
        "Your request exceeded model token limit: 8",
        "Range of input length should be [1, 8]",
        "the request exceeds the available context size",
    ];
    let vendors = [Vendor::Gemini, Vendor::Mistral].map(|vendor| (vendor, None));
    for (vendor, words) in vendors.into_iter().chain(others.map(|words| (Vendor::Local, Some(words)))) {
        let script = move |asked: &Asked| match conversation_bytes(asked) {
            ..20_000 => says("Fits."),
            _ => words.map_or(Line::Overflows, |words| Line::Fails(400, words)),
        };
        let model = Model::start(vendor, script).await;
        it.set(model.runtime()).await;

        let run = it.team.try_trigger(json!({ "prompt": "word ".repeat(20_000) })).await.created();

        assert_output(&it.ending(&run).await, "Fits.");
    }
}
