//! Messages in a channel that only their sender and the bot can see.

use super::microsoft::*;
use crate::chats::apps::{ADA, BOB, ChatApp, Provider};
use crate::support::*;

const TARGETED: &str = "targeted:19:design@thread.tacv2|29:ada";

fn targeted_message() -> Value {
    message("1700").with(json!({ "recipient": { "id": BOT, "isTargeted": true } }))
}

fn last_call(report: &Value) -> &Value {
    report["calls"].items().last().unwrap()
}

#[tokio::test]
async fn a_targeted_message_is_answered_to_its_sender_and_hidden_from_the_channels_runs() {
    let (server, team) = Server::with_team().await;
    let app = ChatApp::connect(&server.admin, Provider::Teams).await;
    app.try_bind(&team, json!({})).await.created();
    let chat = app.chat("private");
    let whisper = chat.mention(WORDS).targeted().saying_shared(false);
    let thread = whisper.thread;

    let event = app.send(whisper).await;
    team.claim().await.answer("Done.").await;
    app.send(chat.mention("What did I miss?").by(BOB).within(thread)).await;
    let bobs = team.claim().await;

    assert!(!bobs.claimed.to_string().contains(WORDS), "{}", bobs.claimed);
    bobs.token.get(format!("/v1/events/{event}")).await.refused(404);
    let answer = &app.until_posted(1).await[0];
    assert_eq!((&answer.chat, answer.thread), (&chat.id, Some(thread)));
    assert_eq!(answer.only_for, Some(app.author_id(ADA)));
}

#[tokio::test]
async fn it_is_a_one_to_one_conversation_that_is_judged_by_its_sender_alone() {
    let member = format!("{CONVERSATIONS}19%3Adesign%40thread.tacv2/members/");
    let beside_a_guest = answer(ROSTER, 200, json!({ "members": [guest()] }));
    let cases = [
        (beside_a_guest, "direct"),
        (answer(&member, 200, guest()), "external"),
        (answer(&member, 429, json!({})), "unknown"),
    ];

    check(cases.map(|(answer, visibility)| {
        let meta = json!({ "conversation_id": TARGETED, "visibility": visibility, "mentioned": true });
        (fixture(&targeted_message(), &[answer]), json!({ "events": [{ "meta": meta }] }))
    }))
    .await;
}

#[tokio::test]
async fn a_question_and_the_press_that_answers_it_stay_in_the_conversation() {
    let question = json!({ "reply": { "text": "Merge?", "buttons": [{ "label": "Yes", "value": "q1:0" }] } });
    let input = json!({ "conversation_id": TARGETED, "text": "Merged." });
    let action = json!({ "request": null, "action": { "name": "send_message", "input": input } });
    let fixture_with = |more| (fixture(&targeted_message(), &[]).with(more), json!({ "error": null }));

    let mut sending = fixture_with(action);
    sending.0["action"]["input"]["service_url"] = format!("{STAND_IN}/emea/").into();
    let reports = check([fixture_with(question), sending]).await;

    for report in &reports {
        last_call(report)["url"].assert_says("/activities?isTargetedActivity=true");
        assert_eq!(last_call(report)["body"]["recipient"], json!({ "id": "29:ada", "isTargeted": true }));
        assert_eq!(report["output"]["conversation_id"], TARGETED);
    }
    let data = &last_call(&reports[0])["body"]["attachments"][0]["content"]["actions"][0]["data"];
    let pressed = json!({ "button_value": "q1:0", "meta": { "conversation_id": TARGETED } });
    check([(fixture(&activity("message", json!({ "value": data })), &[]), json!({ "events": [pressed] }))])
        .await;
}
