//! The counts behind the console's plots.

use crate::support::*;

#[tokio::test]
async fn requests_are_counted_by_outcome_for_those_who_manage_the_integration_and_outlive_a_restart() {
    let (mut server, team) = Server::with_team().await;
    let (company, personal) =
        (GitHub::connect(&server.admin).await, GitHub::connect_personal(&team.owner).await);
    let push = github::push();
    company.deliver(&push).await;
    company.send(&push).await.ok();
    company.send(&github::push().signed_with("a guess")).await.refused(401);
    personal.push().await;

    server.terminate().await;
    server.start_again().await;

    let traffic = server.admin.get("/v1/traffic").await.ok();
    traffic["total"].assert_has(json!({ "accepted": 2, "duplicate": 1, "rejected": 1 }));
    assert!(traffic["total"]["wake_p99_ms"].as_f64().is_some_and(|millis| millis > 0.0));
    let points = traffic["points"].items();
    assert_eq!((points.len(), points.iter().filter_map(|it| it["accepted"].as_u64()).sum()), (60, 2_u64));
    let own = team.owner.get("/v1/traffic?window=1d").await.ok();
    own.assert_has(json!({ "step": "24m", "total": { "accepted": 1, "rejected": 0 } }));
    team.owner.get(format!("/v1/traffic?integration_id={}", company.id)).await.refused(403);
    team.owner.get("/v1/traffic?window=25h").await.refused(422).at("window");
}
