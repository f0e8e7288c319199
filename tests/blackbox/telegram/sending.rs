//! Replies, on fixtures, and `send_message`, against a stand-in for the Bot API.

use super::*;

fn sent() -> Value {
    json!({ "ok": true, "result": { "message_id": 13, "text": "the salaries" } })
}

fn failure(code: u16, description: &str, parameters: Value) -> Reply {
    Reply::json(
        code,
        json!({ "ok": false, "error_code": code, "description": description, "parameters": parameters }),
    )
}

/// A fixture has no network, so these calls reach only its own `provider`.
fn replying(update: Value, reply: Value) -> Value {
    fixture(update)
        .with(json!({ "reply": reply, "provider": [{ "url": "https://api.telegram.org/", "body": sent() }] }))
}

fn hello() -> Value {
    json!({ "conversation_id": GROUP.to_string(), "text": "hello" })
}

#[tokio::test]
async fn only_a_topic_is_a_thread_and_a_chain_of_replies_is_not() {
    let forum = group().with(json!({ "is_forum": true }));
    let places = [
        (json!({}), None),
        (json!({ "is_topic_message": false }), None),
        (json!({ "chat": forum }), None),
        (json!({ "chat": forum, "is_topic_message": true }), Some(11)),
        (json!({ "chat": direct_chat(), "is_topic_message": true }), Some(11)),
    ];
    let mut cases = Vec::new();
    for (place, topic) in places {
        let said = message(json!({ "message_thread_id": 11, "text": "ok" })).with(place);
        let pressed = update("callback_query", press(said.clone(), "x"));
        for update in [update("message", said.clone()), update("edited_message", said), pressed] {
            cases.push((replying(update, json!({ "text": "done" })), topic));
        }
    }

    let (fixtures, topics): (Vec<_>, Vec<Option<i64>>) = cases.into_iter().unzip();
    for (report, topic) in run_fixtures("telegram", &fixtures).await.iter().zip(topics) {
        assert_eq!(report["events"][0]["meta"]["thread_id"], json!(topic.map(|topic| topic.to_string())));
        let parameters = &report["calls"][0]["body"];
        assert_eq!(parameters["text"], "done");
        assert_eq!(parameters.get("message_thread_id"), topic.map(Value::from).as_ref(), "{report:#}");
    }
}

#[tokio::test]
async fn a_reply_goes_back_to_where_the_message_came_from() {
    let from = |field: &str, fields: Value| {
        replying(update(field, message(fields.with(json!({ "text": "hi" })))), json!({ "text": "done" }))
    };
    let refused = json!({ "expect": { "error": { "code": "invalid_input" }, "calls": [] } });
    let fixtures = [
        from("message", json!({})),
        from("message", json!({ "chat": direct_chat() })),
        from("business_message", json!({ "chat": direct_chat(), "business_connection_id": "Bc-1" })),
        from("message", json!({ "direct_messages_topic": { "topic_id": 5 } })),
        from("guest_message", json!({ "guest_query_id": "77" })),
        from("message", json!({ "message_id": 0, "ephemeral_message_id": 3 })).with(refused),
    ];

    let reports = run_fixtures("telegram", &fixtures).await;

    let quoting = json!({ "message_id": 12, "allow_sending_without_reply": true });
    let article = json!({ "type": "article", "input_message_content": { "message_text": "done" } });
    let calls = [
        ("sendMessage", json!({ "chat_id": GROUP, "reply_parameters": quoting })),
        ("sendMessage", json!({ "chat_id": ADA, "reply_parameters": null, "business_connection_id": null })),
        ("sendMessage", json!({ "chat_id": ADA, "business_connection_id": "Bc-1" })),
        ("sendMessage", json!({ "chat_id": GROUP, "direct_messages_topic_id": 5 })),
        ("answerGuestQuery", json!({ "chat_id": null, "guest_query_id": "77", "result": article })),
    ];
    for (report, (method, body)) in reports.iter().zip(calls) {
        let url = format!("https://api.telegram.org/bot{BOT_TOKEN}/{method}");
        report["calls"].assert_has(json!([{ "method": "POST", "url": url, "body": body }]));
    }
}

#[tokio::test]
async fn only_the_buttons_of_a_reply_bring_back_a_value() {
    let value = "v".repeat(48);
    let question = json!({ "text": "Ship?", "buttons": [{ "label": "Yes", "value": value }] });
    let asked =
        run_fixtures("telegram", &[replying(update("message", message(json!({ "text": "hi" }))), question)])
            .await;
    let button = &asked[0]["calls"][0]["body"]["reply_markup"]["inline_keyboard"][0][0];
    assert_eq!(button["text"], "Yes");
    assert!(button["callback_data"].text().len() <= 64);

    let presses = [button["callback_data"].text(), &value]
        .map(|data| fixture(update("callback_query", press(message(json!({ "from": bot() })), data))));
    let reports = run_fixtures("telegram", &presses).await;

    reports[0]["events"].assert_has(json!([{ "button_value": value }]));
    reports[1]["events"].assert_has(json!([{ "button_value": null }]));
}

