//! `send_message`, and replies.

use super::*;

const MARKUP: &str = "a < b & <!channel> <@U1> <https://example.com|here> &amp; *bold*";
const ESCAPED: &str =
    "a &lt; b &amp; &lt;!channel&gt; &lt;@U1&gt; &lt;https://example.com|here&gt; &amp;amp; *bold*";

fn posted() -> Value {
    json!({ "ok": true, "channel": "C1", "ts": "5.000500", "message": { "text": "hello" } })
}

fn hello() -> Value {
    json!({ "conversation_id": "C1", "text": "hello" })
}

/// Answers each request, and gives what was posted.
async fn replies(cases: impl IntoIterator<Item = (String, Value)>) -> Vec<Value> {
    let replying =
        |(body, reply)| fixture(body).with(json!({ "reply": reply, "provider": [answer(POST, posted())] }));
    let reports = run_fixtures("slack", &cases.into_iter().map(replying).collect::<Vec<_>>()).await;
    reports.iter().map(|report| report["calls"].items().last().unwrap()["body"].clone()).collect()
}

#[tokio::test]
async fn a_message_is_posted_as_literal_text_and_only_its_ids_come_back() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    slack.api.on(POST, [Reply::ok(posted())]);
    let input = json!({ "conversation_id": " C1\n", "thread_id": "1.000100 ", "text": MARKUP });

    let action = slack.integration.act("send_message", input).await.ok();

    assert_eq!(
        action["output"],
        json!({ "conversation_id": "C1", "thread_id": "1.000100", "message_id": "5.000500" })
    );
    let sent = &slack.api.seen(POST)[0];
    assert_eq!(sent.header("authorization"), format!("Bearer {BOT_TOKEN}"));
    let arguments = json!({
        "channel": "C1",
        "thread_ts": "1.000100",
        "text": ESCAPED,
        "mrkdwn": false,
        "parse": "none",
        "unfurl_links": false,
        "unfurl_media": false,
    });
    assert_eq!(sent.json(), arguments);
}

#[tokio::test]
async fn wrong_input_is_refused_by_name_and_nothing_is_sent() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;

    for (change, reason) in [
        (json!({ "blocks": [] }), "`blocks`"),
        (json!({ "conversation_id": null }), "`conversation_id` is missing"),
        (json!({ "conversation_id": " " }), "a chat's id"),
        (json!({ "text": ["hello"] }), "`text` must be a string"),
        (json!({ "text": " \n" }), "`text` is empty"),
        (json!({ "text": "&".repeat(8001) }), "40000"),
        (json!({ "thread_id": 1.0001 }), "`thread_id` must be a string"),
        (json!({ "thread_id": "p1767225600000100" }), "timestamp"),
    ] {
        let answer = slack.integration.act("send_message", hello().with(change)).await;
        answer.refused(422).code("invalid_input").saying(reason);
    }
    assert!(slack.api.seen("/").is_empty());
}

#[tokio::test]
async fn each_of_slacks_failures_says_whether_the_message_may_have_gone_and_is_not_resent() {
    let server = Server::start().await;
    let error = |code| Reply::ok(slack_error(code));
    let missing_scope = Reply::ok(slack_error("missing_scope").with(json!({ "needed": "chat:write" })));
    let throttled = |status| Reply::json(status, slack_error("ratelimited")).header("retry-after", "30");

    for (reply, status, code, reason) in [
        (error("not_in_channel"), 422, "provider_refused", "invite the app"),
        (error("is_archived"), 422, "provider_refused", "is_archived"),
        (Reply::json(401, slack_error("invalid_auth")), 422, "provider_refused", "bot_token"),
        (missing_scope, 422, "provider_refused", "chat:write"),
        (Reply::json(404, Value::Null), 422, "provider_refused", "404"),
        (error("service_unavailable"), 503, "provider_unavailable", "service_unavailable"),
        (error("internal_error"), 409, "outcome_unknown", "internal_error"),
        (error("fatal_error"), 409, "outcome_unknown", "fatal_error"),
        (Reply::ok(json!("<html>")), 409, "outcome_unknown", "200"),
        (Reply::json(504, Value::Null), 409, "outcome_unknown", "504"),
        (throttled(429), 429, "throttled", "30"),
        (throttled(200), 429, "throttled", "30"),
    ] {
        let slack = Slack::connect(&server).await;
        slack.api.on(POST, [reply]);
        slack.integration.act("send_message", hello()).await.refused(status).code(code).saying(reason);
        assert_eq!(slack.api.seen(POST).len(), 1, "{reason}");
    }
}

