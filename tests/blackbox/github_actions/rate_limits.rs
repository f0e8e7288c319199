//! A rate limit that one action meets keeps every action from GitHub.

use jiff::Timestamp;

use super::*;

impl Scene {
    /// The pause in seconds that an action is refused with.
    async fn pause_of(&self, action: &str) -> u64 {
        let answer = self.act(action, json!({ "number": 7 })).await;
        answer.refused(429).code("throttled");
        answer.header("retry-after").parse().unwrap()
    }
}

fn last_allowed(seconds_to_reset: i64) -> Reply {
    let reset = Timestamp::now().as_second() + seconds_to_reset;
    Reply::ok(json!({})).header("x-ratelimit-remaining", "0").header("x-ratelimit-reset", &reset.to_string())
}

#[tokio::test]
async fn nothing_is_sent_between_the_last_allowed_request_and_the_reset() {
    let scene = Scene::new().await;

    scene.mock.on("/", [last_allowed(2), last_allowed(1000)]);
    scene.output("get_issue", json!({ "number": 7 })).await;
    scene.output("get_pull_request", json!({ "number": 7 })).await;

    assert!((600..=1000).contains(&scene.pause_of("list_comments").await));
    assert_eq!(scene.mock.seen("/").len(), 2);
}

#[tokio::test]
async fn a_secondary_limit_pauses_every_action_and_for_longer_each_time() {
    let (setup, clock) = Setup::new().with_clock_error(0);
    let scene = Scene::on_server(setup.start().await).await;
    scene.mock.on("/", [Reply::json(403, json!({ "message": "You have exceeded a secondary rate limit." }))]);

    assert_eq!(scene.pause_of("get_issue").await, 60);
    assert!(scene.pause_of("get_pull_request").await <= 60);
    assert_eq!(scene.mock.seen("/").len(), 1);

    clock.set_error(61);
    assert_eq!(scene.pause_of("list_comments").await, 120);
    assert_eq!(scene.mock.seen("/").len(), 2);
}
