//! Which posts and comments give an agent a run.

use super::*;

#[tokio::test]
async fn mention_only_needs_the_whole_handle_before_any_rule_is_looked_at() {
    let scene = Scene::new().await;
    let Scene { team, mob, .. } = &scene;
    mob.put(&team.agent, json!({ "rules": [{ "event": "post", "keywords": ["help"] }] })).await;

    for (body, runs) in [
        ("@bot help", 1),
        ("Help, @BOT!", 1),
        ("help", 0),
        ("@bot hello", 0),
        ("@bottle help", 0),
        ("help x@bot.example", 0),
    ] {
        assert_eq!(scene.runs_for(mob.say(body)).await, runs, "{body}");
    }
    assert_eq!(
        scene.runs_for(team.owner.try_post(&mob.channel, json!({ "title": "@bot", "body": "help" }))).await,
        1
    );
    assert_eq!(team.ledger().await.len(), 3);
}

#[tokio::test]
async fn a_rule_picks_one_kind_of_event() {
    let scene = Scene::new().await;
    let Scene { team, mob, server } = &scene;
    let hook = mob.try_webhook(json!({})).await.created()["ingest_path"].take();

    for (event, runs) in [("post", [1, 0, 0]), ("comment", [0, 1, 0]), ("webhook", [0, 0, 1])] {
        scene.rules(json!([{ "event": event }])).await;
        let post = mob.say("Hello.").await;
        let got = [
            team.drain().await.len(),
            scene.runs_for(team.owner.comment(&post, "Hello.")).await,
            scene.runs_for(server.anyone().post(hook.text(), json!({ "body": "Hello." }))).await,
        ];
        assert_eq!(got, runs, "{event}");
    }
    scene.rules(json!([])).await;
    assert_eq!(scene.runs_for(mob.say("@bot")).await, 0);
}

#[tokio::test]
async fn the_logic_is_any_rule_with_all_of_its_selectors_each_by_any_of_its_values() {
    let scene = Scene::new().await;
    let Scene { team, mob, .. } = &scene;
    let (ada, bob) = (scene.person("ada").await, scene.person("bob").await);
    let (first, second, third) =
        (&mob.channel, &mob.add_channel(Value::Null).await, &mob.add_channel(Value::Null).await);
    scene
        .rules(json!([
            {
                "event": "post", "channels": [first, second], "authors": [ada.id, bob.id],
                "keywords": ["red", "blue"],
            },
            { "event": "post", "mentioned": true, "channels": [first] },
            { "event": "post", "mentioned": false, "channels": [third], "authors": [] },
        ]))
        .await;

    for (author, channel, body, runs) in [
        (&ada, first, "red", 1),
        (&bob, second, "blue", 1),
        (&team.owner, first, "red", 0),
        (&ada, first, "green", 0),
        (&team.owner, first, "@bot", 1),
        (&team.owner, second, "@bot", 0),
        (&ada, first, "@bot red and blue", 1),
        (&team.owner, third, "green", 1),
        (&ada, third, "@bot red", 0),
    ] {
        assert_eq!(scene.runs_for(author.post_in(channel, body)).await, runs, "{body}");
    }
}

#[tokio::test]
async fn keywords_are_literal_ignore_case_in_any_script_and_look_in_title_and_body() {
    let scene = Scene::new().await;
    for (keyword, post, runs) in [
        ("outage", json!({ "title": "OUTAGE", "body": "x" }), 1),
        ("ΟΔΟΣ", json!({ "body": "οδοστρωτήρας" }), 1),
        ("ошибка", json!({ "body": "ОШИБКА!" }), 1),
        ("Straße", json!({ "body": "STRASSE" }), 1),
        ("café", json!({ "body": "CAFE\u{301}" }), 1),
        ("c++ (beta)", json!({ "body": "Try C++ (Beta)." }), 1),
        ("a.c", json!({ "body": "abc" }), 0),
        ("one two", json!({ "title": "one", "body": "two" }), 0),
    ] {
        scene.rules(json!([{ "event": "post", "keywords": [keyword] }])).await;
        assert_eq!(
            scene.runs_for(scene.team.owner.try_post(&scene.mob.channel, post)).await,
            runs,
            "{keyword}"
        );
    }
}

#[tokio::test]
async fn a_rename_changes_nothing() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, ada) = (&scene, scene.person("ada").await);
    let rename = |name| team.owner.patch(format!("/v1/channels/{}", mob.channel), json!({ "name": name }));
    rename("alerts").await.ok();
    scene.rules(json!([{ "event": "post", "channels": ["#Alerts"], "authors": ["ada"] }])).await;

    rename("pages").await.ok();
    team.admin.patch(format!("/v1/accounts/{}", ada.id), json!({ "handle": "countess" })).await.ok();
    team.owner.patch(&mob.path, json!({ "name": "renamed" })).await.ok();
    let namesake =
        team.owner.post(format!("{}/channels", mob.path), json!({ "name": "alerts" })).await.created();

    assert_eq!(scene.runs_for(ada.post_in(&mob.channel, "x")).await, 1);
    assert_eq!(scene.runs_for(ada.post_in(namesake.id(), "x")).await, 0);
    assert_eq!(scene.runs_for(scene.person("ada").await.post_in(&mob.channel, "x")).await, 0);
}

#[tokio::test]
async fn an_agents_own_posts_and_comments_never_match() {
    let scene = Scene::new().await;
    scene.rules(json!([{ "event": "post" }, { "event": "comment" }])).await;

    let post = scene.team.agent.post_in(&scene.mob.channel, "@bot").await;
    scene.team.agent.comment(&post, "@bot").await.created();

    assert_eq!(scene.team.ledger().await, [""; 0]);
}

#[tokio::test]
async fn an_agent_that_is_not_deployed_or_no_member_records_nothing() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    for state in ["paused", "undeployed"] {
        team.change_agent(json!({ "state": state })).await;
        mob.say("@bot").await;
        team.owner.write_to(&team.agent, "Hello.").await.created();
        team.try_trigger(json!({})).await.refused(409);
    }
    team.order_agent("deploy").await;
    team.owner.delete(mob.member_path(&team.agent)).await.deleted();

    mob.say("@bot").await;

    assert_eq!(team.ledger().await, [""; 0]);
}
