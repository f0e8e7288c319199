//! GitHub's actions, against a mock that checks each request against GitHub's description of its API.

mod app;
mod description;
mod diffs;
mod lists;
mod logs;
mod rate_limits;
mod writes;

use jiff::Timestamp;

use crate::support::*;

const REPOSITORY: &str = "acme/rocket.rs";
const ISSUE: &str = "/api/v3/repos/acme/rocket.rs/issues/7";
const HEAD: &str = "6dcb09b5b57875f334f61aebed695e2e4193db5e";
const TOKEN: &str = "ghp_example";

async fn connect(server: &Server, mock: &Mock) -> Integration {
    mock.expect_github_requests();
    let secrets = json!({ "webhook_secret": github::SECRET, "token": TOKEN });
    server.admin.integrate("github", secrets, json!({ "api_base": format!("{}/api/v3/", mock.url) })).await
}

/// An integration and its API. Paths are relative to the one repository.
struct Scene {
    server: Server,
    mock: Mock,
    github: Integration,
}

impl Scene {
    async fn new() -> Self {
        Self::on_server(Server::start().await).await
    }

    async fn on_server(server: Server) -> Self {
        let mock = Mock::start().await;
        Self { github: connect(&server, &mock).await, server, mock }
    }

    fn on(&self, path: &str, reply: Reply) {
        self.mock.on(&format!("/api/v3/repos/{REPOSITORY}/{path}"), [reply]);
    }

    fn seen(&self, path: &str) -> Vec<Seen> {
        self.mock.seen(&format!("/api/v3/repos/{REPOSITORY}/{path}"))
    }

    fn bodies(&self, path: &str) -> Vec<Value> {
        self.seen(path).iter().map(Seen::json).collect()
    }

    fn act(&self, name: &str, input: Value) -> Call {
        self.github.act(name, json!({ "repository": REPOSITORY }).with(input))
    }

    /// Also asserts that it is small enough for a model to be given it whole.
    async fn output(&self, name: &str, input: Value) -> Value {
        let output = self.act(name, input).await.ok()["output"].take();
        assert!(output.to_string().len() < 48 * KIB, "{name} gave too much");
        output
    }

    /// Follows `next_cursor` to the end.
    async fn parts(&self, name: &str, mut input: Value) -> Vec<Value> {
        let mut parts = Vec::new();
        loop {
            let part = self.output(name, input.clone()).await;
            assert!(
                part["next_cursor"].is_null() || part["next_cursor"] != input["cursor"],
                "it got no further"
            );
            input["cursor"] = part["next_cursor"].clone();
            parts.push(part);
            if input["cursor"].is_null() {
                return parts;
            }
        }
    }
}

/// Answers as GitHub does for a list: with the page that is asked for, and a link if there is another.
fn paged(items: Vec<Value>, wrap: fn(Vec<Value>) -> Value) -> Reply {
    Reply::made_by(move |request| {
        let query = request.path.split_once('?').map_or("", |(_, query)| query);
        let number = |name| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
        let (size, page) = (number("per_page=").unwrap_or(30).min(100), number("page=").unwrap_or(1));
        let reply = Reply::ok(wrap(items.iter().skip((page - 1) * size).take(size).cloned().collect()));
        let relation = if page * size < items.len() { "next" } else { "first" };
        reply.header("link", &format!("<{}>; rel=\"{relation}\"", request.path))
    })
}

fn issue() -> Value {
    json!({ "repository": " acme/rocket.rs ", "number": 7 })
}

fn comment() -> Value {
    issue().with(json!({ "number": "#7", "body": "\"Looks\" good\n" }))
}

#[tokio::test]
async fn an_issue_is_read_and_commented_on() {
    let (server, mock) = (Server::start().await, Mock::start().await);
    let github = connect(&server, &mock).await;
    mock.on(
        ISSUE,
        [
            Reply::ok(json!({ "title": "Add a stage" })),
            Reply::json(201, json!({ "id": 9, "html_url": "there" })),
        ],
    );

    assert_eq!(github.act("get_issue", issue()).await.ok()["output"], json!({ "title": "Add a stage" }));
    assert_eq!(
        github.act("comment_on_issue", comment()).await.ok()["output"],
        json!({ "id": 9, "html_url": "there" })
    );

    let [read, write] = &mock.seen("/")[..] else { panic!("not two calls") };
    assert_eq!((&read.method, &*read.path), (&Method::GET, ISSUE));
    assert_eq!((&write.method, &write.path), (&Method::POST, &format!("{ISSUE}/comments")));
    assert_eq!(
        (write.header("authorization"), &write.json()["body"]),
        ("Bearer ghp_example", &comment()["body"])
    );
    assert!(read.header("user-agent").starts_with("wakeline/"));
    server.admin.get("/v1/plugins/github").await.ok()["actions"].assert_has(json!([
        { "name": "get_issue", "read_only": true },
        { "name": "comment_on_issue", "read_only": false },
        { "name": "get_pull_request", "read_only": true },
        { "name": "get_pull_request_diff", "read_only": true },
        { "name": "list_comments", "read_only": true },
        { "name": "list_checks", "read_only": true },
        { "name": "get_job_log", "read_only": true },
        { "name": "create_review", "read_only": false },
        { "name": "add_labels", "read_only": false },
        { "name": "create_issue", "read_only": false },
        { "name": "merge_pull_request", "read_only": false },
    ]));
}

