//! Microsoft's side: its keys, tokens, activities and rosters, as a mock or within a fixture.

use std::sync::LazyLock;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;

use crate::support::*;

pub const PROVIDER: &str = "microsoft_teams";
pub const APP: &str = "0a0b0c0d-1111-4222-8333-44445555aaaa";
pub const BOT: &str = "28:0a0b0c0d-1111-4222-8333-44445555aaaa";
pub const TENANT: &str = "7e7a7700-aaaa-4bbb-8ccc-ddddeeeeffff";
pub const OTHER_TENANT: &str = "0dd00000-aaaa-4bbb-8ccc-ddddeeeeffff";
pub const CLIENT_SECRET: &str = "s3cret~with&odd=characters+";
pub const CHANNEL: &str = "19:design@thread.tacv2";
pub const WORDS: &str = "the merger closes on Friday";

/// A mock's paths.
pub const CONVERSATIONS: &str = "/emea/v3/conversations/";
pub const ROSTER: &str = "/emea/v3/conversations/19%3Adesign%40thread.tacv2/pagedmembers";
/// Where fixtures, which have no network, say that Microsoft is.
pub const STAND_IN: &str = "https://microsoft.invalid";

pub static KEY: LazyLock<Key> = LazyLock::new(|| Key::generate("first"));
pub static NEXT_KEY: LazyLock<Key> = LazyLock::new(|| Key::generate("second"));

pub struct Key {
    id: &'static str,
    pair: KeyPair,
}

impl Key {
    fn generate(id: &'static str) -> Self {
        Self { id, pair: KeyPair::generate(KeySize::Rsa2048).unwrap() }
    }

    pub fn jwk(&self) -> Value {
        let public = self.pair.public_key();
        let [n, e] =
            [public.modulus(), public.exponent()].map(|it| base64(it.big_endian_without_leading_zero()));
        json!({ "kty": "RSA", "kid": self.id, "n": n, "e": e, "endorsements": ["skype", "msteams"] })
    }

    pub fn sign(&self, claims: &Value) -> String {
        self.sign_as(json!({ "alg": "RS256", "kid": self.id }), claims)
    }

    pub fn sign_as(&self, header: Value, claims: &Value) -> String {
        let message = format!("{}.{}", base64(header.to_string()), base64(claims.to_string()));
        let mut signature = vec![0; self.pair.public_modulus_len()];
        self.pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).unwrap();
        format!("{message}.{}", base64(signature))
    }
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// Exactly those of a real token.
pub fn claims(service_url: &str) -> Value {
    let now = Timestamp::now().as_second();
    json!({
        "serviceurl": service_url, "nbf": now, "exp": now + 3600, "iss": "https://api.botframework.com", "aud": APP,
    })
}

/// From Ada, in a thread of the channel, unless `fields` say otherwise.
pub fn activity(kind: &str, fields: Value) -> Value {
    let usual = json!({
        "type": kind,
        "id": "1700",
        "timestamp": "2026-03-04T05:06:07.8912345Z",
        "channelId": "msteams",
        "from": { "id": "29:ada" },
        "recipient": { "id": BOT },
        "conversation": { "id": format!("{CHANNEL};messageid=1600"), "conversationType": "channel" },
        "channelData": { "tenant": { "id": TENANT } },
    });
    usual.with(fields)
}

pub fn message(id: &str) -> Value {
    activity("message", json!({ "id": id, "text": WORDS }))
}

pub fn colleague() -> Value {
    json!({ "id": "29:ada", "tenantId": TENANT, "userRole": "user", "userPrincipalName": "ada@example.com" })
}

pub fn guest() -> Value {
    json!({ "id": "29:gus", "tenantId": TENANT, "userRole": "guest" })
}

pub fn access_token(token: &str, expires_in: Value) -> Reply {
    Reply::ok(json!({ "token_type": "Bearer", "access_token": token, "expires_in": expires_in }))
}

