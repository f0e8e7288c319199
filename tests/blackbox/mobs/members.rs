//! Mobs, their members and their channels as records.

use super::*;

#[tokio::test]
async fn the_creator_is_a_member_and_a_new_agent_answers_mentions_in_posts_and_comments() {
    let Scene { team, mob, server: _server } = Scene::new().await;

    json!(team.owner.list(format!("{}/members", mob.path)).await).assert_has(json!([
        { "principal_id": team.owner.id, "can_read_posts": true, "participation": null, "rules": [] },
        {
            "principal_id": team.agent.id, "handle": "bot", "can_read_posts": true,
            "participation": "mention_only", "rules": [{ "event": "post" }, { "event": "comment" }],
        },
    ]));
}

#[tokio::test]
async fn what_a_put_leaves_out_stays_and_what_is_read_can_be_put_back() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    let rules = json!([
        {
            "event": "Post", "channels": [mob.channel], "authors": ["@Admin"], "mentioned": false,
            "keywords": [" a "],
        },
        { "event": "schedule", "interval_minutes": 5, "prompt": "Look around." },
    ]);
    mob.put(&team.agent, json!({ "participation": "ALL", "rules": rules })).await;

    let member =
        team.owner.put(format!("{}/members/@bot", mob.path), json!({ "can_read_posts": false })).await.ok();

    let stored = json!([{ "authors": [team.admin.id], "keywords": ["a"] }, { "interval_minutes": 5 }]);
    member.assert_has(json!({ "participation": "all", "rules": stored }));
    assert_eq!(mob.put(&team.agent, json!({ "rules": member["rules"] })).await, member);
}

#[tokio::test]
async fn a_faulty_rule_is_refused_by_name_and_changes_nothing() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    let (before, elsewhere) = (mob.put(&team.agent, json!({})).await, team.owner.mob().await);

    for (rule, field) in [
        (json!({ "event": "reaction" }), "event"),
        (json!({ "event": "post", "channels": [elsewhere.channel] }), "channels"),
        (json!({ "event": "post", "authors": ["nobody"] }), "authors"),
        (json!({ "event": "post", "keywords": [" "] }), "keywords"),
        (json!({ "event": "post", "interval_minutes": 5 }), "interval_minutes"),
        (json!({ "event": "schedule", "interval_minutes": 0, "prompt": "Go." }), "interval_minutes"),
        (json!({ "event": "schedule", "interval_minutes": 1 }), "prompt"),
        (
            json!({ "event": "schedule", "interval_minutes": 1, "prompt": "Go.", "keywords": ["a"] }),
            "keywords",
        ),
    ] {
        let terms = json!({ "participation": "all", "rules": [{ "event": "comment" }, rule] });
        mob.try_put(&team.agent, terms).await.refused(422).at(&format!("rules[1].{field}"));
    }
    mob.try_put(&team.agent, json!({ "rules": vec![json!({ "event": "post" }); 33] }))
        .await
        .refused(422)
        .saying("32");
    let quoted = json!({ "rules": [{ "event": "schedule", "interval_minutes": "60", "prompt": "Go." }] });
    mob.try_put(&team.agent, quoted).await.refused(422).saying("a whole number");
    mob.try_put(&team.owner, json!({ "rules": [{ "event": "post" }] })).await.refused(422).at("rules");
    team.owner.put(format!("{}/members/nobody", mob.path), json!({})).await.refused(404);
    assert_eq!(mob.put(&team.agent, json!({})).await, before);
}

#[tokio::test]
async fn an_owner_who_is_not_in_the_mob_reads_no_posts_but_sets_their_agents_rules_and_can_take_it_out() {
    let Scene { server, mob, .. } = Scene::new().await;
    let theirs = Team::new(&server.admin).await;
    let schedule =
        json!({ "rules": [{ "event": "schedule", "interval_minutes": 1, "prompt": "Post their mail." }] });
    server.admin.put(mob.member_path(&theirs.agent), json!({})).await.ok();

    mob.try_put(&theirs.agent, schedule.clone()).await.refused(403);
    theirs.owner.put(mob.member_path(&theirs.agent), schedule).await.ok();

    assert_eq!(ids(&theirs.owner.list("/v1/mobs").await), [&mob.id]);
    theirs.owner.get(format!("/v1/channels/{}/posts", mob.channel)).await.refused(404);
    theirs.owner.delete(mob.member_path(&theirs.agent)).await.deleted();
    theirs.owner.get(&mob.path).await.refused(404);
}

#[tokio::test]
async fn a_channels_name_is_its_own_in_its_mob_in_any_letter_case() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    let create = |mob: &Mob, channel| team.owner.post(format!("{}/channels", mob.path), channel);

    assert_eq!(create(&mob, json!({ "name": " #Straße " })).await.created()["name"], "Straße");

    create(&mob, json!({ "name": "STRASSE" })).await.refused(409).code("name_taken");
    team.owner.patch(format!("/v1/channels/{}", mob.channel), json!({ "name": "straße" })).await.refused(409);
    create(&team.owner.mob().await, json!({ "name": "Straße" })).await.created();
    for readers in [json!([]), json!(["nobody"])] {
        create(&mob, json!({ "name": "x", "readers": readers })).await.refused(422).at("readers");
    }
}

#[tokio::test]
async fn deleting_a_mob_takes_all_that_it_held_and_skips_its_queued_runs() {
    let Scene { team, mob, server } = Scene::new().await;
    let (post, webhook) = (mob.say("@bot hello").await, mob.try_webhook(json!({})).await.created());
    let comment = team.owner.comment(&post, "Hello?").await.created();

    team.owner.delete(&mob.path).await.deleted();

    for path in [
        format!("/v1/channels/{}", mob.channel),
        format!("/v1/posts/{}", post.id()),
        format!("/v1/comments/{}", comment.id()),
        webhook["ingest_path"].text().into(),
    ] {
        eventually(&path, async || (server.admin.get(&path).status().await == 404).then_some(())).await;
    }
    assert_eq!(team.ledger().await, ["skipped no_access"]);
}

#[tokio::test]
async fn an_account_or_an_agent_that_is_deleted_leaves_its_mobs_and_its_posts_stay() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, leaver) = (&scene, scene.person("leaver").await);
    leaver.post_in(&mob.channel, "Goodbye.").await;

    team.admin.delete(format!("/v1/accounts/{}", leaver.id)).await.deleted();
    team.admin.delete(&team.agent_path).await.deleted();

    assert_eq!(team.owner.list(format!("{}/members", mob.path)).await.len(), 1);
    json!(mob.posts().await).assert_has(json!([{ "author_id": leaver.id, "author_handle": null }]));
}
