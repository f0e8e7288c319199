//! The envelope and the answer for each kind of activity.

use super::microsoft::*;
use crate::support::*;

fn named(name: &str, action: &str) -> Value {
    json!({ "meta": { "event_type": format!("microsoft_teams.{name}"), "chat_action": action } })
}

#[tokio::test]
async fn a_message_is_the_activity_unchanged_with_its_chat_fields() {
    let mention = json!([{ "type": "mention", "text": "<at>Wake</at>", "mentioned": { "id": BOT } }]);
    let fixture =
        fixture(&message("1").with(json!({ "text": "<at>Wake</at> hi", "entities": mention })), &[]);
    let meta = json!({
        "event_type": "microsoft_teams.message.received",
        "source_id": CHANNEL,
        "occurred_at": "2026-03-04T05:06:07.891Z",
        "conversation_id": CHANNEL,
        "thread_id": "1600",
        "author_id": "29:ada",
        "visibility": "private",
        "chat_action": "message",
        "mentioned": true,
        "from_self": false,
    });

    let reports = check([(fixture.clone(), json!({ "status": 200, "events": [{ "meta": meta }] }))]).await;

    assert_eq!(reports[0]["events"][0]["event"], fixture["request"]["body"]);
}

#[tokio::test]
async fn every_kind_has_a_name_in_the_catalog_and_its_chat() {
    let (like, grace) = (json!([{ "type": "like" }]), json!([{ "id": "29:grace" }]));
    let card = |trigger| json!({ "name": "adaptiveCard/action", "value": { "trigger": trigger } });
    let kinds = [
        (
            "message",
            json!({ "attachments": [{ "contentType": "image/png" }] }),
            "message.received",
            "message",
        ),
        ("message", json!({ "text": "Yes", "value": { "a": 1 } }), "message.received", "message"),
        ("message", json!({ "value": { "a": 1 } }), "action.submitted", "button"),
        ("messageUpdate", json!({ "text": "better" }), "message.updated", "edit"),
        ("messageDelete", json!({}), "message.deleted", "deletion"),
        ("messageReaction", json!({ "reactionsAdded": like }), "reaction.added", "reaction"),
        (
            "messageReaction",
            json!({ "reactionsAdded": [], "reactionsRemoved": like }),
            "reaction.removed",
            "reaction",
        ),
        ("conversationUpdate", json!({ "membersAdded": grace }), "member.joined", "join"),
        ("conversationUpdate", json!({ "membersRemoved": grace }), "member.left", "leave"),
        ("invoke", card("manual"), "action.executed", "button"),
        ("invoke", card("automatic"), "action.invoked", "other"),
        ("invoke", json!({ "name": "task/submit" }), "action.invoked", "other"),
        ("installationUpdate", json!({ "action": "add" }), "app.installed", "install"),
        ("installationUpdate", json!({ "action": "add-upgrade" }), "app.installed", "install"),
        ("installationUpdate", json!({ "action": "remove" }), "app.removed", "removal"),
        ("installationUpdate", json!({ "action": "remove-upgrade" }), "app.removed", "removal"),
        ("installationUpdate", json!({ "action": "upgrade" }), "activity.installationUpdate", "other"),
        ("conversationUpdate", json!({}), "activity.conversationUpdate", "other"),
        ("not.yet invented", json!({}), "activity.not_yet_invented", "other"),
    ];

    let reports = check(kinds.iter().map(|(kind, fields, name, action)| {
        let event = named(name, action).with(json!({ "event": fields }));
        (fixture(&activity(kind, fields.clone()), &[]), json!({ "status": 200, "events": [event] }))
    }))
    .await;

    let catalog = Server::start().await.admin.list("/v1/catalog?provider=microsoft_teams").await;
    for report in reports {
        let meta = &report["events"][0]["meta"];
        let author = if meta["event_type"].text().contains(".member.") { "29:grace" } else { "29:ada" };
        meta.assert_has(json!({ "conversation_id": CHANNEL, "visibility": "private", "author_id": author }));
        let covers =
            |entry: &Value| meta["event_type"].text().starts_with(entry["name"].text().trim_end_matches('*'));
        assert!(catalog.iter().any(covers), "{meta}");
    }
}

#[tokio::test]
async fn a_swapped_reaction_is_two_events() {
    let swap = json!({ "reactionsRemoved": [{ "type": "like" }], "reactionsAdded": [{ "type": "heart" }] });
    let events = [named("reaction.removed", "reaction"), named("reaction.added", "reaction")];

    let reports =
        check([(fixture(&activity("messageReaction", swap), &[]), json!({ "events": events }))]).await;

    assert_ne!(reports[0]["events"][0]["dedupe_key"], reports[0]["events"][1]["dedupe_key"]);
}

