//! What an agent may watch, and what becomes of its waits when that changes.

use crate::support::*;

/// A company integration, and an agent that a person owns.
struct Scene {
    server: Server,
    github: GitHub,
    owner: Client,
    agent: Client,
}

impl Scene {
    async fn new() -> Self {
        let server = Server::start().await;
        let github = GitHub::connect(&server.admin).await;
        let owner = server.admin.person("owner").await;
        let agent = owner.agent("agent").await;
        Self { server, github, owner, agent }
    }

    /// Gives the grant's path.
    async fn grant(&self, on: &GitHub, terms: Value) -> String {
        format!("/v1/grants/{}", self.server.admin.grant(&on.id, &self.agent, terms).await)
    }
}

fn on_push() -> Value {
    json!({ "event_type": "github.push" })
}

fn on_push_to(github: &GitHub) -> Value {
    on_push().with(json!({ "integration_id": github.id }))
}

#[tokio::test]
async fn a_grant_is_by_default_to_watch_before_anyone_in_both_modes() {
    let scene = Scene::new().await;

    let grant = scene.grant(&scene.github, json!({})).await;

    scene.agent.get(grant).await.ok().assert_has(json!({
        "integration_id": scene.github.id,
        "agent_id": scene.agent.id,
        "uses": ["watch"],
        "audience": "organization",
        "modes": ["interactive", "background"],
    }));
}

#[tokio::test]
async fn faulty_terms_are_refused_by_name() {
    let Scene { server, github, agent, .. } = Scene::new().await;
    let grant = |terms| {
        server.admin.post(format!("{}/grants", github.path), json!({ "agent_id": agent.id }).with(terms))
    };

    for (terms, field) in [
        (json!({ "uses": [] }), "uses"),
        (json!({ "uses": ["own"] }), "uses[0]"),
        (json!({ "modes": [] }), "modes"),
        (json!({ "audience": [] }), "audience"),
        (json!({ "audience": "everyone" }), "audience"),
        (json!({ "audience": ["nobody"] }), "audience"),
        (json!({ "audience": [agent.id] }), "audience"),
    ] {
        grant(terms).await.refused(422).at(field);
    }
    assert!(server.admin.list("/v1/grants").await.is_empty());
}

#[tokio::test]
async fn without_a_grant_an_agent_can_neither_wait_nor_read() {
    let Scene { server: _server, github, agent, .. } = Scene::new().await;
    let id = github.push().await;

    agent.try_wait(on_push()).await.refused(403).code("no_eligible_integration");
    agent.try_wait(on_push_to(&github)).await.refused(404).at("integration_id");
    agent.try_wait(json!({ "any_of": [{ "event_type": "signal.go" }, on_push()] })).await.refused(403);
    agent.get(format!("/v1/events/{id}")).await.refused(404);
    assert!(agent.list("/v1/events").await.is_empty());
    assert!(agent.list("/v1/integrations").await.is_empty());
}

#[tokio::test]
async fn a_grant_is_eligible_when_it_covers_the_use_the_audience_and_the_mode() {
    let scene = Scene::new().await;
    let Scene { server, github, agent, .. } = &scene;
    server.admin.person("colleague").await;
    let id = github.push().await;
    let pair = json!(["owner", "colleague"]);

    // With no session, the audience is the owner and the mode is `background`.
    for (terms, audience, lack) in [
        (json!({}), None, None),
        (json!({}), Some(json!("organization")), None),
        (json!({ "uses": ["act"] }), None, Some("`watch`")),
        (json!({ "modes": ["background"] }), None, None),
        (json!({ "modes": ["interactive"] }), None, Some("`background`")),
        (json!({ "audience": ["owner"] }), None, None),
        (json!({ "audience": ["colleague"] }), None, Some("audience")),
        (json!({ "audience": ["owner"] }), Some(pair.clone()), Some("audience")),
        (json!({ "audience": pair }), Some(pair.clone()), None),
        (json!({ "audience": pair }), Some(json!("organization")), Some("audience")),
    ] {
        let grant = scene.grant(github, terms.clone()).await;
        let (mut wait, mut events) = (on_push().with(json!({ "lookback": "1h" })), agent.get("/v1/events"));
        if let Some(audience) = audience {
            let session = agent.session(audience).await;
            events = events.query("session_id", &session);
            wait["session_id"] = session.into();
        }

        assert_eq!(events.await.ok()["items"].items().is_empty(), lack.is_some(), "{terms}");
        match lack {
            None => agent.wait(wait).await.assert_takes(&id).await,
            Some(lack) => _ = agent.try_wait(wait).await.refused(403).saying(lack),
        }
        server.admin.delete(grant).await.deleted();
    }
}

#[tokio::test]
async fn two_grants_do_not_add_up_to_one_that_is_eligible() {
    let scene = Scene::new().await;
    scene.grant(&scene.github, json!({ "uses": ["act"] })).await;
    scene.grant(&scene.github, json!({ "modes": ["interactive"] })).await;

    scene.agent.try_wait(on_push_to(&scene.github)).await.refused(403).code("grant_not_eligible");
}

