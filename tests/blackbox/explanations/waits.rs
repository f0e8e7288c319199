use super::*;

#[tokio::test]
async fn with_no_event_nothing_was_received() {
    let (server, _github) = with_github().await;
    let wait = server.admin.wait_for(OPENED).await;

    let explanation = server.admin.verdict(&wait.path, "nothing_received").await;

    explanation["message"].assert_says(OPENED);
    explanation["suggestion"].assert_says("URL");
    assert_eq!(explanation["events"], json!([]));
}

#[tokio::test]
async fn a_wrong_secret_is_named_with_its_delivery() {
    let (server, github) = with_github().await;
    let wait = server.admin.wait_for(OPENED).await;
    github.deliver(&github::push()).await;
    github.send(&issue(1).signed_with("a guess")).await.refused(401);

    let explanation = server.admin.verdict(&wait.path, "deliveries_rejected").await;

    explanation["suggestion"].assert_says("same secret");
    assert_eq!(explanation["delivery_id"], server.admin.list(github.deliveries_path()).await[1].id());
}

#[tokio::test]
async fn a_rejection_that_good_requests_followed_is_not_the_cause() {
    let (server, github) = with_github().await;
    let wait = server.admin.wait(json!({ "event_type": OPENED, "match": { "issue.number": 2 } })).await;
    let rejected = github.send(&issue(1).signed_with("a guess")).await;
    sleep_until(jiff::Timestamp::now() + std::time::Duration::from_millis(2)).await;
    github.deliver(&issue(1)).await;

    assert_eq!(rejected.status, 401);
    server.admin.verdict(&wait.path, "filtered_out").await["suggestion"].assert_says("also rejected");
}

#[tokio::test]
async fn a_misspelt_name_gets_the_one_that_was_meant() {
    let (server, github) = with_github().await;
    let wait = server.admin.wait_for("github.issue.opened").await;
    let event = github.deliver(&issue(1)).await;
    github.push().await;

    let explanation = server.admin.verdict(&wait.path, "name_mismatch").await;

    explanation["suggestion"].assert_says("`github.issues.opened`");
    explanation["events"][0].assert_has(json!({ "event_id": event, "outcome": "rejected" }));
}

#[tokio::test]
async fn other_events_from_the_same_place_are_no_mismatch_and_hide_no_rejection() {
    let (server, github) = with_github().await;
    let wait = server.admin.wait_for(OPENED).await;
    github.send(&issue(1).signed_with("a guess")).await.refused(401);
    sleep_until(jiff::Timestamp::now() + std::time::Duration::from_millis(2)).await;
    github.push().await;
    wait.cancel().await.ok();

    let explanation = server.admin.verdict(&wait.path, "nothing_received").await;

    for words in ["URL", "also rejected", "cancelled"] {
        explanation["suggestion"].assert_says(words);
    }
}

#[tokio::test]
async fn a_misspelt_signal_gets_the_one_that_came() {
    let server = Server::start().await;
    let wait = server.admin.wait_for("signal.deploy.finshed").await;
    server.admin.signal("deploy.finished", json!({})).await;

    server.admin.verdict(&wait.path, "name_mismatch").await["suggestion"]
        .assert_says("signal.deploy.finished");
}

