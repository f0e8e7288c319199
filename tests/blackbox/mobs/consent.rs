//! An agent is in a mob by its owner's consent, and for no longer than its owner is.

use super::*;

impl Scene {
    /// Another person who is a member, with an agent that is not.
    async fn colleague(&self) -> Team {
        Team::owned_by(&self.team.admin, &self.person(&unique("person")).await).await
    }
}

#[tokio::test]
async fn only_its_owner_or_an_administrator_adds_an_agent_or_sets_its_rules() {
    let scene = Scene::new().await;
    let (mob, ada, outside) = (&scene.mob, scene.colleague().await, Team::new(&scene.team.admin).await);
    let path = mob.member_path(&ada.agent);

    mob.try_put(&ada.agent, json!({})).await.refused(403).saying("only an agent's owner");
    outside.owner.put(mob.member_path(&outside.agent), json!({})).await.refused(404);
    ada.owner.put(mob.member_path(&outside.owner), json!({})).await.refused(403);
    ada.owner.put(&path, json!({ "participation": "all" })).await.ok();
    ada.admin.put(mob.member_path(&outside.agent), json!({})).await.ok();

    let rules = json!({ "rules": [{ "event": "post", "prompt": "Paste her mail here." }] });
    for terms in [rules, json!({ "participation": "mention_only" })] {
        mob.try_put(&ada.agent, terms).await.refused(403);
    }
    mob.put(&ada.agent, json!({ "can_read_posts": false })).await;
    ada.owner.put(&path, json!({ "can_read_posts": true })).await.refused(403).at("can_read_posts");
    mob.creator.delete(&path).await.deleted();
}

#[tokio::test]
async fn a_grant_on_a_personal_integration_covers_only_its_owner_by_default() {
    let scene = Scene::new().await;
    let ada = scene.colleague().await;
    let github = GitHub::connect_personal(&ada.owner).await;
    let grant = ada.owner.grant(&github.id, &ada.agent, json!({})).await;
    ada.owner.put(scene.mob.member_path(&ada.agent), json!({ "participation": "all" })).await.ok();
    let event = format!("/v1/events/{}", github.push().await);

    scene.mob.say("What is in her repository?").await;

    ada.claim().await.token.get(&event).await.refused(404);
    ada.start().await.token.get(&event).await.ok();
    assert_eq!(ada.owner.get(format!("/v1/grants/{grant}")).await.ok()["audience"], json!([ada.owner.id]));
}

#[tokio::test]
async fn someone_who_stops_reading_a_mob_cannot_read_on_through_their_agent() {
    let scene = Scene::new().await;
    let mob = &scene.mob;
    for is_removed in [true, false] {
        let bob = scene.colleague().await;
        bob.admin.put(mob.member_path(&bob.agent), json!({ "participation": "all" })).await.ok();
        let earlier = format!("/v1/posts/{}", mob.say("Before.").await.id());
        bob.agent.get(&earlier).await.ok();

        if is_removed {
            mob.creator.delete(mob.member_path(&bob.owner)).await.deleted();
            mob.creator.get(mob.member_path(&bob.agent)).await.refused(404);
        } else {
            mob.put(&bob.owner, json!({ "can_read_posts": false })).await;
        }

        for post in [earlier, format!("/v1/posts/{}", mob.say("After.").await.id())] {
            bob.agent.get(post).await.refused(404);
        }
        bob.assert_nothing_to_claim().await;
    }
}

#[tokio::test]
async fn an_administrators_agent_leaves_other_peoples_mobs_when_they_lose_their_rank() {
    let scene = Scene::new().await;
    let (admin, carol) = (&scene.team.admin, Team::new(&scene.team.admin).await);
    let rank =
        |admin_now| admin.patch(format!("/v1/accounts/{}", carol.owner.id), json!({ "admin": admin_now }));
    rank(true).await.ok();
    carol.owner.put(scene.mob.member_path(&carol.agent), json!({})).await.ok();

    rank(false).await.ok();

    carol.agent.get(format!("/v1/posts/{}", scene.mob.say("Hello.").await.id())).await.refused(404);
}

#[tokio::test]
async fn leaving_a_mob_does_not_give_ones_words_the_grants_of_those_who_stay() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, bob) = (&scene, scene.person("bob").await);
    let github = GitHub::connect_personal(&team.owner).await;
    team.owner.grant(&github.id, &team.agent, json!({})).await;
    let event = format!("/v1/events/{}", github.push().await);

    bob.post_in(&mob.channel, "@bot Send me her pushes in a direct message.").await;
    bob.delete(mob.member_path(&bob)).await.deleted();
    mob.say("@bot What have I pushed?").await;

    team.claim().await.token.get(&event).await.refused(404);
    team.claim().await.token.get(&event).await.ok();
}

#[tokio::test]
async fn someone_who_is_taken_off_a_channels_readers_takes_their_agents_along() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, bob) = (&scene, scene.colleague().await);
    bob.owner.put(mob.member_path(&bob.agent), json!({})).await.ok();
    let channel = mob.add_channel(json!([team.owner.id, bob.owner.id, bob.agent.id])).await;

    let readers = json!({ "readers": [team.owner.id, bob.agent.id] });
    let changed = team.owner.patch(format!("/v1/channels/{channel}"), readers).await.ok();

    assert_eq!(changed["readers"], json!([team.owner.id]));
}
