use crate::support::*;

#[tokio::test]
async fn a_key_that_calls_too_often_is_told_how_long_to_pause_and_holds_up_no_other() {
    let server = Setup::new().with("WAKELINE_KEY_RATE_LIMIT", "5/hour").start().await;
    let ada = server.admin.person("ada").await;
    for _ in 1..5 {
        ada.get("/v1/me").await.ok();
    }

    let refused = ada.get("/v1/me").await;

    refused.refused(429).code("too_many_requests").saying("5 requests in 1h");
    assert!((1..=720).contains(&refused.header("retry-after").parse().unwrap()));
    server.admin.get("/v1/me").await.ok();
}

#[tokio::test]
async fn only_verified_requests_use_an_integrations_allowance_and_one_past_it_can_be_replayed() {
    let server = Setup::new().with("WAKELINE_INTEGRATION_RATE_LIMIT", "1/h").start().await;
    let (admin, webhook) = (&server.admin, github::pull_request("opened", github::REPOSITORY, 7));
    let (github, other) = (GitHub::connect(admin).await, GitHub::connect(admin).await);
    github.send_unsigned(&webhook).await.refused(401);
    github.push().await;

    github.send(&webhook).await.refused(429);

    other.push().await;
    let (wait, deliveries) =
        (admin.wait_for("github.pull_request.*").await, admin.list(github.deliveries_path()).await);
    admin.post(format!("/v1/deliveries/{}/replay", deliveries[2].id()), json!({})).await.ok();
    assert_eq!(wait.matched().await["result"]["event"], webhook.payload());
}
