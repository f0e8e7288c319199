//! Posts and comments as records, and as events.

use super::*;

#[tokio::test]
async fn a_post_and_a_comment_are_events_with_their_words_author_and_mentions() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, ada) = (&scene, scene.person("ada").await);
    let wait = team.agent.wait_for("mob.*").await;

    let post = json!({ "title": " For\r\n@Ada ", "body": "And @bot, but not @admin, who is no member." });
    let post = team.owner.try_post(&mob.channel, post).await.created();
    let comment = ada.comment(&post, "Seen.").await.created();

    let meta = json!({
        "source_kind": "mob", "source_id": mob.channel, "mob_id": mob.id, "channel_id": mob.channel, "post_id": post.id(),
    });
    wait.matched().await["result"].assert_has(json!({
        "event": {
            "title": "For @Ada", "body": post["body"], "author_id": team.owner.id,
            "mentions": [ada.id, team.agent.id],
        },
        "meta": meta.clone().with(json!({ "id": post["event_id"], "event_type": "mob.post.created" })),
    }));
    ada.event(comment["event_id"].text()).await.assert_has(json!({
        "event": { "title": null, "body": "Seen.", "author_handle": "ada", "mentions": [] },
        "meta": meta.with(json!({ "event_type": "mob.comment.created", "comment_id": comment.id() })),
    }));
    assert_eq!([json!(mob.posts().await), ada.comments(&post).await], [json!([post]), json!([comment])]);
}

#[tokio::test]
async fn no_routine_starts_from_a_mobs_event() {
    let (_server, team) = Server::with_team().await;

    team.try_routine(json!({ "event": { "event_type": "mob.post.created" } })).await.refused(422);

    let catalog = team.owner.list("/v1/catalog?limit=1000").await;
    let entry = catalog.iter().find(|entry| entry["name"] == "mob.direct_message.received").unwrap();
    entry.assert_has(json!({ "can_wait": true, "can_start_routine": false }));
}

#[tokio::test]
async fn a_faulty_post_is_refused_and_a_repeated_one_is_posted_once() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    for (post, field) in [
        (json!({ "title": "No body" }), "body"),
        (json!({ "body": " \n" }), "body"),
        (json!({ "body": "x".repeat(256 * KIB + 1) }), "body"),
        (json!({ "title": "x".repeat(KIB + 1), "body": "@bot" }), "title"),
    ] {
        team.owner.try_post(&mob.channel, post).await.refused(422).at(field);
    }

    let once =
        || team.owner.try_post(&mob.channel, json!({ "body": "@bot" })).header("idempotency-key", "once");

    assert_eq!(once().await.created(), once().await.created());
    assert_eq!((mob.posts().await.len(), team.ledger().await.len()), (1, 1));
}

#[tokio::test]
async fn only_its_author_edits_it_and_an_edit_starts_nothing() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, ada) = (&scene, scene.person("ada").await);
    let post = ada.try_post(&mob.channel, json!({ "title": "Draft", "body": "Hello." })).await.created();
    let comment = ada.comment(&post, "Hello?").await.created();
    let (head, edit) = (ada.cursor().await, json!({ "body": "Hello, @bot." }));

    for path in [format!("/v1/comments/{}", comment.id()), format!("/v1/posts/{}", post.id())] {
        team.owner.patch(&path, edit.clone()).await.refused(403);
        let edited = ada.patch(&path, edit.clone()).await.ok();
        edited.assert_has(json!({ "body": "Hello, @bot.", "mentions": [team.agent.id] }));
        assert!(edited["edited_at"].is_string());
        scene.person(&unique("bystander")).await.delete(&path).await.refused(403);
        team.owner.delete(&path).await.deleted();
        ada.get(&path).await.refused(404);
    }

    assert_eq!((ada.cursor().await, team.ledger().await.len()), (head, 0));
}
