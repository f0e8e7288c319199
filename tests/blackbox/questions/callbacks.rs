//! Posting a question's outcome to an HTTP subscriber.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};

use crate::support::*;

const HOOK: &str = "/hook";

struct Scene {
    server: Server,
    team: Team,
    subscriber: Mock,
    /// The body of a question that the subscriber hears the end of.
    asking: Value,
}

impl Scene {
    async fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let server = Setup::new().allowing_private_targets().with("WAKELINE_LOG", "debug").start().await;
        let (team, subscriber) = (Team::new(&server.admin).await, Mock::start().await);
        subscriber.on(HOOK, replies);
        let asking = team.approval().with(json!({
            "session_id": team.agent.session(json!(null)).await,
            "callback_url": format!("{}{HOOK}", subscriber.url),
            "callback_secret": CALLBACK_SECRET,
        }));
        Self { server, team, subscriber, asking }
    }

    fn try_ask(&self, change: Value) -> Call {
        self.team.agent.try_ask(self.asking.clone().with(change))
    }

    async fn ask(&self) -> Question {
        self.team.agent.ask(self.asking.clone()).await
    }

    /// Gives the callback's path.
    async fn approve(&self, question: &Question) -> String {
        format!(
            "/v1/callbacks/{}",
            self.team.owner.respond(question, "approved").await.ok()["callback_id"].text()
        )
    }

    async fn after_attempts(&self, callback: &str, count: usize) -> Value {
        let look = async || {
            Some(self.team.agent.get(callback).await.ok()).filter(|it| it["attempts"].items().len() >= count)
        };
        eventually("an attempt", look).await
    }

    /// The same subscriber, by its address and by a name that resolves to it.
    fn urls(&self) -> [String; 2] {
        let url = self.asking["callback_url"].text();
        [url.into(), url.replace("127.0.0.1", "localhost")]
    }

    async fn restart_without_the_flag(&mut self) {
        self.server.setup.env.remove("WAKELINE_ALLOW_PRIVATE_TARGETS");
        self.server.crash_and_restart().await;
    }
}

fn status(status: u16) -> Reply {
    Reply::json(status, json!({}))
}

fn assert_signed(request: &Seen) {
    let key = BASE64_STANDARD.decode(CALLBACK_SECRET.strip_prefix("whsec_").unwrap()).unwrap();
    let signed = [request.header("webhook-id"), request.header("webhook-timestamp"), &request.body].join(".");
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes());
    assert_eq!(request.header("webhook-signature"), format!("v1,{}", BASE64_STANDARD.encode(signature)));
}

#[tokio::test]
async fn every_ending_is_posted_once_as_a_signed_envelope() {
    let scene = Scene::replying([status(202)]).await;
    let (team, start) = (&scene.team, Timestamp::now().as_second());

    let answered = scene.ask().await;
    team.agent.wait(answered.outcome().with(json!({ "session_id": scene.asking["session_id"] }))).await;
    scene.approve(&answered).await;
    team.agent.order(scene.ask().await.path, "cancel").await.ok();
    scene.try_ask(json!({ "expires_in": "100ms" })).await.created();

    let mut endings = Vec::new();
    for request in scene.subscriber.until_seen(HOOK, 3).await {
        assert_signed(&request);
        let envelope = request.json();
        assert_eq!((&request.method, request.header("content-type")), (&Method::POST, "application/json"));
        assert!(
            (start..=Timestamp::now().as_second())
                .contains(&request.header("webhook-timestamp").parse().unwrap())
        );
        assert_eq!(envelope, team.owner.event(envelope.id()).await);
        let record = team
            .owner
            .until(format!("/v1/callbacks/{}", request.header("webhook-id")), "status", "delivered")
            .await;
        record.assert_has(
            json!({ "event_id": envelope.id(), "attempts": [{ "status": 202 }], "next_attempt_at": null }),
        );
        let question = envelope["meta"]["source_id"].text();
        assert_eq!(team.agent.list(format!("/v1/callbacks?interaction_id={question}")).await, [record]);
        endings.push(envelope["event"]["status"].text().to_owned());
    }
    endings.sort();
    assert_eq!(endings, ["cancelled", "completed", "expired"]);
}

