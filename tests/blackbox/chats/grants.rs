//! Whom a grant must cover, to hold in a chat.

use super::*;

async fn may_watch(job: &Job) -> bool {
    let answer = job.token.try_wait(json!({ "event_type": "github.push" })).await;
    assert!(matches!(answer.status, 201 | 403), "{answer}");
    answer.status == 201
}

#[tokio::test]
async fn a_chats_audience_is_the_organisation_or_a_linked_account_and_never_outsiders() {
    for provider in PROVIDERS {
        let bound = Bound::to(provider).await;
        let Bound { app, team, .. } = &bound;
        let (github, ada) = (GitHub::connect(&team.admin).await, team.admin.person("ada").await);
        let grant = format!("/v1/grants/{}", team.admin.grant(&github.id, &team.agent, json!({})).await);
        app.link(&ada, ADA).await;

        for &visibility in provider.visibilities() {
            for person in [ADA, BOB] {
                app.send(app.chat(visibility).mention("Hello.").by(person)).await;
                let job = team.claim().await;
                let covered = match (visibility, person) {
                    ("direct", ADA) => [true, true],
                    ("direct", _) => [provider != Provider::Telegram, false],
                    ("public" | "private", _) => [provider != Provider::Telegram, false],
                    _ => [false, false],
                };
                for (audience, covered) in [json!("organization"), json!([ada.id])].into_iter().zip(covered) {
                    team.admin.patch(&grant, json!({ "audience": audience })).await.ok();
                    assert_eq!(
                        may_watch(&job).await,
                        covered,
                        "{provider:?}, {visibility}, {person}, {audience}"
                    );
                }
            }
        }
    }
}

#[tokio::test]
async fn who_is_in_a_chat_is_read_at_each_call_and_at_delivery() {
    let bound = Bound::to(Provider::Telegram).await;
    let Bound { app, team, .. } = &bound;
    let github = GitHub::connect(&team.admin).await;
    team.admin.grant(&github.id, &team.agent, json!({})).await;
    let (direct, opened, marked) = (app.chat("direct"), app.chat("private"), app.chat("private"));
    bound.change(json!({ "conversations": [direct.id, opened.id, marked.id] })).await;
    let identity = app.link(&team.owner, ADA).await;
    let mut jobs = Vec::new();
    for chat in [&direct, &opened, &marked] {
        let job = bound.summon(chat).await;
        jobs.push((job.token.wait_for("github.push").await, job));
    }

    team.owner.delete(identity).await.deleted();
    app.send(Chat { visibility: "external", ..opened }.deed(Kind::Join, "")).await;
    team.admin.patch(&app.integration.path, json!({ "config": { "external_chats": marked.id } })).await.ok();
    github.push().await;

    for (wait, job) in jobs {
        wait.assert_pending().await;
        assert!(!may_watch(&job).await);
    }
}

#[tokio::test]
async fn deleting_a_chat_app_cancels_its_chats_waits_on_other_integrations() {
    let bound = Bound::to(Provider::Slack).await;
    let Bound { app, team, .. } = &bound;
    team.admin.grant(&GitHub::connect(&team.admin).await.id, &team.agent, json!({})).await;
    let wait = bound.summon(&app.chat("private")).await.token.wait_for("github.push").await;

    team.admin.delete(&app.integration.path).await.deleted();

    wait.assert_cancelled_with("grant_revoked").await;
}

#[tokio::test]
async fn a_chats_run_sees_no_other_session_unless_it_is_the_owners_own_direct_chat() {
    let bound = Bound::to(Provider::Slack).await;
    let Bound { app, team, .. } = &bound;
    let manual = team.start().await;
    app.link(&team.owner, ADA).await;

    for (visibility, status) in [("direct", 200), ("public", 404), ("private", 404), ("external", 404)] {
        let job = bound.summon(&app.chat(visibility)).await;
        job.token.get(&manual.path).await.expect(status);
        manual.token.get(&job.path).await.expect(if visibility == "public" { 200 } else { 404 });
    }
}

#[tokio::test]
async fn a_direct_chat_where_two_people_type_commands_has_neither_ones_grants() {
    let bound = Bound::to(Provider::Slack).await;
    let (Bound { app, team, .. }, chat) = (&bound, bound.app.chat("direct"));
    let github = GitHub::connect(&team.admin).await;
    team.admin.grant(&github.id, &team.agent, json!({ "audience": [team.owner.id] })).await;
    app.link(&team.owner, BOB).await;

    app.send(chat.deed(Kind::Command, "Show me Bob's work.").by(ADA)).await;
    let adas = team.claim().await;
    app.send(chat.deed(Kind::Command, "Hello.").by(BOB)).await;

    assert!(!may_watch(&adas).await);
}