pub fn config(origin: &str) -> Value {
    json!({
        "app_id": APP,
        "tenant_id": TENANT,
        "openid_url": format!("{origin}/openid"),
        "token_url": format!("{origin}/token"),
        "service_origins": [origin],
    })
}

pub fn usual_answers(origin: &str) -> [(&'static str, Value); 4] {
    [
        ("/openid", json!({ "jwks_uri": format!("{origin}/keys") })),
        ("/keys", json!({ "keys": [KEY.jwk()] })),
        ("/token", json!({ "access_token": "access-token-1", "expires_in": 3600 })),
        // As a roster, as one member, and as the receipt for a message.
        (CONVERSATIONS, colleague().with(json!({ "members": [colleague()], "id": "1800" }))),
    ]
}

/// A fixture in which the activity comes, rightly signed. `answers` go before the usual ones.
pub fn fixture(activity: &Value, answers: &[Value]) -> Value {
    let service_url = format!("{STAND_IN}/emea/");
    let activity = json!({ "serviceUrl": service_url }).with(activity.clone());
    let token = KEY.sign(&claims(activity["serviceUrl"].text()));
    let usual = usual_answers(STAND_IN).map(|(path, body)| answer(path, 200, body));
    json!({
        "secrets": { "client_secret": CLIENT_SECRET },
        "config": config(STAND_IN),
        "request": {
            "headers": { "authorization": format!("Bearer {token}") },
            "body": activity,
            "received_at": Timestamp::now().to_string(),
        },
        "provider": ([answers, &usual].concat()),
    })
}

pub fn answer(path: &str, status: u16, body: Value) -> Value {
    json!({ "url": format!("{STAND_IN}{path}"), "status": status, "body": body })
}

/// Runs each fixture, and requires its report to hold what it is paired with.
pub async fn check(cases: impl IntoIterator<Item = (Value, Value)>) -> Vec<Value> {
    let expecting = |(fixture, expect): (Value, Value)| fixture.with(json!({ "expect": expect }));
    let fixtures: Vec<_> = cases.into_iter().map(expecting).collect();
    let reports = run_fixtures(PROVIDER, &fixtures).await;
    assert_eq!(reports.len(), fixtures.len());
    for report in &reports {
        assert_eq!(report["problems"], json!([]), "{report:#}");
    }
    reports
}

/// A bot on a real server.
pub struct Bot {
    pub server: Server,
    pub microsoft: Mock,
    pub integration: Integration,
}

impl Bot {
    pub async fn start() -> Self {
        let (server, microsoft) = (Server::start().await, Mock::start().await);
        for (path, body) in usual_answers(&microsoft.url) {
            microsoft.on(path, [Reply::ok(body)]);
        }
        let secrets = json!({ "client_secret": CLIENT_SECRET });
        let integration = server.admin.integrate(PROVIDER, secrets, config(&microsoft.url)).await;
        Self { server, microsoft, integration }
    }

    pub fn service_url(&self) -> String {
        format!("{}/emea/", self.microsoft.url)
    }

    pub fn claims(&self) -> Value {
        claims(&self.service_url())
    }

    pub fn deliver(&self, activity: &Value) -> Call {
        self.deliver_with(&KEY.sign(&self.claims()), activity)
    }

    pub fn deliver_with(&self, token: &str, activity: &Value) -> Call {
        let activity = json!({ "serviceUrl": self.service_url() }).with(activity.clone());
        self.integration.ingest().header("authorization", &format!("Bearer {token}")).json(&activity)
    }

    /// To the channel, unless `input` says otherwise.
    pub fn send(&self, input: Value) -> Call {
        let usual = json!({ "conversation_id": CHANNEL, "text": WORDS, "service_url": self.service_url() });
        self.integration.act("send_message", usual.with(input))
    }

    pub fn posts(&self) -> Vec<Seen> {
        self.microsoft.seen("/").into_iter().filter(|seen| seen.path.contains("/activities")).collect()
    }

    pub async fn count(&self, outcome: &str) -> usize {
        self.integration.deliveries().await.iter().filter(|delivery| delivery["outcome"] == outcome).count()
    }
}
