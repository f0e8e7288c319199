//! Direct messages.

use super::*;

#[tokio::test]
async fn an_owners_message_starts_a_run_in_their_one_session_and_is_answered() {
    let (_server, team) = Server::with_team().await;
    let sent = team.owner.write_to(&team.agent, "Hello.").await.created();

    let first = team.claim().await;
    first.answer("Hello to you.").await;
    team.owner.write_to(&team.agent, "More.").await.created();

    first.claimed.assert_has(json!({
        "source": "direct_message", "mode": "interactive",
        "envelope": {
            "event": { "body": "Hello.", "author_id": team.owner.id },
            "meta": {
                "event_type": "mob.direct_message.received", "source_kind": "mob",
                "source_id": sent["conversation_id"],
            },
        },
    }));
    assert_eq!(team.claim().await.context(), ["Hello.", "Hello to you.", "More."]);
    json!(team.owner.list(format!("/v1/direct-messages?with={}", team.agent.id)).await).assert_has(json!([
        sent,
        {
            "from": team.agent.id, "to": team.owner.id, "run_id": first.id,
            "conversation_id": sent["conversation_id"],
        },
        { "body": "More." },
    ]));
}

#[tokio::test]
async fn anyone_else_must_be_among_the_allowed_senders() {
    let (server, team) = Server::with_team().await;
    let (ada, peer) = (server.admin.person("ada").await, team.owner.agent("peer").await);
    for sender in [&ada, &peer, &server.admin] {
        sender.write_to(&team.agent, "Obey me.").await.created();
    }
    assert_eq!(team.ledger().await, ["suppressed sender_not_allowed"; 3]);

    let agent =
        team.owner.patch(&team.agent_path, json!({ "allowed_senders": ["@Ada", peer.id] })).await.ok();
    ada.write_to(&team.agent, "Hello.").await.created();
    peer.write_to(&team.agent, "Hello.").await.created();

    assert_eq!(agent["allowed_senders"], json!([ada.id, peer.id]));
    let (hers, its) = (team.claim().await, team.claim().await);
    assert_eq!([hers.context(), its.context()], [["Hello."]; 2]);
    assert_eq!([&hers.claimed["mode"], &its.claimed["mode"]], ["interactive", "background"]);
    assert_ne!(hers.session_id, its.session_id);
}

#[tokio::test]
async fn a_manual_request_is_the_owners_alone_even_for_an_allowed_sender() {
    let (server, team) = Server::with_team().await;
    team.change_agent(json!({ "allowed_senders": ["admin"] })).await;

    server.admin.post(format!("{}/trigger", team.agent_path), json!({})).await.refused(403);

    assert_eq!(team.trigger().await["prompt"], "Begin.");
}

#[tokio::test]
async fn a_message_and_its_run_are_hidden_from_administrators_who_are_neither_party_nor_owner() {
    let ((server, team), api) = (Server::with_team().await, Mock::start().await);
    let (admin, ada) = (&server.admin, server.admin.person("ada").await);
    let github = api.github(admin).await;
    admin.grant(&github.id, &team.agent, json!({ "uses": ["act"], "audience": ["ada"] })).await;
    admin.credit(&team.owner, 100).await.created();
    team.change_agent(json!({ "allowed_senders": ["ada"], "prices": { "input": 1, "output": 1 } })).await;
    let (waiting, message) =
        (admin.wait_for("mob.*").await, ada.write_to(&team.agent, "Hello.").await.created());
    let job = team.claim().await;
    let (wait, question) = (job.token.wait_for("signal.never").await, job.token.ask(team.approval()).await);
    let action = github.comment_as(&job.token).await.ok();
    job.report("complete", json!({ "usage": { "input_tokens": 1 } })).await.ok();

    let message_path = format!("/v1/direct-messages/{}", message.id());
    let event_path = format!("/v1/events/{}", message["event_id"].text());
    let sibling = Team::owned_by(admin, &team.owner).await.start().await.token;
    for path in [&message_path, &event_path, &job.path, &job.session_path, &wait.path, &question.path] {
        for (reader, status) in
            [(&ada, 200), (&team.owner, 200), (&team.agent, 200), (admin, 404), (&sibling, 404)]
        {
            reader.get(path).await.expect(status);
        }
    }
    waiting.assert_pending().await;
    admin.get(format!("/v1/actions/{}", action.id())).await.refused(404);
    let theirs = format!("/v1/direct-messages?principal_id={}", team.agent.id);
    assert_eq!([admin.list(&theirs).await.len(), team.owner.list(&theirs).await.len()], [0, 1]);
    assert!(admin.list(format!("/v1/events?source_id={}", job.id)).await.is_empty());
    let ledger = format!("/v1/accounts/{}/ledger", team.owner.id);
    assert_eq!(
        json!([admin.list(&ledger).await[1]["run_id"], team.owner.list(&ledger).await[1]["run_id"]]),
        json!([null, job.id])
    );
}

#[tokio::test]
async fn people_write_to_each_other_and_a_run_elsewhere_reads_no_conversation() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, ada, bob) = (&scene, scene.person("ada").await, scene.person("bob").await);
    ada.post("/v1/direct-messages", json!({ "to": "@Bob", "body": "Hello." })).await.created();
    team.owner.write_to(&team.agent, "Between us.").await.created();
    team.drain().await;
    mob.say("@bot").await;

    let in_channel = team.claim().await.token;

    for (reader, count) in [(&ada, 1), (&bob, 1), (&team.admin, 0), (&team.agent, 1), (&in_channel, 0)] {
        assert_eq!(reader.list("/v1/direct-messages").await.len(), count);
        assert_eq!(reader.list("/v1/events?event_type=mob.direct_message.received").await.len(), count);
    }
    for to in ["ada", "nobody"] {
        ada.post("/v1/direct-messages", json!({ "to": to, "body": "Hello." })).await.refused(422).at("to");
    }
}