#[tokio::test]
async fn the_clause_that_failed_comes_with_its_actual_value_and_the_nearest_event_first() {
    let (server, github) = with_github().await;
    let condition = "event.issue.number > 5 && event.issue.state == 'closed'";
    let wait = server.admin.wait(json!({ "event_type": OPENED, "condition": condition })).await;
    let (nearer, further) = (github.deliver(&issue(9)).await, github.deliver(&issue(1)).await);

    let explanation = server.admin.verdict(&wait.path, "filtered_out").await;

    let events = explanation["events"].items();
    assert_eq!([&events[0]["event_id"], &events[1]["event_id"]], [&nearer, &further]);
    failed_clause(&explanation).assert_has(json!({
        "part": "condition", "text": "event.issue.state == 'closed'",
        "actual": { "event.issue.state": "open" },
    }));
    explanation["message"].assert_says(r#"`event.issue.state` is `"open"`"#);
}

#[tokio::test]
async fn slips_in_a_field_or_a_value_are_pointed_out() {
    let (server, github) = with_github().await;
    let slips = [
        (json!({ "condition": "event.issue.numbr == 7" }), "condition_error", "`event.issue.number`"),
        (json!({ "match": { "isue.number": 7 } }), "filtered_out", "`event.issue.number`"),
        (json!({ "match": { "number": 7 } }), "filtered_out", "`event.issue.number`"),
        (json!({ "match": { "issue.number": "7" } }), "filtered_out", "without quotes"),
        (json!({ "match": { "issue.state": "Open" } }), "filtered_out", r#"`"open"`"#),
        (json!({ "source_id": "Example/Widgets" }), "filtered_out", REPOSITORY),
    ];
    for (filter, verdict, suggestion) in slips {
        let wait = server.admin.wait(filter.with(json!({ "event_type": OPENED }))).await;
        github.deliver(&issue(7)).await;

        server.admin.verdict(&wait.path, verdict).await["suggestion"].assert_says(suggestion);
    }
}

#[tokio::test]
async fn an_event_just_before_the_wait_comes_with_a_cursor_that_takes_it() {
    let (server, github) = with_github().await;
    let (before, event) = (server.admin.cursor().await, github.deliver(&issue(1)).await);
    let wait = server.admin.wait_for(OPENED).await;

    let explanation = server.admin.verdict(&wait.path, "arrived_before_wait").await;

    explanation["suggestion"].assert_says(&before);
    explanation["events"][0].assert_has(json!({ "event_id": event, "outcome": "taken" }));
    server.admin.wait(json!({ "event_type": OPENED, "after": before })).await.assert_takes(&event).await;
}

#[tokio::test]
async fn in_a_loop_the_last_turns_event_is_no_miss() {
    let (server, github) = with_github().await;
    let first = server.admin.wait_for(OPENED).await;
    first.assert_takes(&github.deliver(&issue(1)).await).await;

    server.admin.verdict(&server.admin.wait_for(OPENED).await.path, "nothing_received").await;
}

#[tokio::test]
async fn an_event_after_the_time_out_is_said_to_be_late() {
    let (server, github) = with_github().await;
    let wait = server.admin.wait(json!({ "event_type": OPENED, "timeout": "10ms" })).await;
    wait.ended("timed_out").await;
    github.deliver(&issue(1)).await;

    server.admin.verdict(&wait.path, "timed_out").await["suggestion"].assert_says("longer `timeout`");
}

#[tokio::test]
async fn a_wait_that_timed_out_has_a_hint_for_the_api_for_tools_and_for_a_resumed_run() {
    let (server, team) = Server::with_team().await;
    let (job, after) = (team.start().await, server.admin.cursor().await);
    job.token.signal("built", json!({ "branch": "main" })).await;
    let terms = json!({
        "event_type": "signal.built", "match": { "brnch": "main" }, "after": after, "timeout": "1s",
    });
    let wait = job.park(terms).await;

    let resumed = Job::of(&team.agent, team.try_claim(json!({ "block": "60s" })).await.ok());

    let hint = &resumed.claimed["resume"]["wait"]["hint"];
    hint.assert_has(json!({ "verdict": "filtered_out", "suggestion": "Did you mean `event.branch`?" }));
    assert_eq!(&resumed.token.get(&wait).await.ok()["hint"], hint);
    let id = resumed.claimed["resume"]["wait"].id();
    resumed.token.mcp().tool("wait_explain", json!({ "wait_id": id })).await.assert_has(hint.clone());
}

#[tokio::test]
async fn a_revoked_grant_is_no_access() {
    let (server, github) = with_github().await;
    let agent = server.admin.agent("helper").await;
    let grant = server.admin.grant(&github.id, &agent, json!({})).await;
    let wait = agent.wait_for(OPENED).await;
    server.admin.delete(format!("/v1/grants/{grant}")).await.deleted();

    agent.verdict(&wait.path, "no_access").await["suggestion"].assert_says("Grant it again");
}

#[tokio::test]
async fn a_matched_wait_names_its_event_and_can_be_asked_about_another() {
    let (server, github) = with_github().await;
    let branches =
        json!([{ "event_type": "github.push" }, { "event_type": OPENED, "match": { "issue.number": 2 } }]);
    let wait = server.admin.wait(json!({ "any_of": branches })).await;
    let (other, taken) = (github.deliver(&issue(1)).await, github.deliver(&issue(2)).await);

    server.admin.verdict(&wait.path, "matched").await["message"].assert_says(&taken);
    let about_other = server.admin.verdict(&format!("{}?event_id={other}", wait.path), "filtered_out").await;
    about_other["events"][0].assert_has(json!({ "event_id": other, "branch": 1 }));
    assert_eq!(ids(&server.admin.list(format!("/v1/waits?event_id={taken}")).await), [&wait.id]);
}
