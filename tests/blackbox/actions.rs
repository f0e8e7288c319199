//! Actions, whichever provider they are for.

use futures_util::future::join_all;

use crate::support::*;

const TOKEN: &str = "open-sesame";

async fn scene() -> (Server, Mock, Integration) {
    let (server, mock) = (Server::start().await, Mock::start().await);
    server.admin.load_rogue(json!({})).await;
    let rogue = server.admin.integrate("rogue", json!({ "token": TOKEN }), json!({ "home": mock.url })).await;
    mock.on("/", [Reply::ok(json!({ "done": true }))]);
    (server, mock, rogue)
}

fn post_once(rogue: &Integration, key: &str) -> Call {
    rogue.act("post", json!({})).header("idempotency-key", key)
}

fn pause(seconds: &str) -> Reply {
    Reply::json(429, json!({})).header("retry-after", seconds)
}

#[tokio::test]
async fn an_action_goes_out_with_the_credential_and_is_recorded_without_it() {
    let (server, mock, rogue) = scene().await;

    let action = rogue.act("Post", json!({ "text": "confidential" })).await.ok();

    action.assert_has(
        json!({ "name": "post", "status": "succeeded", "output": { "done": true }, "attempts": 1 }),
    );
    assert_eq!(mock.seen("/")[0].header("authorization"), format!("Bearer {TOKEN}"));
    assert_eq!(mock.seen("/")[0].json(), json!({ "text": "confidential" }));
    assert_eq!(server.admin.list("/v1/actions").await, [action]);
    assert!(!server.setup.store.holds_in_the_clear(TOKEN));
    assert_eq!(server.run(&["action", "call", &rogue.id, "get"]).await.json(), json!({ "done": true }));
    rogue.act("delete", json!({})).await.refused(404).saying("post, get");
    rogue.act("post", json!([])).await.refused(422);
}

#[tokio::test]
async fn an_agent_needs_an_act_grant_that_covers_its_audience() {
    let (server, mock, rogue) = scene().await;
    let agent = server.admin.agent("agent").await;
    let act = || agent.post(format!("{}/actions/get", rogue.path), json!({}));
    act().await.refused(404);
    server.admin.grant(&rogue.id, &agent, json!({})).await;
    act().await.refused(403).saying("`act`");
    let grant =
        server.admin.grant(&rogue.id, &agent, json!({ "uses": ["act"], "audience": ["admin"] })).await;
    act().query("session_id", &agent.session(json!("organization")).await).await.refused(403);
    let person = server.admin.person("person").await;
    person.post(format!("{}/actions/get", rogue.path), json!({})).await.refused(403);
    assert!(mock.seen("/").is_empty());

    act().await.ok().assert_has(json!({ "principal_id": agent.id }));

    assert!(person.list("/v1/actions").await.is_empty());
    mock.on("/", [pause("1"), Reply::ok(json!({}))]);
    let revoke = async {
        eventually("the first attempt", async || mock.seen("/").get(1).cloned()).await;
        server.admin.delete(format!("/v1/grants/{grant}")).await.deleted();
    };
    tokio::join!(act().into_future(), revoke).0.refused(403);
    assert_eq!(mock.seen("/").len(), 2);
}

#[tokio::test]
async fn repeats_with_one_key_send_once_even_together_and_across_a_crash() {
    let (mut server, mock, rogue) = scene().await;

    let answers = join_all((0..8).map(|_| post_once(&rogue, "once").into_future())).await;
    server.crash_and_restart().await;

    let after = post_once(&rogue, "once").await.ok();
    assert!(answers.iter().all(|answer| answer.ok() == after));
    assert_eq!(mock.seen("/").len(), 1);
}

#[tokio::test]
async fn what_may_have_happened_is_never_sent_again() {
    let (server, mock, rogue) = scene().await;

    for (sent, (reply, input)) in (1..).zip([
        (Reply::json(504, json!({})), json!({})),
        (Reply::never(), json!({})),
        (Reply::ok(json!({})), json!({ "crash": "after" })),
    ]) {
        mock.on("/", [reply]);
        for _ in 0..2 {
            let call = rogue.act("post", input.clone()).header("idempotency-key", &sent.to_string());
            call.await.refused(409).code("outcome_unknown").saying("act_");
        }
        assert_eq!(mock.seen("/").len(), sent);
    }
    assert!(
        server.admin.list("/v1/actions").await.iter().all(|action| action["status"] == "outcome_unknown")
    );
}

