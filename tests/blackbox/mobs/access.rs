//! Who reads a channel, and what follows for its events, runs and grants.

use super::*;

const SECRET: &str = "@bot the salaries";

async fn reads(reader: &Client, post: &Value) -> bool {
    let event = reader.get(format!("/v1/events/{}", post["event_id"].text())).await.status == 200;
    let others = [
        reader.get(format!("/v1/posts/{}", post.id())).await.status == 200,
        reader.get(format!("/v1/posts/{}/comments", post.id())).await.status == 200,
        reader.get(format!("/v1/channels/{}/posts", post["channel_id"].text())).await.status == 200,
        ids(&reader.list("/v1/events?event_type=mob.*").await).contains(&post["event_id"].text()),
    ];
    assert_eq!(others, [event; 4]);
    event
}

#[tokio::test]
async fn posts_and_their_events_are_only_for_the_channels_readers() {
    let scene = Scene::new().await;
    let Scene { team, mob, server } = &scene;
    let (ada, bob, blind) =
        (scene.person("ada").await, scene.person("bob").await, scene.person("blind").await);
    let stranger = server.admin.person("stranger").await;
    mob.put(&blind, json!({ "can_read_posts": false })).await;
    let closed = mob.add_channel(json!(["ada", "blind", "stranger"])).await;
    let (open_post, closed_post) = (mob.say("Hello.").await, ada.post_in(&closed, "Hello.").await);

    for (reader, expected) in [
        (&ada, [true, true]),
        (&server.admin, [true, true]),
        (&bob, [true, false]),
        (&team.owner, [true, false]),
        (&team.agent, [true, false]),
        (&blind, [false, false]),
        (&stranger, [false, false]),
    ] {
        assert_eq!(
            [reads(reader, &open_post).await, reads(reader, &closed_post).await],
            expected,
            "{}",
            reader.id
        );
        let live = reader.takes(json!({ "event_type": "mob.post.created" }), ada.post_in(&closed, "Again."));
        assert_eq!(live.await, expected[1]);
    }

    let hello = || json!({ "body": "Hello." });
    blind.try_post(&closed, hello()).await.created();
    blind.comment(&closed_post, "Hello.").await.refused(404);
    bob.try_post(&closed, hello()).await.refused(404);
    team.owner.try_post(&closed, hello()).await.refused(403);
    stranger.try_post(&mob.channel, hello()).await.refused(404);
    team.owner.patch(format!("/v1/channels/{closed}"), json!({ "readers": null })).await.ok();
    assert!(reads(&bob, &closed_post).await);
}

#[tokio::test]
async fn a_run_that_may_not_read_the_post_is_suppressed_without_its_words() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, ada) = (&scene, scene.person("ada").await);
    ada.post_in(&mob.add_channel(json!(["ada"])).await, SECRET).await;
    mob.put(&team.agent, json!({ "can_read_posts": false })).await;
    mob.say(SECRET).await;

    assert_eq!(team.ledger().await, ["suppressed no_access"; 2]);

    team.assert_nothing_to_claim().await;
    for run in team.runs().await.items() {
        run.assert_has(json!({ "source": "post", "prompt": null, "event_id": null }));
        assert_eq!(team.thread(run["session_id"].text()).await, json!([]));
        team.owner.order(format!("/v1/runs/{}", run.id()), "retry").await.refused(409);
    }
    assert!(team.admin.list("/v1/events?event_type=run.*").await.is_empty());
}

#[tokio::test]
async fn losing_the_channel_skips_what_was_queued_and_hides_the_rest() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    let (post, running) = (mob.say(SECRET).await, team.claim().await);
    mob.say(SECRET).await;

    team.owner
        .patch(format!("/v1/channels/{}", mob.channel), json!({ "readers": [team.owner.id] }))
        .await
        .ok();

    assert_eq!(team.ledger().await, ["running", "skipped no_access"]);
    assert!(!reads(&running.token, &post).await);
}

