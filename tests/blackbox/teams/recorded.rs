//! Activities that Teams really sent. Under `$WAKELINE_CORPUS/chat`, each `teams.json` holds several.

use std::fs;

use super::microsoft::*;
use crate::support::*;

const RECORDED_TENANT: &str = "a1b2c3d4-e5f6-7890-abcd-ef1234567890";
const RECORDED_CHANNEL: &str = "19:d441d38c655c47a085215b2726e76927@thread.tacv2";

/// By the file, and the activity's name in it.
fn expected_meta(file: &str, name: &str, recording: &Value) -> Value {
    let (kind, action, thread, mentioned) = match (file, name) {
        ("teams.json", "mention") => ("message.received", "message", Some("1767224924615"), true),
        ("teams.json", "followUp") => ("message.received", "message", Some("1767224924615"), false),
        ("actions-reactions/teams.json", "mention") => {
            ("message.received", "message", Some("1767326091220"), true)
        }
        ("actions-reactions/teams.json", "action") => {
            ("action.submitted", "button", Some("1767326091220"), false)
        }
        ("actions-reactions/teams.json", "reaction") => {
            ("reaction.added", "reaction", Some("1767326091220"), false)
        }
        ("dm/teams.json", "mention") => ("message.received", "message", Some("1767377017138"), true),
        ("dm/teams.json", "dmRequest") => ("message.received", "message", Some("1767377017138"), false),
        ("dm/teams.json", "dmMessage") => ("message.received", "message", None, false),
        _ => panic!("nothing is expected of {name} in {file}"),
    };
    let (chat, visibility) = match name {
        "dmMessage" => (recording["dmConversationId"].text(), "direct"),
        _ => (RECORDED_CHANNEL, "private"),
    };
    json!({
        "event_type": format!("microsoft_teams.{kind}"),
        "source_id": chat,
        "conversation_id": chat,
        "thread_id": thread,
        "author_id": recording[name]["from"]["id"],
        "visibility": visibility,
        "chat_action": action,
        "mentioned": mentioned,
        "from_self": false,
    })
}

#[tokio::test]
#[ignore = "needs WAKELINE_CORPUS"]
async fn every_recorded_activity_gives_its_envelope() {
    let folder = corpus("chat");
    let mut cases = Vec::new();

    for path in files_under(&folder).into_iter().filter(|path| path.ends_with("teams.json")) {
        let file = path.strip_prefix(&folder).unwrap().to_str().unwrap();
        let recording: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        for (name, activity) in recording.as_object().unwrap().iter().filter(|(_, it)| it.is_object()) {
            let activity = activity.clone().with(json!({ "serviceUrl": format!("{STAND_IN}/emea/") }));
            let author =
                colleague().with(json!({ "id": activity["from"]["id"], "tenantId": RECORDED_TENANT }));
            let mut fixture =
                fixture(&activity, &[answer(CONVERSATIONS, 200, json!({ "members": [author] }))]);
            fixture["config"]["tenant_id"] = RECORDED_TENANT.into();
            let event = json!({ "event": activity, "meta": expected_meta(file, name, &recording) });
            cases.push((fixture, json!({ "events": [event] })));
        }
    }

    assert_eq!(cases.len(), 8);
    check(cases).await;
}
