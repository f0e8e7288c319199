//! Slash commands, buttons, shortcuts and modals.

use super::*;

#[tokio::test]
async fn a_command_is_its_form_and_addresses_the_assistant() {
    let fields = json!({ "command": "/ask", "text": "a+b=c & 100% ✓", "channel_id": "C1", "user_id": "U1" });
    let meta = json!({
        "event_type": "slack.command",
        "conversation_id": "C1",
        "thread_id": null,
        "author_id": "U1",
        "chat_action": "command",
        "visibility": "public",
        "mentioned": true,
    });

    assert_envelopes([(fixture(form(&fields)), json!({ "event": fields, "meta": meta }))]).await;
}

#[tokio::test]
async fn what_is_done_to_a_message_has_its_chat_and_thread() {
    let case = |payload: Value, action: &str, thread: &str| {
        let meta = json!({
            "event_type": "slack.interactivity",
            "conversation_id": "C1",
            "thread_id": thread,
            "author_id": "U1",
            "chat_action": action,
            "visibility": "public",
        });
        (fixture(interaction(&payload)), json!({ "event": payload, "meta": meta }))
    };
    let container = json!({ "channel_id": "C1", "message_ts": "2.000200", "thread_ts": "1.000100" });
    let shortcut = |message: Value| {
        json!({
            "type": "message_action", "user": { "id": "U1" }, "channel": { "id": "C1" }, "message": message,
        })
    };

    let envelopes = assert_envelopes([
        case(shortcut(json!({ "ts": "2.000200", "text": "lunch" })), "other", "2.000200"),
        case(shortcut(json!({ "ts": "2.000200", "thread_ts": "1.000100" })), "other", "1.000100"),
        case(press("C1", json!({})), "button", "2.000200"),
        case(
            press("C1", json!({})).with(json!({ "channel": null, "container": container })),
            "button",
            "1.000100",
        ),
    ])
    .await;

    assert_eq!(envelopes[0]["event"]["text"], "lunch");
}

#[tokio::test]
async fn a_modal_or_an_ephemeral_message_has_no_chat_even_if_it_names_a_public_one() {
    let naming = |kind: &str| json!({ "type": kind, "user": { "id": "U1" }, "channel": { "id": "C1" } });
    let payloads = [
        naming("view_submission"),
        naming("view_closed"),
        naming("dialog_submission"),
        naming("shortcut"),
        naming("block_suggestion"),
        naming("not_yet_invented"),
        naming("block_actions").with(json!({ "view": { "private_metadata": "salaries" } })),
        naming("block_actions").with(json!({ "container": { "type": "view" } })),
        naming("block_actions").with(json!({ "container": { "type": "message", "is_ephemeral": true } })),
    ];
    let no_chat = json!({ "meta": { "event_type": "slack.interactivity", "conversation_id": null } });

    assert_envelopes(payloads.map(|payload| (fixture(interaction(&payload)), no_chat.clone()))).await;
}
