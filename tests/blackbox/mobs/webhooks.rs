//! A mob's incoming webhooks.

use super::*;

struct Hook {
    scene: Scene,
    path: String,
    ingest_path: String,
}

impl Hook {
    async fn new() -> Self {
        let scene = Scene::new().await;
        let created = scene.mob.try_webhook(json!({})).await.created();
        let ingest_path = created["ingest_path"].text().into();
        Self { scene, path: format!("/v1/webhooks/{}", created.id()), ingest_path }
    }

    /// As `curl -d` sends it.
    fn curl(&self, data: impl Into<Vec<u8>>) -> Call {
        let call = self.scene.server.anyone().call(Method::POST, &self.ingest_path);
        call.header("content-type", "application/x-www-form-urlencoded").body(data.into())
    }

    async fn order(&self, verb: &str) -> Value {
        self.scene.team.owner.order(&self.path, verb).await.ok()
    }
}

#[tokio::test]
async fn plain_curl_creates_a_post_in_each_shape_that_tools_send() {
    let hook = Hook::new().await;

    for (data, title, body) in [
        (r#"{"title": "Disk", "body": "90% & rising + fast"}"#, Some("Disk"), "90% & rising + fast"),
        (r#"{"text": "As Slack.", "username": "ci", "icon_emoji": ":x:"}"#, None, "As Slack."),
        (r#"{"content": "As Discord."}"#, None, "As Discord."),
        ("\u{feff} {\"Title\": \"\", \"Body\": \"One\\r\\ntwo\"}\r\n", None, "One\r\ntwo"),
        ("title=A+form&body=caf%C3%A9", Some("A form"), "café"),
        ("payload=%7B%22text%22%3A+%22Escaped%22%7D", None, "Escaped"),
        (r#"payload={"text": "a+b & c"}"#, None, "a+b & c"),
        (
            r#"{"attachments": [{"title": "CPU", "text": "High", "fallback": "CPU: High"}]}"#,
            None,
            "CPU\n\nHigh",
        ),
        (r#"{"content": "", "embeds": [{"description": "Built"}]}"#, None, "Built"),
        (
            r#"{"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*Done*"}}]}"#,
            None,
            "*Done*",
        ),
    ] {
        let answer = hook.curl(data).await;

        assert_eq!((answer.status, &*answer.body), (200, "ok"), "{data}: {answer}");
        hook.scene.mob.posts().await.last().unwrap().assert_has(json!({
            "id": answer.header("wakeline-post-id"), "event_id": answer.event_id(), "title": title, "body": body,
        }));
    }
}

#[tokio::test]
async fn a_bad_request_says_what_is_missing_and_creates_nothing() {
    let hook = Hook::new().await;
    let head = hook.scene.team.owner.cursor().await;

    for (data, says) in [
        (&b""[..], "`body` is missing"),
        (b"{}", "`body` is missing"),
        (br#"{"title": "Only"}"#, "`body` is missing"),
        (br#"{"text": " "}"#, "`body` is missing"),
        (br#"{"message": "Hello."}"#, "`text` or `content`"),
        (br#"["Hello."]"#, "`body` is missing"),
        (b"Hello.", "`body` is missing"),
        (br#"{"body": 7}"#, "`body` must be text"),
        (br#"{"body": "x", "title": []}"#, "`title` must be text"),
        (br#"{"body": "#, "not valid JSON"),
        (b"body=caf%E9", "UTF-8"),
        (b"{\"body\": \"caf\xe9\"}", "UTF-8"),
    ] {
        hook.curl(data).await.refused(400).saying(says);
    }
    hook.curl(json!({ "body": "x".repeat(256 * KIB + 1) }).to_string()).await.refused(422).at("body");
    hook.scene.server.anyone().get(&hook.ingest_path).query("body", "A link preview").await.ok();

    assert_eq!((hook.scene.mob.posts().await, hook.scene.team.owner.cursor().await), (Vec::new(), head));
}

#[tokio::test]
async fn its_runs_share_one_background_session_and_answer_on_each_post() {
    let hook = Hook::new().await;
    let Scene { team, mob, .. } = &hook.scene;
    mob.put(&team.agent, json!({ "rules": [{ "event": "post" }, { "event": "webhook" }] })).await;
    let other = mob.try_webhook(json!({})).await.created();
    hook.curl("body=Unmentioned").await.event_id();
    hook.curl("body=@bot+one").await.event_id();
    hook.curl("body=@bot+two").await.event_id();

    let first = team.claim().await;
    team.assert_nothing_to_claim().await;
    first.answer("On it.").await;

    let meta = json!({ "event_type": "mob.webhook.received", "source_id": mob.channel });
    first
        .claimed
        .assert_has(json!({ "source": "webhook", "mode": "background", "envelope": { "meta": meta } }));
    assert_eq!(team.claim().await.context(), ["@bot one", "On it.", "@bot two"]);
    assert_eq!(team.owner.comments(&mob.posts().await[1]).await[0]["body"], "On it.");
    assert!(team.owner.list("/v1/events?event_type=mob.post.created").await.is_empty());
    hook.scene.rules(json!([{ "event": "webhook", "authors": [other.id()] }])).await;
    hook.curl("body=Ours").await.event_id();
    team.owner.post(other["ingest_path"].text(), json!({ "body": "Theirs" })).await.event_id();
    assert_eq!(team.claim().await.context(), ["Theirs"]);
}

#[tokio::test]
async fn an_idempotency_key_posts_once_through_a_race_a_crash_and_a_rotation() {
    let mut hook = Hook::new().await;
    let send = |hook: &Hook, data: &str| hook.curl(data).header("idempotency-key", "build-7");

    let (first, raced) = tokio::join!(send(&hook, "body=Built"), send(&hook, "body=Built"));
    hook.scene.server.crash_and_restart().await;
    hook.ingest_path = hook.order("rotate").await["ingest_path"].text().into();

    assert_eq!(
        [raced.event_id(), send(&hook, "body=Built").await.event_id()],
        [first.event_id(), first.event_id()]
    );
    send(&hook, "body=Other").await.refused(409).code("idempotency_key_reused");
    assert_eq!(hook.scene.mob.posts().await.len(), 1);
    hook.ingest_path = hook.scene.mob.try_webhook(json!({})).await.created()["ingest_path"].text().into();
    assert_ne!(send(&hook, "body=Built").await.event_id(), first.event_id());
}

#[tokio::test]
async fn its_address_is_shown_once_and_can_be_disabled_and_rotated() {
    let mut hook = Hook::new().await;
    let first = hook.ingest_path.clone();

    assert_eq!(hook.order("disable").await["enabled"], false);
    hook.curl("body=x").await.refused(404).code("webhook_disabled");
    hook.order("enable").await;
    hook.curl("body=x").await.event_id();
    let rotate = || hook.scene.team.owner.order(&hook.path, "rotate").header("idempotency-key", "once");
    let rotated = rotate().await.ok();
    assert_eq!(rotate().await.ok(), rotated);
    hook.curl("body=x").await.refused(404);
    hook.ingest_path = rotated["ingest_path"].text().into();
    hook.curl("body=x").await.event_id();

    let Scene { team, mob, server } = &hook.scene;
    let shown = json!([
        team.owner.get(&hook.path).await.ok(),
        team.owner.list(format!("{}/webhooks", mob.path)).await
    ]);
    for address in [&first, &hook.ingest_path].map(|path| path.trim_start_matches("/ingest/")) {
        assert!(!shown.to_string().contains(address) && !server.log().contains(address));
        assert!(!server.setup.store.holds_in_the_clear(address));
    }
    team.owner.delete(&hook.path).await.deleted();
    hook.curl("body=x").await.refused(404);
    assert_eq!(mob.posts().await.len(), 2);
}

#[tokio::test]
async fn another_adapter_can_be_named_if_it_makes_posts() {
    let Scene { team, mob, server } = Scene::new().await;
    server.admin.load_rogue(json!({ "posts": true })).await;

    let webhook = mob.try_webhook(json!({ "provider": "rogue" })).await.created();

    let send = || server.anyone().call(Method::POST, webhook["ingest_path"].text()).body("Anything at all");
    send().await.event_id();
    send().header("x-do", "panic").await.refused(503);
    json!(mob.posts().await).assert_has(json!([{ "body": "Anything at all", "author_id": webhook.id() }]));
    server.admin.delete("/v1/plugins/rogue").await.refused(409).code("plugin_in_use");
    for (fields, field) in [
        (json!({ "provider": "github" }), "provider"),
        (json!({ "provider": "nothing" }), "provider"),
        (json!({ "channel_id": team.owner.mob().await.channel }), "channel_id"),
    ] {
        mob.try_webhook(fields).await.refused(422).at(field);
    }
    server
        .admin
        .post("/v1/integrations", json!({ "provider": "mob", "name": "x" }))
        .await
        .refused(422)
        .at("provider");
}
