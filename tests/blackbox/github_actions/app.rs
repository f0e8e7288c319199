//! A GitHub App's credentials: the host signs, trades and renews.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{KeyPair, RsaKeyPair};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use super::*;

const TOKENS: &str = "/api/v3/app/installations/42/access_tokens";
/// PKCS#8 puts this many bytes before a PKCS#1 key of 2,048 bits.
const PKCS8_HEADER_BYTES: usize = 26;

static KEY: LazyLock<RsaKeyPair> = LazyLock::new(|| RsaKeyPair::generate(KeySize::Rsa2048).unwrap());

fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

/// The form in which GitHub gives a key.
fn pkcs1() -> String {
    pem("RSA PRIVATE KEY", &KEY.as_der().unwrap().as_ref()[PKCS8_HEADER_BYTES..])
}

/// Gives numbered tokens, for a JWT that keeps GitHub's rules.
fn token_endpoint(lifetime_seconds: i64) -> Reply {
    let issued = AtomicUsize::new(0);
    Reply::made_by(move |request| {
        let jwt = request.header("authorization").trim_start_matches("Bearer ");
        let (key, now) = (DecodingKey::from_rsa_der(KEY.public_key().as_ref()), Timestamp::now());
        let claims =
            jsonwebtoken::decode::<Value>(jwt, &key, &Validation::new(Algorithm::RS256)).map(|it| it.claims);
        let is_by =
            |time: &Value, seconds| time.as_i64().is_some_and(|time| time <= now.as_second() + seconds);
        if !claims.is_ok_and(|it| it["iss"] == "123" && is_by(&it["iat"], 0) && is_by(&it["exp"], 600)) {
            return Reply::json(401, json!({ "message": format!("{jwt} could not be decoded") }));
        }
        let token = format!("ghs_installation_{}", issued.fetch_add(1, Ordering::Relaxed));
        let expires_at = now + SignedDuration::from_secs(lifetime_seconds);
        Reply::json(201, json!({ "token": token, "expires_at": expires_at.to_string() }))
    })
}

impl Scene {
    fn try_app(&self, key: &str, config: Value) -> Call {
        let app = json!({ "api_base": format!("{}/api/v3/", self.mock.url), "app_id": 123, "installation_id": " 42" });
        let secrets = json!({ "webhook_secret": github::SECRET, "token": TOKEN, "private_key": key });
        let new = github::integration().with(json!({ "secrets": secrets, "config": app.with(config) }));
        self.server.admin.post("/v1/integrations", new)
    }

    async fn become_app(&mut self, key: &str, config: Value) {
        self.github.path = format!("/v1/integrations/{}", self.try_app(key, config).await.created().id());
    }

    async fn of_an_app(tokens: Reply) -> Self {
        let mut scene = Self::new().await;
        scene.mock.on(TOKENS, [tokens]);
        scene.on("issues/7", Reply::ok(json!({ "id": 1 })));
        scene.become_app(&pkcs1(), json!({})).await;
        scene
    }

    fn read_issue(&self) -> Call {
        self.act("get_issue", json!({ "number": 7 }))
    }

    fn tokens_used(&self) -> Vec<String> {
        let seen = self.seen("issues/7");
        seen.iter().map(|it| it.header("authorization").replace("Bearer ghs_installation_", "")).collect()
    }
}

#[tokio::test]
async fn one_token_serves_every_action_and_is_shown_to_nobody() {
    let scene = Scene::of_an_app(token_endpoint(3600)).await;
    scene.on(
        "issues/7",
        Reply::made_by(|request| Reply::ok(json!({ "title": request.header("authorization") }))),
    );

    let answers = join_all((0..8).map(|_| scene.read_issue().into_future())).await;

    answers.iter().for_each(|answer| assert_eq!(answer.ok()["output"]["title"], "Bearer [secret]"));
    assert_eq!(scene.tokens_used(), ["0"; 8]);
    for secret in ["ghs_installation", pkcs1().lines().nth(5).unwrap()] {
        assert!(!scene.server.setup.store.holds_in_the_clear(secret) && !scene.server.log().contains(secret));
    }
    let plugin = scene.server.admin.get("/v1/plugins/github").await.ok();
    assert!(plugin["settings"].items().iter().all(|setting| setting["name"] != "wakeline"));
}

