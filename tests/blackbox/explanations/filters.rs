use super::*;

#[tokio::test]
async fn a_filter_is_tried_on_history_and_nothing_is_saved() {
    let server = Server::start().await;
    let admin = &server.admin;
    for payload in [json!({ "size": 9 }), json!({ "size": 1 }), json!({})] {
        admin.signal("built", payload).await;
    }
    let head = admin.signal("other", json!({ "size": 9 })).await["meta"]["cursor"].take();
    let filter = json!({
        "event_type": "signal.built", "condition": "event.size > params.least", "params": { "least": 5 },
    });

    let result = admin.post("/v1/filters/test", filter.clone()).await.ok();

    result.assert_has(json!({ "taken": 1, "rejected": 1, "errors": 1, "suggestion": null }));
    let outcomes: Vec<_> = result["events"].items().iter().map(|trial| trial["outcome"].text()).collect();
    assert_eq!(outcomes, ["error", "rejected", "taken"]);
    let latest = admin.post("/v1/filters/test", filter.with(json!({ "limit": 1 }))).await.ok();
    failed_clause(&latest).assert_has(json!({ "missing": ["event.size"], "actual": { "params.least": 5 } }));
    assert_eq!((admin.list("/v1/waits").await.len(), admin.cursor().await.as_str()), (0, head.text()));
}

#[tokio::test]
async fn a_bad_filter_is_refused_as_a_wait_would_be() {
    let (server, _github) = with_github().await;
    let test =
        |more: Value| server.admin.post("/v1/filters/test", json!({ "event_type": OPENED }).with(more));

    test(json!({ "condition": "event.a ==" })).await.refused(422).at("condition");
    test(json!({ "limit": 301 })).await.refused(422).at("limit").saying("300");
    test(json!({ "limit": 0 })).await.refused(422).at("limit");
    test(json!({ "event_type": "github.issue.opened" })).await.ok()["warnings"][0].assert_says(OPENED);
}