#[tokio::test]
async fn a_failure_is_tried_again_with_the_same_id_and_a_fresh_signature() {
    let scene = Scene::replying([status(500), status(200)]).await;

    let callback = scene.approve(&scene.ask().await).await;

    let record = scene.team.owner.until(&callback, "status", "delivered").await;
    record["attempts"].assert_has(json!([{ "status": 500 }, { "status": 200 }]));
    let [first, second] = &scene.subscriber.seen(HOOK)[..] else { panic!("not two attempts") };
    assert_eq!((first.header("webhook-id"), &first.body), (second.header("webhook-id"), &second.body));
    assert!(first.header("webhook-timestamp") < second.header("webhook-timestamp"));
    assert_signed(second);
    scene.team.owner.order(&callback, "retry").await.refused(409);
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let scene = Scene::replying([]).await;
    scene.subscriber.on("/moved", [status(200)]);

    for code in [301, 302, 307, 308] {
        scene.subscriber.on(HOOK, [status(code).header("location", "/moved").header("retry-after", "3600")]);
        let record = scene.after_attempts(&scene.approve(&scene.ask().await).await, 1).await;
        assert_eq!((record["status"].text(), &record["attempts"][0]["status"]), ("pending", &json!(code)));
    }

    assert!(scene.subscriber.seen("/moved").is_empty());
}

#[tokio::test]
async fn gone_ends_the_tries_until_someone_retries_by_hand() {
    let scene = Scene::replying([status(410), status(200)]).await;
    let (owner, callback) = (&scene.team.owner, scene.approve(&scene.ask().await).await);

    let failed = owner.until(&callback, "status", "failed").await;
    failed.assert_has(json!({ "next_attempt_at": null, "attempts": [{ "status": 410 }] }));
    assert_eq!(owner.list("/v1/callbacks?status=failed").await, [failed]);
    assert!(owner.list("/v1/callbacks?status=pending").await.is_empty());
    owner.order(&callback, "retry").await.ok();

    assert_eq!(owner.until(&callback, "status", "delivered").await["attempts"].items().len(), 2);
}

#[tokio::test]
async fn retry_after_is_kept_to_up_to_an_hour_and_a_retry_by_hand_does_not_wait_for_it() {
    let pause = |seconds| status(503).header("retry-after", seconds);
    let scene = Scene::replying([pause("600"), pause("86400"), status(200)]).await;
    let callback = scene.approve(&scene.ask().await).await;

    for (attempt, minutes) in [(0, 10), (1, 60)] {
        let record = scene.after_attempts(&callback, attempt + 1).await;
        let pause = record["next_attempt_at"].time().duration_since(record["attempts"][attempt]["at"].time());
        let asked = SignedDuration::from_mins(minutes);
        assert!(asked <= pause && pause <= asked * 5 / 4, "{record}");
        scene.team.agent.order(&callback, "retry").await.ok();
    }

    scene.team.owner.until(&callback, "status", "delivered").await;
}

#[tokio::test]
async fn a_callback_that_a_crash_cut_short_is_sent_again_with_the_same_id() {
    let mut scene = Scene::replying([Reply::never(), status(200)]).await;
    let question = scene.ask().await;
    scene.server.crash_and_restart().await;
    let callback = scene.approve(&question).await;
    scene.subscriber.until_seen(HOOK, 1).await;

    scene.server.crash_and_restart().await;

    let record = scene.team.owner.until(&callback, "status", "delivered").await;
    let requests = scene.subscriber.seen(HOOK);
    assert_eq!(
        requests.iter().map(|request| request.header("webhook-id")).collect::<Vec<_>>(),
        [record.id(); 2]
    );
    assert_signed(&requests[1]);
}

#[tokio::test]
async fn a_subscriber_that_hangs_gets_eight_at_once_and_holds_up_no_other() {
    let scene = Scene::replying([Reply::never()]).await;
    let other = Mock::start().await;
    other.on(HOOK, [status(200)]);
    for _ in 0..10 {
        scene.approve(&scene.ask().await).await;
    }
    scene.subscriber.until_seen(HOOK, 8).await;

    scene
        .try_ask(json!({ "callback_url": format!("{}{HOOK}", other.url), "expires_in": "1ms" }))
        .await
        .created();

    other.until_seen(HOOK, 1).await;
    let sent = scene.subscriber.seen(HOOK).len();
    let pending = scene.team.agent.list("/v1/callbacks?status=pending").await;
    let given_up =
        pending.iter().flat_map(|it| it["attempts"].items()).filter(|it| !it["error"].is_null()).count();
    assert!(sent <= 8 + given_up, "{sent} were sent");
}

