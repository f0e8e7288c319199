//! Requests that are signed rightly, but come from another workspace that has installed the app.

use super::*;

/// One of each kind of request, from a workspace and perhaps its enterprise.
fn requests(team: &str, enterprise: Option<&str>) -> Vec<String> {
    let ids = json!({ "team_id": team, "enterprise_id": enterprise });
    let authorized = ids.clone().with(json!({ "authorizations": [ids] }));
    let places = json!({ "team": { "id": team }, "enterprise": enterprise.map(|id| json!({ "id": id })) });
    let fields = json!({ "team_id": team, "enterprise_id": enterprise.unwrap_or_default() });
    vec![
        callback_saying(false, message("C1", "channel")).with(authorized.clone()).to_string(),
        callback(message("D1", "im")).with(authorized).to_string(),
        callback_saying(false, message("C1", "channel")).with(ids).to_string(),
        interaction(&press("C1", json!({})).with(places.clone())),
        interaction(&json!({ "type": "shortcut", "trigger_id": unique("trigger") }).with(places)),
        format!("{}&{}", command("C1"), form(&fields)),
    ]
}

#[tokio::test]
async fn only_requests_from_the_tokens_workspace_or_its_enterprise_become_events() {
    let server = Server::start().await;

    for (team, enterprise, outcome) in [
        ("TOTHER", None, "ignored"),
        ("TOTHER", Some("EOTHER"), "ignored"),
        ("TOTHER", Some(ENTERPRISE), "accepted"),
        (TEAM, None, "accepted"),
    ] {
        let slack = Slack::connect(&server).await;
        slack.chats_are(json!({}));
        for body in requests(team, enterprise) {
            slack.send(body).await.ok();
        }

        assert_eq!(slack.outcomes().await, [outcome; 6], "{team}, {enterprise:?}");
        assert_eq!(slack.integration.events().await.len(), if outcome == "ignored" { 0 } else { 4 });
    }
}

#[tokio::test]
async fn two_workspaces_with_no_enterprise_are_not_in_the_same_one() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    slack.api.on(AUTH, [Reply::ok(identity(json!({})))]);

    for body in requests("TOTHER", None) {
        slack.send(body).await.ok();
    }

    assert_eq!(slack.outcomes().await, ["ignored"; 6]);
    slack.integration.deliveries().await[0]["reason"].assert_says("another workspace");
}

#[tokio::test]
async fn in_a_shared_channel_the_installation_decides_and_not_the_authors_workspace() {
    let event = |team: &str, installed_in: &str| {
        let ids = json!({ "team_id": team, "authorizations": [{ "team_id": installed_in }] });
        fixture(callback_saying(true, message("C1", "channel")).with(ids))
    };
    let modal = |team: &str, installed_in: &str| {
        let view = json!({ "app_installed_team_id": installed_in });
        fixture(interaction(&json!({ "type": "view_submission", "team": { "id": team }, "view": view })))
    };

    let fixtures =
        [event("TOTHER", TEAM), event(TEAM, "TOTHER"), modal("TOTHER", TEAM), modal(TEAM, "TOTHER")];
    let reports = run_fixtures("slack", &fixtures).await;

    let outcomes = reports.iter().map(|report| report["outcome"].text());
    assert_eq!(Vec::from_iter(outcomes), ["accepted", "ignored", "accepted", "ignored"]);
}

#[tokio::test]
async fn an_event_is_unknown_if_slack_will_not_say_which_workspace_is_ours() {
    let answers =
        provider([answer(AUTH, slack_error("invalid_auth")), answer(INFO, conversation(json!({})))]);
    let from_a_webhook = message("C1", "channel").with(json!({ "user": null, "bot_id": "B2" }));
    let mut bodies = requests("TOTHER", None);
    bodies.retain(|body| !body.contains("shortcut"));
    bodies.push(callback_saying(false, from_a_webhook).with(json!({ "team_id": "TOTHER" })).to_string());
    let unknown = json!({ "meta": { "visibility": "unknown" }, "hints": { "from_outsider": null } });

    assert_envelopes(
        bodies.into_iter().map(|body| (fixture(body).with(json!({ "provider": answers })), unknown.clone())),
    )
    .await;
}
