use jiff::Timestamp;

use crate::support::*;

const ISSUE: &str = "/api/v3/repos/acme/rocket.rs/issues/7";

async fn connect(server: &Server, mock: &Mock) -> Integration {
    let secrets = json!({ "webhook_secret": github::SECRET, "token": "ghp_example" });
    server.admin.integrate("github", secrets, json!({ "api_base": format!("{}/api/v3/", mock.url) })).await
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
    ]));
}

#[tokio::test]
async fn wrong_input_is_named_and_nothing_is_sent() {
    let (server, mock) = (Server::start().await, Mock::start().await);
    let github = connect(&server, &mock).await;

    for repository in
        ["rocket", "../..", "acme/..", "acme/rocket/pulls", "acme/rocket?x=", "acme/%2e%2e", "/"]
    {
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
