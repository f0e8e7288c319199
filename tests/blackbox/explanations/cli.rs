use super::*;

#[tokio::test]
async fn explain_takes_a_wait_a_routines_name_or_a_post() {
    let (server, github) = with_github().await;
    let team = Team::owned_by(&server.admin, &server.admin).await;
    let wait = server.admin.wait(json!({ "event_type": OPENED, "match": { "issue.numbr": 7 } })).await;
    let event = github.deliver(&issue(7)).await;
    team.routine(json!({ "name": "digest", "schedule": { "interval": "24h" } })).await;
    let mob = server.admin.mob().await;
    mob.put(&team.agent, json!({})).await;
    let post = mob.say("Anyone?").await;

    let printed = json!(server.run(&["explain", &wait.id]).await.output());
    for words in
        ["filtered_out: ", "Did you mean `event.issue.number`?", &event, "there is no event.issue.numbr"]
    {
        printed.assert_says(words);
    }
    assert_eq!(server.run_json(&["explain", " Digest"]).await["verdict"], "nothing_received");
    assert_eq!(
        server.run_json(&["explain", post.id(), "--agent", &team.agent.id]).await["verdict"],
        "filtered_out"
    );
    server.run(&["explain", post.id()]).await.assert_failed(1, "--agent");
    server.run(&["explain", &event]).await.assert_failed(1, "--event");
}

#[tokio::test]
async fn a_filter_is_tried_from_the_command_line_and_a_time_out_prints_its_hint() {
    let (server, github) = with_github().await;
    github.deliver(&issue(7)).await;
    github.deliver(&issue(8)).await;

    let tried = server.run(&["filter", "test", OPENED, "--match", "issue.number=7"]).await;
    json!(tried.output()).assert_says("It takes 1, rejects 1 and fails on 0.");
    server.run(&["wait", OPENED, "--timeout", "10ms"]).await.assert_failed(124, "before the wait began");
}