#[tokio::test]
async fn a_message_is_sent_as_it_is_written_and_notifies_nobody() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    api.on("/", [Reply::ok(sent())]);
    let text = "😀 @ada *a* <b>_b_</b> ada@example.com @ {bot_token}";

    let action =
        telegram.act("send_message", hello().with(json!({ "text": text, "thread_id": " 11" }))).await.ok();
    telegram.act("send_message", json!({ "conversation_id": ADA, "text": "@ada ".repeat(150) })).await.ok();

    let receipt = json!({ "conversation_id": GROUP.to_string(), "thread_id": "11", "message_id": "13" });
    assert_eq!(action["output"], receipt);
    let calls = api.seen(&format!("/bot{BOT_TOKEN}/sendMessage"));
    assert_eq!(
        calls[0].json(),
        json!({
            "chat_id": GROUP,
            "message_thread_id": 11,
            "text": text,
            "entities": [{ "type": "code", "offset": 3, "length": 4 }],
            "link_preview_options": { "is_disabled": true },
        })
    );
    let entities = &calls[1].json()["entities"];
    assert_eq!(entities.items().len(), 100);
    entities[99].assert_has(json!({ "offset": 495, "length": 254 }));
}

#[tokio::test]
async fn wrong_input_is_refused_by_name_and_nothing_is_sent() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;

    for (input, reason) in [
        (hello().with(json!({ "parse_mode": "HTML" })), "parse_mode"),
        (json!({ "text": "hello" }), "conversation_id"),
        (hello().with(json!({ "conversation_id": "../getMe" })), "conversation_id"),
        (hello().with(json!({ "conversation_id": "business::1" })), "conversation_id"),
        (hello().with(json!({ "thread_id": "general" })), "thread_id"),
        (hello().with(json!({ "text": ["hello"] })), "text"),
        (hello().with(json!({ "text": " \n" })), "empty"),
        (hello().with(json!({ "text": "😀".repeat(2049) })), "4096"),
    ] {
        telegram.act("send_message", input).await.refused(422).code("invalid_input").saying(reason);
    }
    assert!(api.seen("/").is_empty());
}

#[tokio::test]
async fn each_failure_has_its_code_and_none_shows_the_bots_token() {
    let (server, api) = (Setup::new().with("WAKELINE_LOG", "debug").start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    let echo = format!("Not Found: /bot{BOT_TOKEN}/sendMessage");
    let failures = [
        (failure(400, "Bad Request: chat not found", json!({})), 422, "provider_refused", "chat not found"),
        (
            failure(403, "Forbidden: bot was blocked by the user", json!({})),
            422,
            "provider_refused",
            "blocked",
        ),
        (failure(401, "Unauthorized", json!({})), 422, "provider_refused", "bot_token"),
        (failure(404, &echo, json!({})), 422, "provider_refused", "Not Found"),
        (Reply::ok(json!({ "ok": false, "error_code": 400 })), 422, "provider_refused", "400"),
        (failure(502, &echo, json!({})), 409, "outcome_unknown", "502"),
        (Reply::ok(json!("a proxy's page")), 409, "outcome_unknown", "Bot API"),
    ];

    let (count, mut shown) = (failures.len(), String::new());
    for (reply, status, code, reason) in failures {
        api.on("/", [reply]);
        let answer = telegram.act("send_message", hello()).await;
        answer.refused(status).code(code).saying(reason);
        shown += &answer.body;
    }
    assert_eq!(api.seen("/").len(), count, "one was sent again");

    // A stand-in that has stopped, and to which no connection is left open.
    let gone = connect(&server, &Mock::start().await).await;
    let answer = gone.act("send_message", hello()).await;
    answer.refused(503).code("provider_unavailable");

    let shown =
        [shown, answer.body, server.admin.get("/v1/actions").await.ok().to_string(), server.log()].concat();
    assert!(!shown.contains(BOT_TOKEN.split_once(':').unwrap().1), "{shown}");
}

#[tokio::test]
async fn a_short_rate_limit_is_sat_out_and_a_long_one_is_passed_on() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    let limited = |seconds: u32| failure(429, "Too Many Requests", json!({ "retry_after": seconds }));
    api.on("/", [limited(1), Reply::ok(sent()), limited(600)]);

    telegram.act("send_message", hello()).await.ok();
    let answer = telegram.act("send_message", hello()).await;

    answer.refused(429).code("throttled");
    assert!((500..=600).contains(&answer.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(api.seen("/").len(), 3);
}

#[tokio::test]
async fn a_sent_message_and_an_update_that_brings_it_back_have_the_same_echo_key() {
    let said = |field, fields: Value| {
        let message = message(json!({ "message_id": 13, "text": "done" })).with(fields);
        replying(update(field, message), json!({ "text": "done" }))
    };
    let copied_to_its_discussion_group = json!({
        "chat": { "id": -1007, "type": "supergroup" },
        "message_id": 40,
        "is_automatic_forward": true,
        "forward_origin": { "type": "channel", "chat": group(), "message_id": 13 },
    });
    let fixtures = [
        said("message", json!({ "from": bot() })),
        said("channel_post", json!({ "from": null })),
        said("message", copied_to_its_discussion_group),
        said("message", json!({ "from": bot(), "message_id": 14 })),
        said("edited_message", json!({ "from": bot() })),
    ];

    let reports = run_fixtures("telegram", &fixtures).await;

    let key = reports[0]["hints"]["echo_key"].text();
    let echoes = reports.iter().map(|report| report["events"][0]["hints"]["echo_key"] == key);
    assert_eq!(Vec::from_iter(echoes), [true, true, true, false, false]);
}