#[tokio::test]
async fn a_wait_pins_the_only_eligible_integration_and_keeps_to_it() {
    let scene = Scene::new().await;
    let later = GitHub::connect(&scene.server.admin).await;
    scene.grant(&scene.github, json!({})).await;
    let wait = scene.agent.wait(on_push()).await;

    scene.grant(&later, json!({})).await;
    later.push().await;

    wait.assert_takes(&scene.github.push().await).await;
}

#[tokio::test]
async fn with_several_eligible_integrations_a_wait_must_name_one() {
    let scene = Scene::new().await;
    let other = GitHub::connect(&scene.server.admin).await;
    scene.grant(&scene.github, json!({})).await;
    scene.grant(&other, json!({})).await;

    let refusal = scene.agent.try_wait(on_push()).await.refused(422);
    refusal.code("ambiguous_integration").saying(&scene.github.id).saying(&other.id);

    let wait = scene.agent.wait(on_push_to(&other)).await;
    scene.github.push().await;
    wait.assert_takes(&other.push().await).await;
}

#[tokio::test]
async fn revoking_a_grant_cancels_its_waits_and_none_falls_over_to_another_account() {
    let scene = Scene::new().await;
    let other = GitHub::connect(&scene.server.admin).await;
    let grant = scene.grant(&scene.github, json!({})).await;
    let wait = scene.agent.wait(on_push()).await;
    scene.grant(&other, json!({})).await;
    let unaffected = scene.agent.wait(on_push_to(&other)).await;

    let (_, revoked) =
        tokio::join!(wait.assert_cancelled_with("grant_revoked"), scene.server.admin.delete(&grant));

    revoked.deleted();
    unaffected.assert_takes(&other.push().await).await;
    wait.assert_cancelled_with("grant_revoked").await;
}

#[tokio::test]
async fn narrowing_a_grant_cancels_only_the_waits_that_it_no_longer_covers() {
    let scene = Scene::new().await;
    let grant = scene.grant(&scene.github, json!({})).await;
    let session = scene.agent.session(json!("organization")).await;
    let before_everyone = scene.agent.wait(on_push().with(json!({ "session_id": session }))).await;
    let before_the_owner = scene.agent.wait(on_push()).await;

    let narrowed = scene.server.admin.patch(grant, json!({ "audience": ["owner"] })).await.ok();

    narrowed.assert_has(json!({ "audience": [scene.owner.id], "uses": ["watch"] }));
    before_the_owner.assert_takes(&scene.github.push().await).await;
    before_everyone.assert_cancelled_with("grant_revoked").await;
}

#[tokio::test]
async fn a_wait_outlives_one_of_two_grants_that_cover_it() {
    let scene = Scene::new().await;
    let grant = scene.grant(&scene.github, json!({})).await;
    let wait = scene.agent.wait(on_push()).await;
    scene.grant(&scene.github, json!({ "uses": ["watch", "act"] })).await;

    scene.server.admin.delete(grant).await.deleted();

    wait.assert_takes(&scene.github.push().await).await;
}

#[tokio::test]
async fn deleting_an_integration_takes_its_grants_and_cancels_its_waits() {
    let scene = Scene::new().await;
    let grant = scene.grant(&scene.github, json!({})).await;
    let wait = scene.agent.wait(on_push()).await;

    scene.server.admin.delete(&scene.github.path).await.deleted();

    wait.assert_cancelled_with("grant_revoked").await;
    scene.server.admin.get(grant).await.refused(404);
}

#[tokio::test]
async fn an_agents_owner_cannot_give_it_a_company_integration() {
    let scene = Scene::new().await;
    let Scene { github, owner, agent, .. } = &scene;
    let grant = scene.grant(github, json!({})).await;

    owner.post(format!("{}/grants", github.path), json!({ "agent_id": agent.id })).await.refused(403);
    owner.patch(grant, json!({ "uses": ["watch", "act"] })).await.refused(403);
}

#[tokio::test]
async fn grants_are_listed_by_integration_and_by_agent() {
    let Scene { server, github, owner, agent } = Scene::new().await;
    let (admin, other_agent) = (&server.admin, server.admin.agent("other").await);
    let personal = GitHub::connect_personal(&owner).await;
    let on_company = &*admin.grant(&github.id, &agent, json!({})).await;
    let on_personal = &*owner.grant(&personal.id, &agent, json!({})).await;
    let others = &*admin.grant(&github.id, &other_agent, json!({})).await;

    for (caller, path, expected) in [
        (admin, format!("{}/grants", github.path), vec![on_company, others]),
        (admin, format!("/v1/grants?agent_id={}", agent.id), vec![on_company, on_personal]),
        (&owner, "/v1/grants".into(), vec![on_company, on_personal]),
        (&other_agent, "/v1/grants".into(), vec![others]),
    ] {
        assert_eq!(ids(&caller.list(&path).await), expected, "{path}");
    }
}