#[tokio::test]
async fn a_pull_request_is_told_in_few_words() {
    let scene = Scene::new().await;
    let repository = json!({ "full_name": "fork/rocket.rs", "description": "x".repeat(60 * KIB) });
    let pull = json!({
        "title": "Add a stage", "body": "\"".repeat(65_000), "mergeable": null, "labels": [{ "name": "ci" }],
        "head": { "sha": HEAD, "ref": "stage", "repo": repository }, "base": { "ref": "main", "repo": repository },
    });
    scene.on("pulls/7", Reply::ok(pull));

    let output = scene.output("get_pull_request", json!({ "number": 7 })).await;

    output.assert_has(json!({
        "title": "Add a stage", "head_sha": HEAD, "head_repository": "fork/rocket.rs", "base_ref": "main", "labels": ["ci"],
    }));
    assert!(output["body"].text().ends_with("\"…"));
}

#[tokio::test]
async fn wrong_input_is_named_and_nothing_is_sent() {
    let (server, mock) = (Server::start().await, Mock::start().await);
    let github = connect(&server, &mock).await;

    for repository in [
        "rocket",
        "../..",
        "acme/..",
        "acme/rocket/pulls",
        "acme/rocket?x=",
        "acme/%2e%2e",
        "/",
        "https://github.com/acme/rocket",
    ] {
        let input = issue().with(json!({ "repository": repository }));
        github.act("get_issue", input).await.refused(422).code("invalid_input").saying("`repository`");
    }
    for number in [json!(0), json!(-1), json!(1.5), json!("7/comments"), json!(null)] {
        github
            .act("get_issue", issue().with(json!({ "number": number })))
            .await
            .refused(422)
            .saying("`number`");
    }
    github.act("get_issue", comment()).await.refused(422).saying("`body`");
    github.act("comment_on_issue", issue()).await.refused(422).saying("`body`");
    github.act("comment_on_issue", issue().with(json!({ "body": " " }))).await.refused(422).saying("empty");
    assert!(mock.seen("/").is_empty());
}

#[tokio::test]
async fn each_of_githubs_ways_to_say_no_is_told_apart() {
    let (server, mock) = (Server::start().await, Mock::start().await);
    let no = |status, message: &str| Reply::json(status, json!({ "message": message }));
    let reset = (Timestamp::now().as_second() + 1000).to_string();
    let spent =
        |status| no(status, "").header("x-ratelimit-remaining", "0").header("x-ratelimit-reset", &reset);
    let invalid = json!({ "message": "Validation Failed", "errors": [{ "message": "Body is too long" }] });

    for (reply, status, words) in [
        (spent(403), 429, "pause of 1"),
        (spent(429), 429, "pause of 1"),
        (no(403, "").header("retry-after", "30"), 429, "30s"),
        (no(403, "You have exceeded a secondary rate limit"), 429, "1m"),
        (no(403, "Resource not accessible").header("x-ratelimit-reset", &reset), 422, "not accessible"),
        (no(403, "").header("x-accepted-github-permissions", "issues=write"), 422, "needs issues=write"),
        (no(404, "Not Found"), 422, "404: Not Found"),
        (Reply::json(422, invalid), 422, "Body is too long"),
        (no(301, "Moved Permanently"), 422, "present name"),
        (no(502, ""), 409, "502"),
    ] {
        mock.on(ISSUE, [reply]);
        connect(&server, &mock).await.act("comment_on_issue", comment()).await.refused(status).saying(words);
    }
}

#[tokio::test]
async fn a_comment_and_the_event_that_it_causes_have_the_same_echo_key() {
    let secrets = json!({ "webhook_secret": "test", "token": "t" });
    let webhook = |kind: &str, action: &str, id: u64| {
        let signature = json!({ "hmac": "webhook_secret", "prefix": "sha256=" });
        let headers =
            json!({ "X-GitHub-Event": kind, "X-GitHub-Delivery": "1", "X-Hub-Signature-256": signature });
        let body = json!({ "action": action, "comment": { "id": id } });
        json!({ "secrets": secrets, "request": { "headers": headers, "body": body } })
    };
    let commenting = json!({
        "secrets": secrets,
        "action": { "name": "comment_on_issue", "input": comment() },
        "provider": [{ "url": "https://api.github.com/", "status": 201, "body": { "id": 9 } }],
    });
    let fixtures = [
        commenting,
        webhook("issue_comment", "created", 9),
        webhook("issue_comment", "created", 10),
        webhook("issue_comment", "edited", 9),
        webhook("commit_comment", "created", 9),
    ];

    let reports = run_fixtures("github", &fixtures).await;

    let key = reports[0]["hints"]["echo_key"].text();
    let echoes = reports[1..].iter().map(|report| report["events"][0]["hints"]["echo_key"] == key);
    assert_eq!(Vec::from_iter(echoes), [true, false, false, false]);
    reports[1]["events"][0]["meta"].assert_has(json!({ "delivery_id": "1", "wakeline": null }));
}
