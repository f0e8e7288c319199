//! Subscriptions that post events to the user's own service until they are deleted.

use crate::support::*;

struct Scene {
    server: Server,
    service: Mock,
}

impl Scene {
    async fn new() -> Self {
        let (server, service) = (Setup::new().allowing_private_targets().start().await, Mock::start().await);
        service.on("/", [Reply::ok(json!({}))]);
        Self { server, service }
    }

    fn terms(&self, filter: Value) -> Value {
        json!({ "event_type": "signal.go", "url": self.service.url, "secret": CALLBACK_SECRET }).with(filter)
    }

    /// Gives the subscription's path.
    async fn subscribe(&self, caller: &Client, filter: Value) -> String {
        let created = caller.post("/v1/subscriptions", self.terms(filter)).await;
        assert!(!created.body.contains(&CALLBACK_SECRET["whsec_".len()..]));
        format!("/v1/subscriptions/{}", created.created().id())
    }

    async fn signal(&self, numbers: impl IntoIterator<Item = u64>) {
        for n in numbers {
            self.server.admin.signal("go", json!({ "n": n })).await;
        }
    }

    /// Gives the number in each request, once this one has come.
    async fn numbers_up_to(&self, last: u64) -> Vec<u64> {
        let numbers = || {
            Vec::from_iter(self.service.seen("/").iter().filter_map(|it| it.json()["event"]["n"].as_u64()))
        };
        eventually("the last event", async || Some(numbers()).filter(|all| all.contains(&last))).await
    }
}

#[tokio::test]
async fn each_match_is_posted_in_order_and_signed_until_it_is_deleted() {
    let it = Scene::new().await;
    let admin = &it.server.admin;
    let path = it.subscribe(admin, json!({ "condition": "event.n % 2 == 1" })).await;

    it.signal(0..10).await;

    assert_eq!(it.numbers_up_to(9).await, [1, 3, 5, 7, 9]);
    for request in it.service.seen("/") {
        assert_eq!(request.header("webhook-signature"), request.signature_with(CALLBACK_SECRET));
        assert!(path.ends_with(request.header("wakeline-subscription-id")));
        assert_eq!(request.json(), admin.event(request.json().id()).await);
    }
    admin.get(&path).await.ok().assert_has(json!({ "expires_at": null, "suspended": false }));
    admin.delete(&path).await.deleted();
    it.subscribe(admin, json!({ "match": { "n": 12 } })).await;
    it.signal(11..13).await;
    assert_eq!(it.numbers_up_to(12).await[5..], [12]);
}

#[tokio::test]
async fn nothing_goes_ahead_of_an_event_that_is_refused_even_across_a_crash() {
    let mut it = Scene::new().await;
    it.service.on("/", [Reply::json(413, json!({}))]);
    let path = it.subscribe(&it.server.admin, json!({})).await;
    it.signal(0..3).await;
    it.server.admin.until(&path, "last_error", "http_4xx").await;

    it.server.kill().await;
    it.service.on("/", [Reply::ok(json!({}))]);
    it.server.start_again().await;

    let mut numbers = it.numbers_up_to(2).await;
    let requests = it.service.seen("/");
    assert_eq!(requests[0].header("webhook-id"), requests[1].header("webhook-id"));
    numbers.dedup();
    assert_eq!(numbers, [0, 1, 2]);
}

#[tokio::test]
async fn a_410_suspends_it_and_it_resumes_where_it_stood_or_from_a_cursor() {
    let it = Scene::new().await;
    let (admin, start) = (&it.server.admin, it.server.admin.cursor().await);
    it.service.on("/", [Reply::json(410, json!({})), Reply::ok(json!({}))]);
    it.signal(0..2).await;
    let path = it.subscribe(admin, json!({ "after": start })).await;
    eventually("it to be suspended", async || {
        (admin.get(&path).await.ok()["suspended"] == true).then_some(())
    })
    .await;

    admin.order(&path, "resume").await.ok();
    assert_eq!(it.numbers_up_to(1).await, [0, 0, 1]);

    let id = path.trim_start_matches("/v1/subscriptions/");
    it.server.run(&["subscription", "resume", id, "--after", &start]).await.output();
    it.signal([2]).await;
    assert_eq!(it.numbers_up_to(2).await[3..], [0, 1, 2]);
}

#[tokio::test]
async fn it_is_sent_nothing_without_its_grant_and_can_resume_with_one() {
    let it = Scene::new().await;
    let (admin, agent) = (&it.server.admin, it.server.admin.agent("listener").await);
    let github = GitHub::connect(admin).await;
    let grant = admin.grant(&github.id, &agent, json!({})).await;
    let path = it.subscribe(&agent, json!({ "event_type": "github.push" })).await;

    admin.delete(format!("/v1/grants/{grant}")).await.deleted();
    let event = github.push().await;

    admin.until(&path, "last_error", "no_access").await;
    agent.order(&path, "resume").await.refused(409).code("no_access");
    assert!(it.service.seen("/").is_empty());
    admin.grant(&github.id, &agent, json!({})).await;
    agent.order(&path, "resume").await.ok();
    assert_eq!(it.service.until_seen("/", 1).await[0].json().id(), event);
}

#[tokio::test]
async fn by_default_a_private_or_a_plain_address_is_refused() {
    let (server, service) = (Server::start().await, Mock::start().await);
    let it = Scene { server, service };

    for url in [it.service.url.clone(), it.service.url.replace("http:", "https:")] {
        it.server
            .admin
            .post("/v1/subscriptions", it.terms(json!({ "url": url })))
            .await
            .refused(422)
            .at("url");
    }
}

#[tokio::test]
async fn a_request_that_makes_no_sense_is_refused_by_name() {
    let it = Scene::new().await;
    for (field, value) in [
        ("url", "ftp://127.0.0.1"),
        ("secret", "hunter2"),
        ("event_type", "github.psuh"),
        ("condition", "1 +"),
    ] {
        it.server
            .admin
            .post("/v1/subscriptions", it.terms(json!({ field: value })))
            .await
            .refused(422)
            .at(field);
    }
}

#[tokio::test]
async fn the_command_line_subscribes_with_a_secret_from_a_file() {
    let it = Scene::new().await;
    let file = it.server.setup.home.path().join("secret");
    std::fs::write(&file, format!("\u{feff}{CALLBACK_SECRET}\r\n")).unwrap();
    let flags = [&it.service.url, "--match", "n=1", "--secret-file", file.to_str().unwrap()];

    it.server.run(&[&["subscription", "create", "signal.go"], &flags[..]].concat()).await.output();

    it.signal(0..2).await;
    assert_eq!(it.numbers_up_to(1).await, [1]);
}

#[tokio::test]
async fn a_large_event_is_posted_whole() {
    let it = Scene::new().await;
    it.subscribe(&it.server.admin, json!({})).await;

    let event = it.server.admin.signal("go", json!({ "text": "x".repeat(900_000) })).await;

    assert_eq!(it.service.until_seen("/", 1).await[0].json(), it.server.admin.event(event.id()).await);
}

#[tokio::test]
async fn it_does_not_pass_to_its_agents_new_owner() {
    let it = Scene::new().await;
    let (team, heir) = (Team::new(&it.server.admin).await, it.server.admin.person("heir").await);
    let path = it.subscribe(&team.agent, json!({})).await;

    team.change_agent(json!({ "owner_id": heir.id })).await;

    heir.issue_key(&team.agent.id).await.order(&path, "resume").await.refused(404);
    assert!(heir.list("/v1/subscriptions").await.is_empty());
}
