use super::*;
use crate::chats::apps::{ChatApp, Provider};

#[tokio::test]
async fn no_way_out_shows_a_private_chat_except_to_its_own_run() {
    let (server, receiver) = with_receiver().await;
    let (team, app) =
        (Team::new(&server.admin).await, ChatApp::connect(&server.admin, Provider::Slack).await);
    team.admin.grant(&app.integration.id, &team.agent, json!({})).await;
    app.try_bind(&team, json!({})).await.created();
    let feed = json!({ "name": app.all_events(), "cursor": team.admin.cursor().await });
    let private = app.send(app.chat("private").mention("A private matter.")).await;
    let public = app.send(app.chat("public").message("Common knowledge.")).await;

    for (earlier, outsider) in [&team.admin, &team.owner, &team.agent].into_iter().enumerate() {
        let mcp = outsider.mcp();
        let only_public = json!({ "events": [{ "eventId": public }], "hasMore": false });
        mcp.result("events/poll", feed.clone().with(json!({ "maxEvents": 1 }))).await.assert_has(only_public);
        let mut stream = mcp.stream(feed.clone()).await;
        stream.next("active").await;
        assert_eq!(stream.next("event").await["eventId"], public);
        mcp.result("events/subscribe", subscription("", &receiver.url).with(feed.clone())).await;
        assert_eq!(receiver.until_event_ids(earlier + 1).await[earlier], public);

        let wait = json!({ "event_type": app.all_events(), "after": feed["cursor"] });
        assert_eq!(mcp.tool("event_wait", wait).await["event_id"], public);
        assert_eq!(ids(mcp.tool("event_list", json!({})).await["items"].items()), [&public]);
        assert_eq!(mcp.refusal("event_get", json!({ "event_id": private })).await["code"], "not_found");
    }
    let insider = team.claim().await.token.mcp();
    assert_eq!(insider.result("events/poll", feed).await["events"][0]["eventId"], private);
    assert!(!server.log().contains("A private matter"));
}
