use crate::support::*;

#[tokio::test]
async fn what_is_past_the_retention_goes_and_its_cursor_says_so() {
    let server = Setup::new().with("WAKELINE_RETENTION", "1 second").start().await;
    let (admin, github, webhook) = (&server.admin, GitHub::connect(&server.admin).await, github::push());
    let (start, pending) = (admin.cursor().await, admin.wait_for("signal.later").await);
    let (ended, event) = (admin.wait_for("github.push").await, github.deliver(&webhook).await);

    eventually("the event to go", async || admin.list("/v1/events").await.is_empty().then_some(())).await;

    admin.get(&ended.path).await.refused(404);
    assert!(admin.list(github.deliveries_path()).await.is_empty());
    admin
        .try_wait(json!({ "event_type": "github.push", "after": start }))
        .await
        .refused(422)
        .code("cursor_expired");
    assert_ne!(github.deliver(&webhook).await, event);
    pending.assert_takes(admin.signal("later", json!({})).await.id()).await;
}

#[tokio::test]
async fn a_retention_that_is_likely_a_slip_is_refused() {
    for (variable, typed, words) in [
        ("WAKELINE_RETENTION", "30", "needs a unit"),
        ("WAKELINE_RETENTION", "0", "`forever`"),
        ("WAKELINE_RETENTION_SIZE", "20", "its unit"),
        ("WAKELINE_RETENTION_SIZE", "plenty", "500MB"),
    ] {
        let refusal = Setup::new().with(variable, typed).refusal_to_start().await;
        assert!(refusal.contains(words), "{refusal}");
    }
}
