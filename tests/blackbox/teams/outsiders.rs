//! What the adapter tells the host of authors and of shared channels.

use super::microsoft::*;
use crate::support::*;

const MEMBER: &str = "/emea/v3/conversations/19%3Adesign%40thread.tacv2/members/29%3Agus";

fn is(visibility: &str, hints: Value) -> Value {
    json!({ "events": [{ "meta": { "visibility": visibility }, "hints": hints }] })
}

fn roster(members: Value) -> Value {
    answer(ROSTER, 200, json!({ "members": members }))
}

#[tokio::test]
async fn an_author_is_judged_by_the_roster_or_else_by_a_look_up_of_their_own() {
    let from_gus = message("1").with(json!({ "from": { "id": "29:gus" } }));
    let mut cases = Vec::new();

    for (fields, visibility, from_outsider) in [
        (json!({ "userRole": "user" }), "private", Some(false)),
        (json!({}), "external", Some(true)),
        (json!({ "userRole": "anonymous", "tenantId": null }), "external", Some(true)),
        (json!({ "userRole": "user", "tenantId": OTHER_TENANT }), "external", Some(true)),
        (json!({ "userRole": null }), "unknown", None),
    ] {
        let (gus, expected) =
            (guest().with(fields), is(visibility, json!({ "from_outsider": from_outsider })));
        let listed = [roster(json!([colleague(), gus])), answer(MEMBER, 500, json!({}))];
        cases.push((fixture(&from_gus, &listed), expected.clone()));
        cases.push((fixture(&from_gus, &[answer(MEMBER, 200, gus)]), expected));
    }
    let not_found = answer(MEMBER, 404, json!({ "error": { "code": "MemberNotFoundInConversation" } }));
    cases.push((fixture(&from_gus, &[not_found]), is("unknown", json!({ "from_outsider": null }))));
    let beside_a_guest = fixture(&message("1"), &[roster(json!([guest(), colleague()]))]);
    cases.push((beside_a_guest, is("external", json!({ "from_outsider": false }))));

    check(cases).await;
}

#[tokio::test]
async fn each_member_who_joins_or_leaves_is_the_author_of_an_event() {
    let [ada, gus, lee] = ["29:ada", "29:gus", "29:lee"].map(|id| json!({ "id": id }));
    let change =
        activity("conversationUpdate", json!({ "membersAdded": [ada, gus], "membersRemoved": [lee] }));
    let event = |action: &str, list: &str, member: &Value, from_outsider: Option<bool>| {
        json!({
            "event": { list: [member] },
            "meta": { "chat_action": action, "author_id": member["id"] },
            "hints": { "from_outsider": from_outsider },
        })
    };
    let events = [
        event("leave", "membersRemoved", &lee, None),
        event("join", "membersAdded", &ada, Some(false)),
        event("join", "membersAdded", &gus, Some(true)),
    ];

    let reports =
        check([(fixture(&change, &[roster(json!([colleague(), guest()]))]), json!({ "events": events }))])
            .await;

    assert_ne!(reports[0]["events"][1]["dedupe_key"], reports[0]["events"][2]["dedupe_key"]);
}

#[tokio::test]
async fn a_crowd_that_joins_at_once_loses_no_member() {
    let crowd: Vec<_> = (0..1200).map(|number| json!({ "id": format!("29:{number}") })).collect();
    let change = activity("conversationUpdate", json!({ "membersAdded": crowd }));

    let reports = check([(fixture(&change, &[]), json!({ "outcome": "accepted" }))]).await;

    let listed = reports[0]["events"].items().iter().flat_map(|it| it["event"]["membersAdded"].items());
    assert!(listed.eq(&crowd));
}

#[tokio::test]
async fn a_channel_is_shared_only_if_the_activity_says_so_of_its_own_channel() {
    let cases = [
        (json!({ "channel": { "id": CHANNEL, "type": "shared" } }), "external", Some(true)),
        (json!({ "channel": { "id": CHANNEL }, "eventType": "channelShared" }), "external", Some(true)),
        (json!({ "channel": { "id": CHANNEL, "type": "standard" } }), "private", Some(false)),
        (json!({ "channel": { "id": CHANNEL } }), "private", None),
        (json!({ "channel": { "id": "19:new@thread.tacv2", "type": "shared" } }), "private", None),
    ];

    check(cases.map(|(data, visibility, shared)| {
        let activity = activity("conversationUpdate", json!({ "channelData": data }));
        (fixture(&activity, &[]), is(visibility, json!({ "shared": shared })))
    }))
    .await;
}

#[tokio::test]
async fn any_bot_is_marked_and_only_the_assistants_message_has_its_posts_echo_key() {
    let from = |account: Value, from_bot: bool| {
        let meta = json!({ "from_bot": from_bot, "visibility": "private" });
        let fixture = fixture(&message("1800").with(json!({ "from": account })), &[]);
        (fixture.with(json!({ "reply": { "text": "Done." } })), json!({ "events": [{ "meta": meta }] }))
    };

    let reports = check([
        from(json!({ "id": BOT }), true),
        from(json!({ "id": "28:another" }), true),
        from(json!({ "id": "29:flow", "role": "bot" }), true),
        from(json!({ "id": "29:ada" }), false),
    ])
    .await;

    let key = reports[0]["hints"]["echo_key"].text();
    let echoes = reports.iter().map(|report| report["events"][0]["hints"]["echo_key"] == key);
    assert_eq!(Vec::from_iter(echoes), [true, false, false, false]);
}
