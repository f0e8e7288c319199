//! The Slack adapter. This file is Slack's side of it, and the tests are in `slack/`.

mod events;
mod interactions;
mod mentions;
mod outsiders;
mod recorded;
mod requests;
mod sending;
mod visibility;
mod workspaces;

use std::sync::atomic::{AtomicU32, Ordering};

use aws_lc_rs::hmac;
use jiff::Timestamp;

use crate::support::*;

const SECRET: &str = "8f742231b10e8888abcd99yyyzzz85a5";
const BOT_TOKEN: &str = "xoxb-the-bot-token";
const INFO: &str = "/conversations.info";
const POST: &str = "/chat.postMessage";
const AUTH: &str = "/auth.test";
const USER: &str = "/users.info";
pub const TEAM: &str = "TOURS";
const ENTERPRISE: &str = "EOURS";
/// Fixtures have no network, so this is only what their scripted answers are matched by.
const FIXTURE_API: &str = "http://127.0.0.1:9";
const FIXTURE_TIME: i64 = 1_767_225_600;

/// An integration on a real server, and the Web API that it calls.
struct Slack {
    integration: Integration,
    api: Mock,
}

impl Slack {
    async fn connect(server: &Server) -> Self {
        let api = Mock::start().await;
        for (path, body) in workspace_answers() {
            api.on(path, [Reply::ok(body)]);
        }
        let config = json!({ "bot_user_id": "UBOT", "api_base": api.url });
        Self { integration: server.admin.integrate("slack", secrets(), config).await, api }
    }

    fn send(&self, body: impl ToString) -> Call {
        let body = body.to_string();
        self.send_with(&signed(Timestamp::now().as_second(), &body), &body)
    }

    fn send_with(&self, headers: &Value, body: &str) -> Call {
        let headers = headers.as_object().unwrap().iter();
        headers
            .fold(self.integration.ingest(), |call, (name, value)| call.header(name, value.text()))
            .body(body.to_owned())
    }

    /// Sends what must be taken, and gives its event's id.
    async fn deliver(&self, body: impl ToString) -> String {
        self.send(body).await.event_id()
    }

    /// Sends what must be taken, and says whether its event can be read.
    async fn is_public(&self, body: impl ToString) -> bool {
        let read = self.integration.admin.get(format!("/v1/events/{}", self.deliver(body).await)).await;
        assert!(matches!(read.status, 200 | 404), "{read}");
        read.status == 200
    }

    /// From now on, `conversations.info` gives these flags.
    fn chats_are(&self, flags: Value) {
        self.api.on(INFO, [Reply::ok(conversation(flags))]);
    }

    fn look_ups(&self) -> usize {
        self.api.seen(INFO).len()
    }

    async fn outcomes(&self) -> Vec<String> {
        self.integration.deliveries().await.iter().map(|delivery| delivery["outcome"].text().into()).collect()
    }
}

pub fn secrets() -> Value {
    json!({ "signing_secret": SECRET, "bot_token": BOT_TOKEN })
}

/// The headers of a request that was signed at this time.
pub fn signed(time: i64, body: &str) -> Value {
    let key = hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes());
    let signature = hex::encode(hmac::sign(&key, format!("v0:{time}:{body}").as_bytes()));
    json!({ "x-slack-request-timestamp": time.to_string(), "x-slack-signature": format!("v0={signature}") })
}

/// A signed request, in a workspace whose chats are all public.
fn fixture(body: impl ToString) -> Value {
    let body = body.to_string();
    json!({
        "secrets": secrets(),
        "config": { "bot_user_id": "UBOT", "api_base": FIXTURE_API },
        "request": { "headers": signed(FIXTURE_TIME, &body), "body": body },
        "provider": provider([answer(INFO, conversation(json!({})))]),
    })
}

/// What Slack says of the bot token, and of any user: a colleague.
pub fn workspace_answers() -> [(&'static str, Value); 2] {
    [(AUTH, identity(json!({ "enterprise_id": ENTERPRISE }))), (USER, profile(json!({})))]
}

/// A fixture's answers: these, and then those of the workspace.
fn provider(answers: impl IntoIterator<Item = Value>) -> Value {
    answers.into_iter().chain(workspace_answers().map(|(method, body)| answer(method, body))).collect()
}

fn identity(ids: Value) -> Value {
    json!({ "ok": true, "team_id": TEAM }).with(ids)
}

fn profile(fields: Value) -> Value {
    json!({ "ok": true, "user": json!({ "team_id": TEAM, "is_restricted": false }).with(fields) })
}

fn answer(method: &str, body: Value) -> Value {
    json!({ "url": format!("{FIXTURE_API}{method}"), "body": body })
}

/// Runs fixtures that must each give one event, and asserts a part of its envelope.
async fn assert_envelopes(cases: impl IntoIterator<Item = (Value, Value)>) -> Vec<Value> {
    let expecting = |(fixture, envelope): (Value, Value)| {
        (fixture.with(json!({ "expect": { "outcome": "accepted", "status": 200 } })), envelope)
    };
    let (fixtures, expected): (Vec<_>, Vec<_>) = cases.into_iter().map(expecting).unzip();
    let reports = run_fixtures("slack", &fixtures).await;
    assert_eq!(reports.len(), fixtures.len());
    for (report, envelope) in reports.iter().zip(expected) {
        report.assert_has(json!({ "events": [envelope] }));
    }
    reports.iter().map(|report| report["events"][0].clone()).collect()
}

fn conversation(flags: Value) -> Value {
    json!({ "ok": true, "channel": json!({ "is_private": false, "is_ext_shared": false }).with(flags) })
}

fn slack_error(code: &str) -> Value {
    json!({ "ok": false, "error": code })
}

/// It does not say whether the chat has outsiders.
fn callback(event: Value) -> Value {
    json!({ "type": "event_callback", "api_app_id": "AOURS", "event_id": unique("Ev"), "event": event })
}

fn callback_saying(is_external: bool, event: Value) -> Value {
    callback(event).with(json!({ "is_ext_shared_channel": is_external }))
}

fn message(channel: &str, channel_type: &str) -> Value {
    mention(channel).with(json!({ "type": "message", "channel_type": channel_type }))
}

/// Each is a new message, and says nothing of its chat's type.
fn mention(channel: &str) -> Value {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    let ts = format!("{FIXTURE_TIME}.{:06}", COUNT.fetch_add(1, Ordering::Relaxed));
    json!({ "type": "app_mention", "channel": channel, "user": "U1", "ts": ts, "text": "<@UBOT> salaries" })
}

pub fn form(fields: &Value) -> String {
    let fields = fields.as_object().unwrap().iter().map(|(name, value)| (name, value.text()));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

fn command(channel: &str) -> String {
    let fields = json!({ "command": "/ask", "text": "salaries", "channel_id": channel, "user_id": "U1" });
    form(&fields.with(json!({ "trigger_id": unique("trigger") })))
}

fn interaction(payload: &Value) -> String {
    form(&json!({ "payload": payload.to_string() }))
}

fn press(channel: &str, action: Value) -> Value {
    json!({
        "type": "block_actions",
        "user": { "id": "U1" },
        "channel": { "id": channel },
        "container": { "type": "message", "message_ts": "2.000200" },
        "trigger_id": unique("trigger"),
        "actions": [action],
    })
}