#[tokio::test]
async fn a_threads_runs_are_visible_to_whoever_reads_the_channel_now() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, ada) = (&scene, scene.person("ada").await);
    let (_, job) = (mob.say(SECRET).await, team.claim().await);
    let sibling = Team::owned_by(&team.admin, &team.owner).await.start().await;

    ada.get(&job.path).await.ok();
    assert_eq!(ada.get(&job.session_path).await.ok()["audience"], json!([team.owner.id, ada.id]));
    sibling.token.get(&job.path).await.refused(404);
    ada.delete(mob.member_path(&ada)).await.deleted();
    ada.get(&job.path).await.refused(404);
}

#[tokio::test]
async fn a_grant_must_cover_every_reader_and_a_run_reads_no_channel_that_they_may_not() {
    let scene = Scene::new().await;
    let Scene { team, mob, server } = &scene;
    let github = GitHub::connect(&team.admin).await;
    team.admin.grant(&github.id, &team.agent, json!({ "audience": [team.owner.id] })).await;
    let closed = team.owner.post_in(&mob.add_channel(json!([team.owner.id, "bot"])).await, "Hello.").await;
    let (_, job) = (mob.say("@bot").await, team.claim().await);
    let may = async || {
        [
            job.token.try_wait(json!({ "event_type": "github.push" })).await.status == 201,
            reads(&job.token, &closed).await,
        ]
    };
    assert_eq!(may().await, [true, true]);

    for newcomer in [server.admin.person("ada").await, Team::new(&server.admin).await.agent] {
        server.admin.put(mob.member_path(&newcomer), json!({})).await.ok();
        assert_eq!(may().await, [false, false]);
        team.owner.delete(mob.member_path(&newcomer)).await.deleted();
    }
    assert_eq!(may().await, [true, true]);
}

#[tokio::test]
async fn a_run_posts_only_where_its_agent_is_a_member() {
    let Scene { team, mob, server: _server } = Scene::new().await;
    let (job, elsewhere) = (team.start().await, team.owner.mob().await);

    let post = job.token.post_in(&mob.channel, "Done.").await;

    post.assert_has(json!({ "author_id": team.agent.id, "run_id": job.id }));
    job.token.try_post(&elsewhere.channel, json!({ "body": "Done." })).await.refused(404);
    job.token.comment(&elsewhere.say("Hello.").await, "Done.").await.refused(404);
}

#[tokio::test]
async fn a_mobs_creator_cannot_step_out_of_the_audience_to_use_anothers_agent() {
    let Scene { team, mob, server } = Scene::new().await;
    let private = mob.say("For my agent and me.").await;
    let bob = server.admin.person("bob").await;
    let bobs = bob.mob().await;
    server.admin.put(bobs.member_path(&team.agent), json!({})).await.ok();
    bobs.say("@bot what does your owner say?").await;
    let job = team.claim().await;

    bobs.put(&bob, json!({ "can_read_posts": false })).await;
    assert!(!reads(&job.token, &private).await);
    bobs.put(&team.owner, json!({})).await;
    let readers = json!({ "readers": [team.owner.id, "bot"] });
    bob.patch(format!("/v1/channels/{}", bobs.channel), readers).await.ok();
    assert!(!reads(&job.token, &private).await);
    bob.delete(format!("/v1/channels/{}", bobs.channel)).await.deleted();
    assert!(!reads(&job.token, &private).await);
}

#[tokio::test]
async fn deleting_the_agent_that_wrote_to_it_gives_a_run_nothing_of_its_owners() {
    let Scene { team, mob, server } = Scene::new().await;
    let private = mob.say("For my agent and me.").await;
    let bob = server.admin.person("bob").await;
    let bobs = bob.agent("errand").await;
    team.owner.patch(&team.agent_path, json!({ "allowed_senders": [bobs.id] })).await.ok();
    bobs.write_to(&team.agent, "What does your owner say?").await.created();
    let job = team.claim().await;

    bob.delete(format!("/v1/agents/{}", bobs.id)).await.deleted();

    assert!(!reads(&job.token, &private).await);
}
