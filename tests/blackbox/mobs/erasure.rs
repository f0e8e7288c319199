//! Words that are deleted or edited away are gone from every route.

use super::*;

const PASSWORD: &str = "hunter2";

impl Scene {
    /// Reads all that could hold a post's words, as someone who joins now and as an administrator.
    async fn assert_forgotten(&self) {
        let (eve, admin) = (self.person(&unique("eve")).await, &self.server.admin);
        let mut paths = ["events", "runs", "waits"].map(|list| format!("/v1/{list}")).to_vec();
        paths.push(format!("/v1/channels/{}/posts", self.mob.channel));
        paths.extend(
            admin.list("/v1/sessions").await.iter().map(|it| format!("/v1/sessions/{}/messages", it.id())),
        );
        for path in paths {
            for answer in [eve.get(&path).await, admin.get(&path).await] {
                assert!(!answer.body.contains(PASSWORD), "{answer}");
            }
        }
    }
}

#[tokio::test]
async fn a_deleted_post_is_in_no_event_run_wait_or_message_and_its_queued_run_is_cancelled() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, peer) = (&scene, scene.agent("peer").await);
    let mapped = json!({ "event_type": "mob.post.created", "payload_mapping": { "said": "${event.body}" } });
    let (wait, _plain) = (team.owner.wait(mapped).await, team.owner.wait_for("mob.*").await);
    let post = json!({ "title": PASSWORD, "body": format!("@bot @peer It is {PASSWORD}.") });
    let post = team.owner.try_post(&mob.channel, post).await.created();
    team.owner.comment(&post, &format!("@bot I mean {PASSWORD}.")).await.created();
    let running = peer.claim().await;

    team.owner.delete(format!("/v1/posts/{}", post.id())).await.deleted();

    scene.assert_forgotten().await;
    assert_eq!(team.ledger().await, ["cancelled post_deleted"; 2]);
    assert_eq!(wait.matched().await["result"], json!({ "said": "" }));
    assert_eq!(team.owner.event(post["event_id"].text()).await["event"]["deleted"], true);
    running.report("release", json!({})).await.ok();
    assert_eq!(peer.ledger().await, ["skipped post_deleted"]);
}

#[tokio::test]
async fn an_edit_replaces_the_words_everywhere_and_a_queued_run_starts_again_only_if_still_called_for() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, peer, done) =
        (&scene, scene.agent("peer").await, scene.agent("done").await);
    let post = mob.say(&format!("@bot @peer @done Log in with {PASSWORD}.")).await;
    done.claim().await.complete().await;

    let body = "@bot @done Log in with the vault's.";
    team.owner.patch(format!("/v1/posts/{}", post.id()), json!({ "body": body })).await.ok();

    scene.assert_forgotten().await;
    assert_eq!(peer.ledger().await, ["cancelled post_edited"]);
    assert_eq!(team.ledger().await, ["cancelled post_edited", "queued"]);
    done.runs().await.assert_has(json!([{ "state": "succeeded", "prompt": body }]));
    let job = team.claim().await;
    assert_eq!((job.context(), job.claimed["envelope"]["event"]["body"].text()), (vec![body], body));
}

#[tokio::test]
async fn deleting_an_agents_answer_takes_it_out_of_its_run() {
    let scene = Scene::new().await;
    let Scene { team, mob, .. } = &scene;
    let post = mob.say("@bot What is the password?").await;
    team.claim().await.answer(PASSWORD).await;

    team.owner.delete(format!("/v1/comments/{}", team.owner.comments(&post).await[0].id())).await.deleted();

    scene.assert_forgotten().await;
    team.runs().await.assert_has(json!([{ "state": "succeeded", "output": null }]));
}

#[tokio::test]
async fn a_deleted_channel_takes_its_words_with_it() {
    let scene = Scene::new().await;
    let (admin, channel) = (&scene.server.admin, scene.mob.add_channel(Value::Null).await);
    let post = scene.team.owner.post_in(&channel, &format!("@bot {PASSWORD}")).await;

    scene.team.owner.delete(format!("/v1/channels/{channel}")).await.deleted();

    let is_erased = async || admin.event(post["event_id"].text()).await["event"]["deleted"].as_bool();
    eventually("the channel to be purged", is_erased).await;
    scene.assert_forgotten().await;
}

#[tokio::test]
async fn a_deleted_posts_words_leave_the_disk_while_the_server_runs() {
    let server = Setup::on(Store::embedded()).start().await;
    let mob = server.admin.mob().await;
    let (post, _) = (mob.say(PASSWORD).await, mob.say("These words stay.").await);
    server
        .admin
        .patch(format!("/v1/posts/{}", post.id()), json!({ "body": format!("{PASSWORD}!") }))
        .await
        .ok();
    assert!(server.setup.store.holds_in_the_clear(PASSWORD));

    server.admin.delete(format!("/v1/posts/{}", post.id())).await.deleted();

    eventually("the words to go", async || (!server.setup.store.holds_in_the_clear(PASSWORD)).then_some(()))
        .await;
    assert!(server.setup.store.holds_in_the_clear("These words stay."));
}
