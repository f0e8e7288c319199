//! Signatures, handshakes, retries, and requests that make no sense.

use super::*;

#[tokio::test]
async fn the_signature_that_slack_publishes_verifies_for_five_minutes_either_way() {
    let body = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V\
        &channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=\
        &response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN\
        &trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c";
    let headers = json!({
        "x-slack-request-timestamp": "1531420618",
        "x-slack-signature": "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
    });
    let arriving = |(delay, status): (i64, u16)| {
        let received_at = Timestamp::from_second(1_531_420_618 + delay).unwrap().to_string();
        let request = json!({ "headers": headers, "body": body, "received_at": received_at });
        let answers = [answer(AUTH, identity(json!({ "team_id": "T1DC2JH3J" })))];
        fixture("").with(json!({ "request": request, "provider": answers, "expect": { "status": status } }))
    };

    let fixtures = [(0, 200), (300, 200), (-300, 200), (301, 401), (-301, 401)].map(arriving);
    let reports = run_fixtures("slack", &fixtures).await;

    reports[0]["events"][0]["event"].assert_has(json!({ "command": "/webhook-collect" }));
    reports[3]["reason"].assert_says("301 s");
}

#[tokio::test]
async fn a_request_that_is_not_signed_rightly_is_refused_before_any_look_up() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let (now, body) = (Timestamp::now().as_second(), callback(mention("C1")).to_string());
    let with = |name: &str, value: &str| signed(now, &body).with(json!({ name: value }));
    let other_version = signed(now, &body)["x-slack-signature"].text().replace("v0=", "v1=");

    for (headers, reason) in [
        (json!({}), "X-Slack-Signature"),
        (json!({ "x-slack-signature": "v0=00" }), "X-Slack-Request-Timestamp"),
        (signed(now, "another body"), "does not match"),
        (signed(now - 3600, &body), "from the server's clock"),
        (with("x-slack-request-timestamp", &(now + 1).to_string()), "does not match"),
        (with("x-slack-request-timestamp", "soon"), "not a number"),
        (with("x-slack-signature", "v0="), "does not match"),
        (with("x-slack-signature", &other_version), "does not match"),
    ] {
        slack.send_with(&headers, &body).await.refused(401).saying(reason);
    }
    assert_eq!(slack.look_ups(), 0);
}

#[tokio::test]
async fn handshakes_and_notices_are_answered_and_make_no_event() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let verification = json!({ "type": "url_verification", "token": "old", "challenge": "3eZb<rw>" });

    assert_eq!(slack.send(&verification).await.ok(), json!({ "challenge": "3eZb<rw>" }));
    slack.send_with(&json!({}), &verification.to_string()).await.refused(401);
    assert_eq!(slack.send_with(&json!({}), "ssl_check=1&token=old").await.ok(), Value::Null);
    let unsigned_command = format!("{}&ssl_check=1", command("C1"));
    assert_eq!(slack.send_with(&json!({}), &unsigned_command).await.ok(), Value::Null);
    assert_eq!(slack.send(json!({ "type": "app_rate_limited" })).await.ok(), Value::Null);
    assert_eq!(slack.send(json!({ "type": "not_yet_invented" })).await.ok(), Value::Null);

    assert_eq!(
        slack.outcomes().await,
        ["handshake", "rejected", "handshake", "handshake", "ignored", "ignored"]
    );
    slack.integration.deliveries().await[4]["reason"].assert_says("hourly limit");
}

#[tokio::test]
async fn words_that_look_like_a_certificate_check_are_still_a_message() {
    let event = message("C1", "channel").with(json!({ "text": "a&ssl_check=1&b" }));

    assert_envelopes([(fixture(callback(event.clone())), json!({ "event": event }))]).await;
}

#[tokio::test]
async fn half_an_emoji_loses_no_event() {
    let cut = |json: Value| json.to_string().replace("HALF", r"\ud83d");
    let words = json!({ "text": "aHALF" });
    let event = cut(callback(message("C1", "channel").with(words.clone())));
    let payload = cut(press("C1", json!({})).with(words));
    let mended = json!({ "event": { "text": "a\u{fffd}" } });

    assert_envelopes(
        [event, form(&json!({ "payload": payload }))].map(|body| (fixture(body), mended.clone())),
    )
    .await;
}

#[tokio::test]
async fn a_retry_adds_nothing_unless_the_first_try_was_lost() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let reaction = json!({ "type": "reaction_added", "user": "U1", "item": { "channel": "D1" } });
    let bodies = [
        callback(message("C1", "group")).to_string(),
        callback(reaction.clone()).to_string(),
        callback(reaction.clone()).to_string(),
        json!({ "type": "event_callback", "event": reaction }).to_string(),
        callback(json!({ "type": "app_uninstalled" })).to_string(),
        command("C1"),
        interaction(&press("C1", json!({}))),
        interaction(&json!({ "type": "view_closed", "view": { "id": "V1" } })),
    ];

    for body in &bodies {
        let headers = signed(Timestamp::now().as_second(), body);
        for retry in ["1", "2"] {
            slack.send_with(&headers, body).header("x-slack-retry-num", retry).await.ok();
        }
    }

    assert_eq!(slack.outcomes().await, ["accepted", "duplicate"].repeat(bodies.len()));
}

#[tokio::test]
async fn a_signed_request_that_cannot_be_read_is_refused_without_quoting_it() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let too_deep = format!(r#"{{"event": {}"#, "[".repeat(10_000));

    for (body, reason) in [
        ("", "`payload` or `command`"),
        (r#"["salaries"]"#, "`payload` or `command`"),
        (r#"{"text": "salaries"#, "not valid JSON"),
        (r#"{"text": "salaries"}"#, "no `type`"),
        (r#"{"type": "url_verification"}"#, "no `challenge`"),
        (r#"{"type": "event_callback", "event": "salaries"}"#, "no `event`"),
        ("payload=salaries", "not valid JSON"),
        ("payload=%22salaries%22", "no `type`"),
        (&too_deep, "not valid JSON"),
    ] {
        let answer = slack.send(body).await;
        answer.refused(400).saying(reason);
        assert!(!answer.body.contains("salaries"), "{answer}");
    }
}

#[tokio::test]
async fn a_field_of_the_wrong_type_never_crashes_the_adapter() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let odd_values = [json!(null), json!(7), json!([{}]), json!(""), json!("9.é\n"), json!("9".repeat(300))];
    let edit = json!({ "subtype": "message_changed", "message": mention("C1"), "previous_message": {} });

    for odd in odd_values {
        for field in ["channel", "user", "ts", "thread_ts", "text", "blocks", "subtype"] {
            slack.deliver(callback_saying(false, message("C1", "channel").with(json!({ field: odd })))).await;
        }
        for field in ["message", "previous_message"] {
            let event = message("C1", "channel").with(edit.clone()).with(json!({ field: odd }));
            slack.send(callback_saying(false, event)).await.ok();
        }
        for field in ["channel", "user", "container", "actions", "trigger_id"] {
            slack.deliver(interaction(&press("D1", json!({})).with(json!({ field: odd })))).await;
        }
    }
}
