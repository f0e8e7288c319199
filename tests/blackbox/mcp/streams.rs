use super::*;

#[tokio::test]
async fn a_stream_replays_from_its_cursor_and_goes_on_live() {
    let server = Server::start().await;
    let start = server.admin.cursor().await;
    let mut sent = Vec::new();
    for n in 0..20 {
        sent.push(server.admin.signal("go", json!({ "n": n })).await);
    }

    let mut stream = server.admin.mcp().stream(json!({ "name": "signal.go", "cursor": start })).await;

    stream
        .next("active")
        .await
        .assert_has(json!({ "cursor": start, "truncated": false, "heartbeatMs": 30_000 }));
    server.admin.signal("other", json!({})).await;
    sent.push(server.admin.signal("go", json!({})).await);
    for event in sent {
        let occurrence = json!({ "eventId": event.id(), "data": event, "cursor": event["meta"]["cursor"] });
        stream.next("event").await.assert_has(occurrence);
    }
}

#[tokio::test]
async fn a_large_event_is_marked_as_abridged() {
    let server = Server::start().await;
    let mut stream = server.admin.mcp().stream(json!({ "name": "signal.go" })).await;
    stream.next("active").await;

    server.admin.signal("go", json!({ "log": "x".repeat(500 * KIB) })).await;

    assert_eq!(stream.next("event").await["_meta"]["wakeline/abridged"], true);
}

#[tokio::test]
async fn silence_brings_heartbeats_whose_cursor_moves_past_what_did_not_match() {
    let server = Server::start().await;
    let mut stream = server.admin.mcp().stream(json!({ "name": "signal.go", "heartbeatMs": 0 })).await;
    stream.next("active").await.assert_has(json!({ "heartbeatMs": 1000 }));

    let other = server.admin.signal("other", json!({})).await;

    let has_moved =
        async || (stream.next("heartbeat").await["cursor"] == other["meta"]["cursor"]).then_some(());
    eventually("the cursor to move", has_moved).await;
}

#[tokio::test]
async fn losing_the_grant_or_the_key_terminates_it() {
    let (_server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
    for (name, lost) in [
        ("github.push", format!("/v1/grants/{grant}")),
        ("signal.go", format!("/v1/keys/{}", team.agent.key_id)),
    ] {
        let mut stream = team.agent.mcp().stream(json!({ "name": name })).await;
        stream.next("active").await;

        team.admin.delete(lost).await.deleted();
        github.push().await;

        assert_eq!(stream.next("terminated").await["error"]["code"], FORBIDDEN);
        stream.assert_ends_with_its_result().await;
    }
}

#[tokio::test]
async fn a_server_that_stops_sends_the_result_last() {
    let mut server = Server::start().await;
    let mut stream = server.admin.mcp().stream(json!({ "name": "signal.go" })).await;
    stream.next("active").await;

    assert!(server.terminate().await.success());

    stream.assert_ends_with_its_result().await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn many_streams_hold_up_nothing_and_are_freed_when_their_clients_go() {
    let server = Server::start().await;
    let (files, mut streams) = (server.count_in_proc("fd"), Vec::new());
    for _ in 0..200 {
        let mut stream = server.admin.mcp().stream(json!({ "name": "signal.go" })).await;
        stream.next("active").await;
        streams.push(stream);
    }

    server.admin.mcp().tool("signal_send", json!({ "name": "go" })).await;
    for mut stream in streams {
        stream.next("event").await;
    }

    // Some more may be open now, to the database.
    eventually("the connections to close", async || (server.count_in_proc("fd") < files + 50).then_some(()))
        .await;
}