#[tokio::test]
async fn a_short_rate_limit_is_waited_out() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    slack.api.on(
        POST,
        [Reply::json(429, slack_error("ratelimited")).header("retry-after", "1"), Reply::ok(posted())],
    );

    slack.integration.act("send_message", hello()).await.ok().assert_has(json!({ "status": "succeeded" }));

    assert_eq!(slack.api.seen(POST).len(), 2);
}

#[tokio::test]
async fn a_reply_goes_to_the_same_chat_and_thread_as_literal_text() {
    let bodies = [
        callback(mention("C1").with(json!({ "ts": "3.000300" }))).to_string(),
        callback(message("D1", "im").with(json!({ "thread_ts": "1.000100" }))).to_string(),
        interaction(&press("C2", json!({}))),
        command("C3"),
    ];

    let sent = replies(bodies.map(|body| (body, json!({ "text": MARKUP })))).await;

    json!(sent).assert_has(json!([
        { "channel": "C1", "thread_ts": "3.000300", "text": ESCAPED, "mrkdwn": false, "blocks": null },
        { "channel": "D1", "thread_ts": "1.000100" },
        { "channel": "C2", "thread_ts": "2.000200" },
        { "channel": "C3", "thread_ts": null },
    ]));
}

#[tokio::test]
async fn a_press_brings_back_the_value_of_a_replys_button_and_of_no_other() {
    let buttons = json!([{ "label": "<!here> Yes", "value": "q1:yes" }, { "label": "No", "value": "q1:no" }]);

    let sent = replies([(command("C1"), json!({ "text": MARKUP, "buttons": buttons }))]).await;

    let blocks = &sent[0]["blocks"];
    blocks.assert_has(json!([
        { "type": "section", "text": { "type": "plain_text", "text": ESCAPED } },
        {
            "type": "actions",
            "elements": [{ "text": { "text": "&lt;!here&gt; Yes" } }, { "text": { "text": "No" } }],
        },
    ]));
    let [yes, no] = blocks[1]["elements"].items() else { unreachable!() };
    assert_ne!(yes["action_id"], no["action_id"]);
    let foreign = yes.clone().with(json!({ "action_id": "approve" }));
    let presses = [(yes.clone(), json!("q1:yes")), (no.clone(), json!("q1:no")), (foreign, Value::Null)];
    assert_envelopes(presses.map(|(button, value)| {
        (fixture(interaction(&press("C1", button))), json!({ "button_value": value }))
    }))
    .await;
}

#[tokio::test]
async fn a_long_question_with_many_buttons_keeps_within_the_limits_of_blocks() {
    let button = |index: usize| json!({ "label": "é".repeat(100), "value": index.to_string() });
    let reply =
        json!({ "text": format!("x{}", "&".repeat(700)), "buttons": (0..26).map(button).collect::<Value>() });

    let sent = replies([(command("C1"), reply)]).await;

    let button = json!({ "text": { "text": format!("{}…", "é".repeat(74)) } });
    sent[0]["blocks"].assert_has(json!([
        { "text": { "text": format!("x{}", "&amp;".repeat(599)) } },
        { "text": { "text": "&amp;".repeat(101) } },
        { "elements": vec![&button; 25] },
        { "elements": [button] },
    ]));
}

#[tokio::test]
async fn a_post_and_the_event_that_brings_it_back_have_the_same_echo_key() {
    let answers = json!({ "provider": provider([answer(POST, posted())]) });
    let echo = |channel: &str, ts: &str| {
        fixture(callback(message(channel, "channel").with(json!({ "user": "UBOT", "ts": ts }))))
    };
    let action = json!({ "request": null, "action": { "name": "send_message", "input": hello() } });

    let reports = run_fixtures(
        "slack",
        &[
            fixture("").with(action).with(answers.clone()),
            fixture(command("C1")).with(json!({ "reply": { "text": "hello" } })).with(answers),
            echo("C1", "5.000500"),
            echo("C1", "5.000501"),
            echo("C2", "5.000500"),
        ],
    )
    .await;

    let key = reports[0]["hints"]["echo_key"].text();
    assert_eq!(reports[1]["hints"]["echo_key"], key);
    let echoes = reports[2..].iter().map(|report| report["events"][0]["hints"]["echo_key"].text() == key);
    assert_eq!(Vec::from_iter(echoes), [true, false, false]);
}
