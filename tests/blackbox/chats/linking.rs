//! A person links their chat identity by sending the assistant a one-time code.

use super::*;

fn try_code(bound: &Bound, caller: &Client, account: &Client) -> Call {
    let path = format!("/v1/accounts/{}/link-codes", account.id);
    caller.post(path, json!({ "integration_id": bound.app.integration.id }))
}

async fn code_for(bound: &Bound, person: &Client) -> String {
    try_code(bound, person, person).await.created()["code"].text().into()
}

async fn linked_ids(person: &Client) -> Vec<Value> {
    let identities = person.list(format!("/v1/accounts/{}/identities", person.id)).await;
    identities.iter().map(|identity| identity["author_id"].clone()).collect()
}

#[tokio::test]
async fn a_code_links_whoever_sends_it_first_and_is_never_an_event() {
    for provider in PROVIDERS {
        let bound = Bound::with_terms(provider, json!({})).await;
        let (Bound { app, team, .. }, ada) = (&bound, bound.server.admin.person("ada").await);
        let (code, chat) = (code_for(&bound, &ada).await, app.chat("direct"));
        let message = chat.message(&code);

        for _ in 0..2 {
            assert_eq!(app.request(&message).await.status, 200);
        }
        assert_eq!(app.until_posted(1).await[0].text, "You are linked to the account ada.");
        app.request(&app.chat("direct").message(&code).by(BOB)).await;

        assert_eq!(linked_ids(&ada).await, [app.author_id(ADA)]);
        team.assert_nothing_to_claim().await;
        let job = bound.summon(&chat).await;
        assert_eq!((&job.claimed["closed"], job.context().len()), (&json!(false), 1));
        assert_eq!(job.token.list("/v1/events").await.len(), 1);
    }
}

#[tokio::test]
async fn a_code_is_read_as_people_send_it() {
    let bound = Bound::with_terms(Provider::Telegram, json!({})).await;
    let forms: [fn(&str) -> String; 5] = [
        |code| format!("/start {code}"),
        |code| format!(" {}\n", code.to_lowercase()),
        |code| format!("`{code}`"),
        |code| code.replace('-', "\u{2013}"),
        |code| format!("Hi, my code is {code}."),
    ];
    for (number, form) in (1..).zip(forms) {
        let person = bound.server.admin.person(&unique("person")).await;
        let typed = form(&code_for(&bound, &person).await);

        bound.app.request(&bound.app.chat("direct").message(&typed).by(number)).await;

        assert_eq!(linked_ids(&person).await, [number.to_string()], "{typed}");
    }
}

#[tokio::test]
async fn a_code_is_for_one_person_in_one_app_and_the_next_replaces_it() {
    let bound = Bound::with_terms(Provider::Telegram, json!({})).await;
    let Bound { app, team, server, .. } = &bound;
    let (ada, other_app) =
        (server.admin.person("ada").await, ChatApp::connect(&server.admin, Provider::Telegram).await);
    try_code(&bound, &team.owner, &ada).await.refused(404);
    let (replaced, code) = (code_for(&bound, &ada).await, code_for(&bound, &ada).await);
    app.link(&team.owner, BOB).await;

    app.request(&app.chat("direct").message(&replaced)).await;
    other_app.request(&other_app.chat("direct").message(&code)).await;
    app.request(&app.chat("direct").message(&code).by(BOB)).await;

    let posts = app.until_posted(1).await;
    assert!(posts.iter().any(|post| post.text.contains("already linked to another account")), "{posts:?}");
    assert!(linked_ids(&ada).await.is_empty());
}

#[tokio::test]
async fn the_command_line_gives_a_code() {
    let bound = Bound::with_terms(Provider::Telegram, json!({})).await;
    let Bound { app, team, server, .. } = &bound;

    let command = server.spawn_as(&team.owner, &["identity", "code", &app.integration.id, "--json"]);
    app.request(&app.chat("direct").message(command.exit().await.json()["code"].text())).await;

    assert_eq!(linked_ids(&team.owner).await, [ADA.to_string()]);
}

#[tokio::test]
async fn what_only_looks_like_a_code_is_an_ordinary_message() {
    let bound = Bound::with_terms(Provider::Telegram, json!({})).await;
    let (Bound { app, team, .. }, words) = (&bound, "Where is order WL-2024-0001-0002?");
    app.link(&team.owner, ADA).await;

    app.send(app.chat("direct").message(words).by(BOB)).await;
    app.send(app.chat("direct").message(words)).await;

    assert_eq!(team.claim().await.claimed["prompt"], words);
    assert_eq!(team.owner.get(&bound.binding_path).await.ok()["turned_away"]["count"], 1);
    assert!(app.posts().is_empty());
}

#[tokio::test]
async fn a_code_expires_and_says_so() {
    let (setup, clock) = Setup::new().with_clock_error(-3600);
    let mut bound = Bound::on(setup.start().await, Provider::Telegram, json!({})).await;
    let code = code_for(&bound, &bound.team.owner).await;
    clock.set_error(0);
    bound.server.crash_and_restart().await;

    bound.app.request(&bound.app.chat("direct").message(&code)).await;

    assert_eq!(bound.app.until_posted(1).await[0].text, "That code has expired. Get a new one.");
    assert!(linked_ids(&bound.team.owner).await.is_empty());
}
