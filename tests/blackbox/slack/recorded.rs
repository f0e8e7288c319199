//! Payloads that Slack really sent. Each `slack.json` under `$WAKELINE_CORPUS/chat` holds several, by name.

use std::fs;

use super::*;

/// By the file's folder: each payload's name, then its action, chat, thread, author and whether it
/// mentions the bot. One that has only a name is from a modal or an ephemeral message.
const EXPECTED: &str = "
    chat                  mention                 message  C00FAKECHAN1 1767224888.280449 U00FAKEUSER1 yes
    chat                  followUp                message  C00FAKECHAN1 1767224888.280449 U00FAKEUSER1 no
    actions-reactions     mention                 message  C00FAKECHAN1 1767326125.870439 U00FAKEUSER1 yes
    actions-reactions     action                  button   C00FAKECHAN1 1767326125.870439 U00FAKEUSER1 no
    actions-reactions     reaction                reaction C00FAKECHAN1 -                 U00FAKEUSER1 no
    actions-reactions     staticSelectAction      button   C00FAKECHAN1 1767326125.870439 U00FAKEUSER1 no
    actions-reactions     radioButtonsAction      button   C00FAKECHAN1 1767326125.870439 U00FAKEUSER1 no
    dm                    mention                 message  C00FAKECHAN1 1767376988.871629 U00FAKEUSER1 yes
    dm                    dmRequest               message  C00FAKECHAN1 1767376988.871629 U00FAKEUSER1 no
    dm                    dmMessage               message  D0A5319PS02  1767377001.319859 U00FAKEUSER1 no
    member-joined-channel memberJoinedChannel     join     C00FAKECHAN1 -                 U00FAKEBOT01 no
    member-joined-channel mention                 message  C00FAKECHAN1 1772518347.953719 U00FAKEUSER1 yes
    modals                mention                 message  C00FAKECHAN2 1769220155.940449 U00FAKEUSER2 yes
    modals                action                  button   C00FAKECHAN2 1769220155.940449 U00FAKEUSER2 no
    modals                viewSubmission
    modals                ephemeralAction
    modals                ephemeralViewSubmission
    slash-commands        slashCommand            command  C00FAKECHAN3 -                 U00FAKEUSER2 yes
    slash-commands        slashCommandWithArgs    command  C00FAKECHAN3 -                 U00FAKEUSER2 yes
    slash-commands        viewSubmission
";

fn expected_chat(folder: &str, name: &str) -> Value {
    let mut rows = EXPECTED.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let row = rows.find(|row| row.starts_with(&[folder, name]));
    match row.unwrap_or_else(|| panic!("nothing is expected of {name} in {folder}"))[2..] {
        [action, chat, thread, author, mentioned] => json!({
            "chat_action": action,
            "source_id": chat,
            "conversation_id": chat,
            "thread_id": (thread != "-").then_some(thread),
            "author_id": author,
            "mentioned": mentioned == "yes",
            "from_self": author == "U00FAKEBOT01",
            "visibility": if chat == "D0A5319PS02" { "direct" } else { "public" },
        }),
        _ => json!({ "conversation_id": null, "visibility": null }),
    }
}

#[tokio::test]
#[ignore = "needs WAKELINE_CORPUS"]
async fn every_recorded_payload_gives_its_envelope() {
    let (mut cases, mut contents) = (Vec::new(), Vec::new());
    for file in files_under(&corpus("chat")).into_iter().filter(|file| file.ends_with("slack.json")) {
        let folder = file.parent().unwrap().file_name().unwrap().to_str().unwrap();
        let recording: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        // The other fields are the recorder's own notes.
        for (name, payload) in recording.as_object().unwrap().iter().filter(|(_, it)| it["token"].is_string())
        {
            let (event_type, body, mut content) = match payload["type"].as_str() {
                Some("event_callback") => ("slack.event", payload.to_string(), payload["event"].clone()),
                Some(_) => ("slack.interactivity", interaction(payload), payload.clone()),
                None => ("slack.command", form(payload), payload.clone()),
            };
            let meta = expected_chat(folder, name).with(json!({ "event_type": event_type }));
            let team = json!({ "team_id": payload.get("team_id").unwrap_or(&payload["team"]["id"]) });
            let answers = [
                answer(AUTH, identity(team.clone())),
                answer(USER, profile(team)),
                answer(INFO, conversation(json!({}))),
            ];
            let config = json!({ "config": { "api_base": FIXTURE_API }, "provider": answers });
            cases.push((fixture(body).with(config), json!({ "meta": meta })));
            let credentials = ["token", "response_url", "response_urls"];
            content.as_object_mut().unwrap().retain(|field, _| !credentials.contains(&field.as_str()));
            contents.push(content);
        }
    }
    assert_eq!(cases.len(), EXPECTED.trim().lines().count());

    for (envelope, content) in assert_envelopes(cases).await.iter().zip(contents) {
        assert_eq!(envelope["event"], content);
    }
}