#[tokio::test]
async fn what_surely_did_not_happen_may_be_repeated() {
    let (server, mock, rogue) = scene().await;
    rogue.act("post", json!({ "crash": "before" })).await.refused(503).code("adapter_failed");
    mock.on("/", [Reply::json(502, json!({})), Reply::ok(json!({}))]);
    rogue.act("get", json!({})).await.refused(503).code("provider_unavailable");

    // Bound but not listening, so that it refuses and nothing else can take its port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let move_to = |home: String| server.admin.patch(&rogue.path, json!({ "config": { "home": home } }));
    move_to(format!("http://{}", closed.local_addr().unwrap())).await.ok();
    post_once(&rogue, "again").await.refused(503).code("provider_unavailable");
    move_to(mock.url.clone()).await.ok();

    post_once(&rogue, "again").await.ok().assert_has(json!({ "attempts": 2 }));
}

#[tokio::test]
async fn a_short_rate_limit_is_sat_out_and_a_long_one_keeps_calls_from_the_provider() {
    let (_server, mock, rogue) = scene().await;
    mock.on("/", [pause("0"), pause("1"), Reply::ok(json!({})), pause("600")]);
    rogue.act("post", json!({})).await.ok().assert_has(json!({ "attempts": 3 }));

    for _ in 0..2 {
        let answer = rogue.act("post", json!({})).await;
        answer.refused(429).code("throttled");
        assert!((400..=600).contains(&answer.header("retry-after").parse().unwrap()), "{answer}");
    }
    assert_eq!(mock.seen("/").len(), 4);
}

#[tokio::test]
async fn a_secret_that_the_provider_echoes_is_taken_out() {
    let (_server, mock, rogue) = scene().await;
    mock.on("/", [Reply::json(401, json!(format!("{TOKEN} is revoked")))]);

    rogue.act("post", json!({})).await.refused(422).code("provider_refused").saying("[secret] is revoked");
}

#[tokio::test]
async fn a_secret_cannot_be_read_in_parts() {
    let (_server, mock, rogue) = scene().await;
    mock.on("/", [Reply::text(&format!("<{TOKEN}>"))]);
    let part =
        |offset: usize, length: usize| json!({ "hints": { "part": { "offset": offset, "length": length } } });

    let mut read = String::new();
    for offset in (0..20).step_by(4) {
        read.push_str(rogue.act("get", part(offset, 4)).await.ok()["output"].text());
    }

    assert_eq!(read, format!("<{}>", "*".repeat(TOKEN.len())));
    assert!(
        mock.seen("/")
            .iter()
            .all(|seen| seen.header("range").is_empty() && seen.header("wakeline").is_empty())
    );
    rogue.act("get", part(0, 0)).await.refused(422).saying("wakeline.part.length");
    rogue.act("get", part(0, 9 * MIB)).await.refused(422).saying("a part may have");
    rogue
        .act("post", json!({ "hints": { "follow_redirects": true } }))
        .await
        .refused(422)
        .saying("only a GET");
}

#[tokio::test]
async fn an_action_that_is_half_done_is_not_begun_again() {
    let (_server, mock, rogue) = scene().await;
    mock.on("/", [Reply::ok(json!({})), pause("0")]);

    rogue.act("post", json!({ "twice": true })).await.refused(409).code("outcome_unknown");

    assert_eq!(mock.seen("/").len(), 2);
}

#[tokio::test]
async fn slow_actions_keep_no_webhook_waiting() {
    let (_server, mock, rogue) = scene().await;
    mock.on("/", [Reply::never()]);

    let actions = join_all((0..200).map(|_| rogue.act("get", json!({})).into_future()));
    let webhook = async {
        mock.until_seen("/", 16).await;
        rogue.poke().header("authorization", &format!("Bearer {TOKEN}")).await.event_id();
    };

    tokio::select! {
        () = webhook => {}
        _ = actions => panic!("the webhook waited for every action"),
    }
}