#[tokio::test]
async fn only_the_bots_own_id_makes_a_mention_or_its_own_message() {
    let mention = |mentioned| json!([{ "type": "mention", "mentioned": mentioned }]);
    let cases = [
        (json!({ "text": "<at>Wake</at>", "entities": mention(json!({ "id": "29:grace" })) }), false, false),
        (json!({ "recipient": null, "from": null, "entities": mention(Value::Null) }), false, false),
        (json!({ "type": "messageUpdate", "entities": mention(json!({ "id": BOT })) }), true, false),
        (json!({ "from": { "id": BOT } }), false, true),
    ];

    check(cases.map(|(fields, mentioned, from_self)| {
        let meta = json!({ "mentioned": mentioned, "from_self": from_self });
        (fixture(&message("1").with(fields), &[]), json!({ "events": [{ "meta": meta }] }))
    }))
    .await;
}

#[tokio::test]
async fn a_users_token_is_left_out_of_the_event() {
    let token = "a-users-token";
    let activities = [
        ("invoke", "signin/tokenExchange", json!({ "id": "kept", "token": token })),
        ("invoke", "signin/verifyState", json!({ "id": "kept", "state": token })),
        ("invoke", "adaptiveCard/action", json!({ "id": "kept", "authentication": { "token": token } })),
        ("invoke", "composeExtension/query", json!({ "id": "kept", "state": token })),
        ("invoke", "task/fetch", json!({ "id": "kept", "state": token })),
        ("invoke", "tab/fetch", json!({ "id": "kept", "state": token })),
        ("invoke", "adaptiveCard/action", json!({ "id": "kept", "state": token })),
        ("event", "tokens/response", json!({ "id": "kept", "token": token })),
    ];

    let reports = check(activities.map(|(kind, name, value)| {
        let fixture = fixture(&activity(kind, json!({ "name": name, "value": value })), &[]);
        (fixture, json!({ "events": [{ "event": { "value": { "id": "kept" } } }] }))
    }))
    .await;

    assert!(!json!(reports).to_string().contains(token));
}

#[tokio::test]
async fn a_link_that_needs_no_sign_in_is_left_out_of_the_event() {
    let link = "https://files.example/plan?tempauth=a-users-token";
    let file = |content| json!({ "attachments": [7, { "content": "<p>hi</p>" }, { "content": content }] });
    let consent = |info| json!({ "name": "fileConsent/invoke", "value": { "uploadInfo": info } });
    let kept = || json!({ "uniqueId": "1" });
    let cases = [
        ("message", file(kept().with(json!({ "downloadUrl": link }))), file(kept())),
        ("messageUpdate", file(kept().with(json!({ "downloadUrl": link }))), file(kept())),
        ("invoke", consent(kept().with(json!({ "uploadUrl": link }))), consent(kept())),
    ];

    let reports = check(cases.map(|(kind, sent, left)| {
        (fixture(&activity(kind, sent), &[]), json!({ "events": [{ "event": left }] }))
    }))
    .await;

    assert!(!json!(reports).to_string().contains("tempauth"));
}

#[tokio::test]
async fn a_cards_field_that_is_named_like_a_credential_stays() {
    let typed = json!({ "state": "Ohio", "token": "red" });
    let cases = [
        ("message", json!({ "value": typed })),
        ("invoke", json!({ "name": "task/submit", "value": { "data": typed } })),
    ];

    check(cases.map(|(kind, fields)| {
        (fixture(&activity(kind, fields.clone()), &[]), json!({ "events": [{ "event": fields }] }))
    }))
    .await;
}

#[tokio::test]
async fn what_is_no_activity_is_malformed_and_is_not_quoted() {
    let bot = Bot::start().await;
    let bearer = format!("Bearer {}", KEY.sign(&bot.claims()));
    let raw = |body: String| bot.integration.ingest().header("authorization", &bearer).body(body);
    let changed = |fields| bot.deliver(&message("1").with(fields));

    for (call, reason) in [
        (raw(String::new()), "not valid JSON"),
        (raw(WORDS.into()), "not valid JSON"),
        (raw(json!([WORDS]).to_string()), "no `type`"),
        (changed(json!({ "type": 7 })), "no `type`"),
        (changed(json!({ "conversation": { "id": ".." } })), "`conversation.id`"),
        (changed(json!({ "conversation": { "id": ";messageid=1" } })), "`conversation.id`"),
        (changed(json!({ "conversation": { "id": WORDS.repeat(20) } })), "`conversation.id`"),
        (changed(json!({ "from": { "id": "a\nb" } })), "`from.id`"),
    ] {
        let answer = call.await;
        answer.refused(400).saying(reason);
        assert!(!answer.body.contains(WORDS), "{answer}");
    }
}
