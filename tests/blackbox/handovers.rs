//! What a former owner loses, and what a new one does not gain.

use crate::chats::apps::{ADA, ChatApp, Provider};
use crate::support::*;

const SECRET: &str = "hunter2";

/// Gives the agent to a new person, who makes it a key.
async fn hand_over(team: &Team) -> Team {
    let owner = team.admin.person(&unique("heir")).await;
    team.change_agent(json!({ "owner_id": owner.id })).await;
    let agent = owner.issue_key(&team.agent.id).await;
    Team { admin: team.admin.clone(), owner, agent, agent_path: team.agent_path.clone() }
}

#[tokio::test]
async fn a_handover_revokes_the_agents_keys_and_its_former_owners_grants() {
    let (_server, ada) = Server::with_team().await;
    let (hers, ours) = (GitHub::connect_personal(&ada.owner).await, GitHub::connect(&ada.admin).await);
    ada.owner.grant(&hers.id, &ada.agent, json!({ "audience": "organization" })).await;
    ada.admin.grant(&ours.id, &ada.agent, json!({})).await;

    ada.change_agent(json!({ "allowed_senders": [ada.owner.id] })).await;

    let bob = hand_over(&ada).await;

    assert_eq!(bob.owner.get(&bob.agent_path).await.ok()["allowed_senders"], json!([]));
    ada.agent.get("/v1/me").await.refused(401);
    bob.agent.get(format!("/v1/events/{}", hers.push().await)).await.refused(404);
    bob.agent.event(&ours.push().await).await;
}

#[tokio::test]
async fn a_new_owner_reads_nothing_that_was_private_to_the_former_one() {
    let (server, ada) = Server::with_team().await;
    let (mob, github) = (ada.owner.mob().await, GitHub::connect_personal(&ada.owner).await);
    mob.put(&ada.agent, json!({ "participation": "all" })).await;
    ada.owner.grant(&github.id, &ada.agent, json!({})).await;
    let mapping = json!({ "event_type": "github.push", "payload_mapping": { "said": SECRET } });
    let wait = ada.agent.wait(mapping.clone()).await;
    github.push().await;
    let pending = ada.agent.wait(json!({ "event_type": "signal.never", "source_id": SECRET })).await;
    ada.try_trigger(json!({ "prompt": SECRET })).await.created();
    let asked = ada.claim().await;
    let question = asked.token.ask(ada.approval().with(json!({ "prompt": SECRET }))).await;
    ada.owner.write_to(&ada.agent, SECRET).await.created();
    ada.claim().await.answer(SECRET).await;
    mob.say(SECRET).await;
    let opened = ada.agent.session(json!([ada.owner.id])).await;
    ada.agent.put(format!("/v1/sessions/{opened}/memory/note"), json!(SECRET)).await.ok();

    let bob = hand_over(&ada).await;

    bob.assert_nothing_to_claim().await;
    let job = bob.start().await;
    let messages = format!("direct-messages?principal_id={}", bob.agent.id);
    for caller in [&bob.owner, &bob.agent, &job.token] {
        for list in ["runs", "events", "waits", "interactions", &messages] {
            let answer = caller.get(format!("/v1/{list}")).await;
            assert!(answer.status == 200 && !answer.body.contains(SECRET), "{answer}");
        }
        for path in [&asked.session_path, &wait.path, &format!("/v1/sessions/{opened}/memory/note")] {
            caller.get(path).await.refused(404);
        }
    }
    ada.owner
        .get(&asked.path)
        .await
        .ok()
        .assert_has(json!({ "state": "cancelled", "reason": "handed_over" }));
    assert_eq!(ada.owner.get(&question.path).await.ok()["status"], "cancelled");
    server.admin.get(&pending.path).await.ok().assert_has(json!({ "error": { "code": "waiter_gone" } }));
    assert_eq!(ada.owner.list("/v1/direct-messages").await.len(), 2);
}

#[tokio::test]
async fn a_private_conversation_starts_afresh_under_a_new_owner() {
    let (server, ada) = Server::with_team().await;
    let app = ChatApp::connect(&server.admin, Provider::Telegram).await;
    app.try_bind(&ada, json!({})).await.created();
    app.link(&ada.owner, ADA).await;
    let chat = app.chat("direct");
    let write = async |text| {
        app.send(chat.message(text)).await;
        ada.owner.write_to(&ada.agent, text).await.created();
    };
    write(SECRET).await;
    assert_eq!(ada.drain().await.len(), 2);

    let bob = hand_over(&ada).await;
    bob.change_agent(json!({ "allowed_senders": [ada.owner.id] })).await;
    write("Hello again.").await;

    for _ in 0..2 {
        let job = bob.claim().await;
        assert_eq!(job.context(), ["Hello again."]);
        let events = job.token.get("/v1/events").await;
        assert!(events.body.contains("Hello again.") && !events.body.contains(SECRET), "{events}");
    }
}

#[tokio::test]
async fn an_integration_that_is_handed_over_is_taken_from_other_peoples_agents() {
    let (server, ada) = Server::with_team().await;
    let (github, bob) = (GitHub::connect_personal(&ada.owner).await, Team::new(&server.admin).await);
    for team in [&ada, &bob] {
        ada.owner.grant(&github.id, &team.agent, json!({ "audience": "organization" })).await;
    }

    server.admin.patch(&github.path, json!({ "owner_id": bob.owner.id })).await.ok();

    let event = github.push().await;
    ada.agent.get(format!("/v1/events/{event}")).await.refused(404);
    bob.agent.event(&event).await;
}
