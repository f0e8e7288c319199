use futures_util::{StreamExt, stream};

use super::*;

fn waits_then_says_how_it_ended(wait: Value) -> impl Fn(&Asked) -> Line {
    move |asked| match asked.results.len() {
        0 => calls("event_wait", wait.clone()),
        _ => says(asked.result(0)["status"].text()),
    }
}

#[tokio::test]
async fn a_parked_turn_outlives_a_crash_and_runs_no_tool_twice() {
    for api in APIS {
        let comment =
            json!({ "repository": github::REPOSITORY, "number": 7, "body": "Waiting for the merge." });
        let script = move |asked: &Asked| match asked.results.len() {
            0 => Line::Calls(vec![
                (
                    "event_wait",
                    json!({ "event_type": "github.pull_request.closed", "match": { "event.number": 7 } }),
                ),
                ("github__comment_on_issue", comment.clone()),
                ("signal_send", json!({ "name": "begun" })),
            ]),
            _ => Line::Says(format!("Merged {}.", asked.result(0)["result"]["event"]["number"])),
        };
        let (mut it, provider) = (Scripted::new(api, script).await, Mock::start().await);
        let github = provider.github(&it.team.admin).await;
        it.team.admin.grant(&github.id, &it.team.agent, json!({ "uses": ["watch", "act"] })).await;
        let run = it.parked(&it.team.trigger().await).await;
        assert_eq!((provider.seen("/repos/").len(), it.signals("begun").await), (1, 1));

        it.server.crash_and_restart().await;
        github.deliver(&github::pull_request("closed", github::REPOSITORY, 7)).await;

        let run = it.ending(&run).await;
        assert_output(&run, "Merged 7.");
        run.assert_has(json!({ "attempts": 1, "usage": { "input_tokens": 20, "output_tokens": 4 } }));
        assert_eq!(
            (provider.seen("/repos/").len(), it.signals("begun").await, it.model.asked().len()),
            (1, 1, 2)
        );
    }
}

#[tokio::test]
async fn a_crash_within_a_step_neither_asks_again_nor_repeats_a_call() {
    let comment = json!({ "repository": github::REPOSITORY, "number": 7, "body": "Once." });
    let script = move |asked: &Asked| match asked.results.len() {
        0 => Line::Calls(vec![
            ("signal_send", json!({ "name": "begun" })),
            ("github__comment_on_issue", comment.clone()),
        ]),
        _ => says(asked.result(1)["error"]["code"].text()),
    };
    let (mut it, provider) = (Scripted::new(Api::Anthropic, script).await, Mock::start().await);
    let github = provider.github(&it.team.admin).await;
    provider.on("/repos/", [Reply::never()]);
    it.team.admin.grant(&github.id, &it.team.agent, json!({ "uses": ["act"] })).await;
    let run = it.team.trigger().await;
    provider.until_seen("/repos/", 1).await;

    it.server.crash_and_restart().await;

    assert_output(&it.ending(&run).await, "outcome_unknown");
    assert_eq!(
        (provider.seen("/repos/").len(), it.signals("begun").await, it.model.asked().len()),
        (1, 1, 2)
    );
}

#[tokio::test]
async fn a_clean_stop_hands_the_run_back_at_no_cost() {
    let mut it =
        Scripted::new(Api::OpenAi, |asked| if asked.number == 0 { Line::Hangs } else { says("Done.") }).await;
    let run = it.team.trigger().await;
    it.model.until_asked(1).await;

    assert!(it.server.terminate().await.success());
    it.server.start_again().await;

    it.ending(&run).await.assert_has(json!({ "output": "Done.", "attempts": 1 }));
}

#[tokio::test]
async fn a_time_out_is_the_calls_result() {
    let wait = json!({ "event_type": "signal.never", "timeout": "200ms" });
    let it = Scripted::new(Api::OpenAi, waits_then_says_how_it_ended(wait)).await;

    assert_output(&it.run().await, "timed_out");
    it.model.last_asked().result(0)["error"]["message"].assert_says("wait again with `after`");
}

#[tokio::test]
async fn two_waits_in_one_step_each_get_their_event_whichever_comes_first() {
    let script = |asked: &Asked| match asked.results.len() {
        0 => Line::Calls(
            ["signal.a", "signal.b"]
                .map(|name| ("event_wait", json!({ "event_type": name, "after": "now" })))
                .into(),
        ),
        _ => Line::Says([0, 1].map(|call| asked.result(call)["result"]["event"]["n"].to_string()).concat()),
    };
    let it = Scripted::new(Api::Anthropic, script).await;
    let run = it.parked(&it.team.trigger().await).await;

    it.team.admin.signal("b", json!({ "n": 2 })).await;
    it.team.admin.signal("a", json!({ "n": 1 })).await;

    assert_output(&it.ending(&run).await, "12");
}

#[tokio::test]
async fn a_question_is_asked_and_its_answer_comes_back() {
    let script = |asked: &Asked| match asked.results.len() {
        0 => {
            calls("interaction_open", json!({ "kind": "approval", "prompt": "Ship it?", "targets": ["ada"] }))
        }
        1 => calls(
            "event_wait",
            json!({ "event_type": "interaction.resolved", "source_id": asked.result(0)["id"] }),
        ),
        _ => says(asked.result(1)["result"]["event"]["answer"].text()),
    };
    let it = Scripted::new(Api::OpenAi, script).await;
    let ada = it.team.admin.person("ada").await;
    let run = it.parked(&it.team.trigger().await).await;

    let question = ada.list("/v1/interactions").await.remove(0);
    ada.post(format!("/v1/interactions/{}/respond", question.id()), json!({ "answer": "approved" }))
        .await
        .ok();

    assert_output(&it.ending(&run).await, "approved");
    assert_eq!(it.team.ledger().await, ["succeeded"]);
}

#[tokio::test]
async fn a_message_that_interrupts_a_wait_follows_that_calls_result() {
    for api in APIS {
        let wait = json!({ "event_type": "signal.never", "interruptible": true });
        let it = Scripted::new(api, waits_then_says_how_it_ended(wait)).await;
        let run = it.parked(&it.team.trigger().await).await;

        it.team.say(run["session_id"].text(), "Stop that.").await;

        assert_output(&it.ending(&run).await, "interrupted");
        let texts = it.model.last_asked().texts;
        assert!(
            texts.len() == 2 && texts[0].1.ends_with("Begin.") && texts[1].1.ends_with("Stop that."),
            "{texts:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_thousand_parked_turns_hold_nothing() {
    const TURNS: usize = 1000;
    let mut it =
        Scripted::new(Api::OpenAi, waits_then_says_how_it_ended(json!({ "event_type": "signal.go" }))).await;
    it.set(json!({ "tools": ["event_wait"] })).await;
    let count = async |team: &Team, state: &str| team.ledger().await.iter().filter(|it| *it == state).count();

    stream::iter(0..TURNS).for_each_concurrent(8, async |_| drop(it.team.trigger().await)).await;
    it.model.until_asked(TURNS).await;
    // Far fewer than this can be under way at once, so none of them kept its place.
    eventually("all to park", async || (count(&it.team, "running parked").await == TURNS).then_some(()))
        .await;

    assert!(it.team.runs().await.items().iter().all(|run| run["lease_expires_at"].is_null()));
    assert!(it.server.count_in_proc("fd") < 100 && it.server.count_in_proc("task") < 100);
    it.server.crash_and_restart().await;
    it.team.admin.signal("go", json!({})).await;
    it.model.until_asked(2 * TURNS).await;
    eventually("all to end", async || (count(&it.team, "succeeded").await == TURNS).then_some(())).await;
}