#[tokio::test]
async fn a_token_is_renewed_when_it_ends_or_is_refused() {
    let scene = Scene::of_an_app(token_endpoint(-60)).await;
    scene.read_issue().await.ok();
    scene.read_issue().await.ok();
    assert_eq!(scene.tokens_used(), ["0", "1"]);

    let scene = Scene::of_an_app(token_endpoint(3600)).await;
    let refusal = Reply::json(401, json!({ "message": "Bad credentials" }));
    scene.mock.on(ISSUE, [refusal.clone(), Reply::json(201, json!({ "id": 1 })), refusal]);
    scene.act("comment_on_issue", comment()).await.ok();
    scene.read_issue().await.refused(422).saying("Bad credentials");
    assert_eq!(scene.tokens_used(), ["0", "1", "1", "2"]);
}

#[tokio::test]
async fn a_key_is_taken_as_people_save_it() {
    let mut scene = Scene::of_an_app(token_endpoint(3600)).await;
    let pkcs8 = pem("PRIVATE KEY", KEY.as_der().unwrap().as_ref());

    for key in [
        format!("\u{feff}{}", pkcs1().replace('\n', "\r\n")),
        pkcs1().replace('\n', ""),
        pkcs1().replace('\n', " "),
        json!(pkcs1()).to_string(),
        BASE64_STANDARD.encode(pkcs1()),
        format!("Bag Attributes\n{}{pkcs8}", pem("CERTIFICATE", b"first")),
        pkcs8,
    ] {
        scene.become_app(&key, json!({})).await;
        scene.read_issue().await.ok();
    }
}

#[tokio::test]
async fn what_cannot_work_is_refused_when_it_is_given() {
    let scene = Scene::new().await;

    for (key, words) in [
        ("my-app.private-key.pem".into(), "the key file's contents"),
        (pem("PUBLIC KEY", KEY.public_key().as_ref()), "no `BEGIN … PRIVATE KEY` line"),
        (pem("ENCRYPTED PRIVATE KEY", b"sealed"), "encrypted"),
        (pkcs1().replacen('\n', "\nProc-Type: 4,ENCRYPTED\n", 1), "encrypted"),
        (pkcs1()[..500].into(), "damaged"),
        (rcgen::KeyPair::generate().unwrap().serialize_pem(), "another kind"),
    ] {
        scene.try_app(&key, json!({})).await.refused(422).at("secrets.private_key").saying(words);
    }
    scene
        .try_app(&pkcs1(), json!({ "installation_id": null }))
        .await
        .refused(422)
        .at("config.installation_id");
}

#[tokio::test]
async fn a_write_for_which_no_token_comes_is_known_not_to_have_happened() {
    let mut scene = Scene::of_an_app(Reply::json(502, json!({}))).await;
    scene.act("comment_on_issue", comment()).await.refused(503).saying("no access token");

    scene.mock.on(TOKENS, [token_endpoint(3600)]);
    scene.become_app(&pkcs1(), json!({ "app_id": "another" })).await;
    let refusal = scene.act("comment_on_issue", comment()).await;
    refusal.refused(422).saying("401").saying("[secret] could not be decoded");

    scene.mock.on(TOKENS, [Reply::json(429, json!({})).header("retry-after", "600")]);
    for _ in 0..2 {
        scene.act("comment_on_issue", comment()).await.refused(503).saying("429");
    }
    assert_eq!((scene.mock.seen(TOKENS).len(), scene.seen("").len()), (3, 0));
}