#[tokio::test]
async fn a_callback_shows_its_latest_fifty_attempts() {
    let scene = Scene::replying([status(500), status(410)]).await;
    let (owner, callback) = (&scene.team.owner, scene.approve(&scene.ask().await).await);

    for _ in 0..50 {
        owner.until(&callback, "status", "failed").await;
        owner.order(&callback, "retry").await.ok();
    }

    owner.until(&callback, "status", "failed").await["attempts"]
        .assert_has(json!(vec![json!({ "status": 410 }); 50]));
}

#[tokio::test]
async fn the_secret_is_never_shown_and_a_target_does_not_see_the_address() {
    let scene = Scene::replying([status(410)]).await;
    let (team, ada) = (&scene.team, scene.team.admin.person("ada").await);
    let question = team.agent.ask(scene.asking.clone().with(json!({ "targets": ["ada"] }))).await;

    let answered = ada.respond(&question, "approved").await.ok();

    let callback = format!("/v1/callbacks/{}", answered["callback_id"].text());
    let record = team.owner.until(&callback, "status", "failed").await;
    ada.get(&callback).await.refused(404);
    assert!(!answered.to_string().contains(HOOK), "{answered}");
    let refusal =
        scene.try_ask(json!({ "callback_secret": format!("{CALLBACK_SECRET}!") })).await.expect(422);
    let shown = json!([
        question.created,
        answered,
        record,
        refusal,
        team.admin.list("/v1/interactions").await,
        scene.server.log()
    ]);
    let secret = CALLBACK_SECRET.strip_prefix("whsec_").unwrap();
    assert!(!shown.to_string().contains(secret) && !scene.server.setup.store.holds_in_the_clear(secret));
}

#[tokio::test]
async fn an_address_that_is_not_public_is_refused_when_asking_and_at_each_connection() {
    let mut scene = Scene::replying([status(200)]).await;
    let mut questions = Vec::new();
    for url in scene.urls() {
        questions.push(scene.team.agent.ask(scene.asking.clone().with(json!({ "callback_url": url }))).await);
    }

    scene.restart_without_the_flag().await;

    let spellings = ["127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]", "LOCALHOST"];
    for url in
        scene.urls().into_iter().chain(spellings.map(|host| scene.urls()[0].replace("127.0.0.1", host)))
    {
        scene.try_ask(json!({ "callback_url": url })).await.refused(422).at("callback_url");
    }
    for question in questions {
        let record = scene.after_attempts(&scene.approve(&question).await, 1).await;
        record["attempts"][0]["error"].assert_says("public");
    }
    assert!(scene.subscriber.seen("/").is_empty());
}

#[tokio::test]
async fn a_secret_is_24_to_64_bytes() {
    let scene = Scene::replying([status(200)]).await;
    let secret_of =
        |bytes| json!({ "callback_secret": format!("whsec_{}", BASE64_STANDARD.encode(vec![7; bytes])) });

    for bytes in [1, 23, 65] {
        scene.try_ask(secret_of(bytes)).await.refused(422).at("callback_secret").saying("24 to 64 bytes");
    }
    for bytes in [24, 64] {
        scene.try_ask(secret_of(bytes)).await.created();
    }
}

#[tokio::test]
async fn a_faulty_address_or_secret_is_named() {
    let scene = Scene::replying([status(200)]).await;
    let [url, _] = scene.urls();

    for (field, value) in [
        ("callback_url", json!(url.strip_prefix("http://"))),
        ("callback_url", json!(url.replace("http:", "ftp:"))),
        ("callback_url", json!(format!("{url}/{}", "x".repeat(2 * KIB)))),
        ("callback_url", json!(null)),
        ("callback_secret", json!(null)),
        ("callback_secret", json!("whsec_")),
        ("callback_secret", json!("whsec_not base64")),
        ("callback_secret", json!(format!("whsec_{}", "A".repeat(8 * KIB)))),
    ] {
        scene.try_ask(json!({ field: value })).await.refused(422).saying(field);
    }

    let pasted = json!({
        "callback_url": format!(" {url}\n"), "callback_secret": format!("{CALLBACK_SECRET}\r\n"),
        "expires_in": "1ms",
    });
    scene.try_ask(pasted).await.created();
    assert_signed(&scene.subscriber.until_seen(HOOK, 1).await[0]);
}
