//! What retention removes and what it keeps, whatever is left unfinished and whatever the clock says.

#[cfg(target_os = "linux")]
mod clock;
mod disk;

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
async fn a_run_that_nobody_claims_keeps_only_its_own_event() {
    let server = Setup::new().with("WAKELINE_RETENTION", "1s").start().await;
    let (admin, team) = (&server.admin, Team::new(&server.admin).await);
    let github = GitHub::connect(admin).await;
    admin.grant(&github.id, &team.agent, json!({})).await;
    team.routine(json!({ "event": { "event_type": "github.push" } })).await;
    let (cause, later) = (github.push().await, admin.signal("later", json!({})).await);
    let is_gone =
        async |id: &str| (admin.get(format!("/v1/events/{id}")).status().await == 404).then_some(());

    eventually("the later event to go", async || is_gone(later.id()).await).await;

    assert!(admin.list("/v1/events").await.is_empty());
    let job = team.claim().await;
    assert_eq!(job.claimed["envelope"]["meta"]["id"], cause);
    job.token.try_wait(json!({ "event_type": "signal.later" })).await.refused(422).code("cursor_expired");
    job.token.wait(json!({ "event_type": "signal.later", "after": "now" })).await.assert_pending().await;
    job.complete().await;
    eventually("the run's event to go", async || is_gone(&cause).await).await;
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
