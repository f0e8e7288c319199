//! The Telegram adapter. No chat of Telegram's is public, so its envelopes are checked on fixtures.

mod migrations;
mod sending;
mod updates;

use crate::support::*;

const SECRET_HEADER: &str = "x-telegram-bot-api-secret-token";
const SECRET_TOKEN: &str = "the-secret-token";
const BOT_TOKEN: &str = "8000000001:AAH-the_token_of_the_test_bot";
const GROUP: i64 = -1_001_000_000_001;
const ADA: i64 = 7_000_000_001;
const DATE: i64 = 1_767_225_000;

pub fn secrets() -> Value {
    json!({ "secret_token": SECRET_TOKEN, "bot_token": BOT_TOKEN })
}

fn bot() -> Value {
    json!({ "id": 8_000_000_001_i64, "is_bot": true, "username": "WakeBot" })
}

fn ada() -> Value {
    json!({ "id": ADA, "is_bot": false, "first_name": "Ada" })
}

fn group() -> Value {
    json!({ "id": GROUP, "type": "supergroup", "title": "Launch" })
}

fn direct_chat() -> Value {
    json!({ "id": ADA, "type": "private", "username": "ada" })
}

/// From Ada in the group, unless `fields` says otherwise.
fn message(fields: Value) -> Value {
    json!({ "message_id": 12, "date": DATE, "chat": group(), "from": ada() }).with(fields)
}

fn press(message: Value, data: &str) -> Value {
    json!({ "id": "4382", "from": ada(), "message": message, "data": data })
}

fn update(field: &str, object: Value) -> Value {
    json!({ "update_id": 1001, field: object })
}

fn fixture(update: Value) -> Value {
    json!({
        "secrets": secrets(),
        "config": { "bot_username": "@wakebot" },
        "request": { "headers": { SECRET_HEADER: SECRET_TOKEN }, "body": update },
    })
}

async fn connect(server: &Server, api: &Mock) -> Integration {
    let config = json!({ "bot_username": "wakebot", "api_base": format!("{}/", api.url) });
    server.admin.integrate("telegram", secrets(), config).await
}

pub fn deliver(telegram: &Integration, update: &Value) -> Call {
    telegram.ingest().header(SECRET_HEADER, SECRET_TOKEN).json(update)
}

#[tokio::test]
async fn only_an_update_with_the_secret_token_is_taken() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    let hello = update("message", message(json!({ "text": "hello" })));

    telegram.ingest().json(&hello).await.refused(401);
    for wrong in ["", "the-secret-toke", BOT_TOKEN] {
        telegram.ingest().header(SECRET_HEADER, wrong).json(&hello).await.refused(401);
    }
    deliver(&telegram, &json!({ "message": {} })).await.refused(400).saying("update_id");
    deliver(&telegram, &json!([1])).await.refused(400);

    // Telegram would run a body as a call.
    assert_eq!(deliver(&telegram, &hello).await.ok(), Value::Null);
    assert!(api.seen("/").is_empty());
}

#[tokio::test]
async fn updates_are_deduped_in_any_order_and_across_a_restart_of_the_numbering() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    let much_later = DATE + 30 * 86_400;

    for (id, date) in [(9, DATE), (3, DATE), (9, DATE), (3, DATE), (9, much_later)] {
        let message = message(json!({ "text": "hello", "date": date }));
        deliver(&telegram, &json!({ "update_id": id, "message": message })).await.ok();
    }

    let outcomes: Vec<_> = telegram.deliveries().await.iter().map(|it| it["outcome"].clone()).collect();
    assert_eq!(outcomes, ["accepted", "accepted", "duplicate", "duplicate", "accepted"]);
}

#[tokio::test]
async fn a_press_is_answered_in_the_webhooks_own_answer_every_time() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    let pressed = update("callback_query", press(message(json!({ "from": bot() })), "yes"));

    for _ in 0..2 {
        let answer = deliver(&telegram, &pressed).await.ok();
        assert_eq!(answer, json!({ "method": "answerCallbackQuery", "callback_query_id": "4382" }));
    }
    assert!(api.seen("/").is_empty());
}

#[tokio::test]
async fn nobody_can_read_or_wait_on_what_is_said() {
    let (server, api) =
        (Setup::new().with("WAKELINE_LOG", "wakeline=trace").start().await, Mock::start().await);
    let telegram = connect(&server, &api).await;
    let agent = server.admin.agent("watcher").await;
    server.admin.grant(&telegram.id, &agent, json!({})).await;
    let said = |chat: Value| message(json!({ "text": "the salaries", "chat": chat }));
    let updates = [
        update("message", said(direct_chat())),
        update("message", said(group())),
        update("edited_message", said(group().with(json!({ "username": "launch" })))),
        update("message", said(json!({ "id": 5, "type": "not_yet_invented" }))),
        update("inline_query", json!({ "id": "1", "from": ada(), "query": "the salaries" })),
    ];

    let send_all = async |first_id: usize| {
        for (index, update) in updates.iter().enumerate() {
            deliver(&telegram, &update.clone().with(json!({ "update_id": first_id + index }))).await.ok();
        }
    };
    let filter = json!({ "event_type": "telegram.*", "integration_id": telegram.id });
    assert!(!server.admin.takes(filter.clone(), send_all(100)).await);
    assert!(!agent.takes(filter, send_all(200)).await);

    let deliveries = telegram.deliveries().await;
    assert_eq!(deliveries.len(), 2 * updates.len());
    assert!(deliveries.iter().all(|delivery| delivery["outcome"] == "accepted"));
    for reader in [&server.admin, &agent] {
        assert!(reader.list(format!("/v1/events?integration_id={}", telegram.id)).await.is_empty());
    }
    assert!(!format!("{deliveries:?}{}", server.log()).contains("salaries"));
}
