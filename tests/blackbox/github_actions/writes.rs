//! Reviews, labels, new issues and merges, and the webhooks that they cause.

use super::*;

fn line_comment() -> Value {
    json!({ "path": "src/lib.rs", "line": 12, "body": "Why?" })
}

#[tokio::test]
async fn a_review_is_submitted_with_its_line_comments() {
    let scene = Scene::new().await;
    scene.on(
        "pulls/7/reviews",
        Reply::ok(json!({ "id": 5, "state": "COMMENTED", "commit_id": HEAD, "user": {} })),
    );
    let comments = [
        line_comment().with(json!({ "path": "./src/lib.rs", "start_line": 12, "side": null })),
        line_comment().with(json!({ "start_line": "10", "side": "LEFT" })),
    ];

    let review = json!({ "number": 7, "body": "Two things.", "head_sha": "", "comments": comments });
    let output = scene.output("create_review", review).await;
    scene.output("create_review", json!({ "number": 7, "event": "APPROVE", "head_sha": HEAD })).await;

    assert_eq!(output, json!({ "id": 5, "state": "COMMENTED", "head_sha": HEAD, "html_url": null }));
    let sent_comments = [
        line_comment().with(json!({ "side": "RIGHT" })),
        line_comment().with(json!({ "side": "LEFT", "start_line": 10, "start_side": "LEFT" })),
    ];
    assert_eq!(
        scene.bodies("pulls/7/reviews"),
        [
            json!({ "event": "COMMENT", "body": "Two things.", "comments": sent_comments }),
            json!({ "event": "APPROVE", "commit_id": HEAD, "comments": [] }),
        ]
    );
}

#[tokio::test]
async fn labels_are_added_and_an_issue_is_opened() {
    let scene = Scene::new().await;
    let issue =
        json!({ "id": 90, "number": 8, "html_url": "there", "labels": [{ "name": "ci" }], "assignees": [] });
    scene.on("issues", Reply::json(201, issue));
    scene.on("issues/7/labels", Reply::ok(json!([{ "name": "old" }, { "name": "needs, more" }])));

    let labels = scene.output("add_labels", json!({ "number": 7, "labels": " needs, more " })).await;
    let address = format!("{}/acme/rocket.rs.git", scene.mock.url);
    let new =
        json!({ "repository": address, "title": "CI fails", "labels": ["ci"], "assignees": ["nobody"] });
    let opened = scene.output("create_issue", new).await;

    assert_eq!(labels, json!({ "labels": ["old", "needs, more"] }));
    assert_eq!(opened, json!({ "number": 8, "html_url": "there", "labels": ["ci"], "assignees": [] }));
    assert_eq!(
        scene.bodies("issues"),
        [
            json!({ "labels": ["needs, more"] }),
            json!({ "title": "CI fails", "labels": ["ci"], "assignees": ["nobody"] }),
        ]
    );
}

#[tokio::test]
async fn only_the_expected_head_is_merged() {
    let scene = Scene::new().await;
    let merge = |request: &Seen| match request.json()["sha"].as_str() {
        Some(HEAD) | None => Reply::ok(json!({ "merged": true, "sha": "abc", "message": "Merged" })),
        Some(_) => Reply::json(409, json!({ "message": "Head branch was modified." })),
    };
    scene.on("pulls/7/merge", Reply::made_by(merge));
    let merge = |head: &str| json!({ "number": 7, "head_sha": head, "method": "Squash" });

    let stale = scene.act("merge_pull_request", merge(&"0".repeat(40))).await;
    let merged = scene.output("merge_pull_request", merge(&HEAD.to_uppercase())).await;

    stale.refused(422).code("provider_refused").saying("nothing was merged").saying("was modified");
    assert_eq!(merged, json!({ "merged": true, "sha": "abc" }));
    assert_eq!(scene.seen("pulls/7/merge")[1].method, Method::PUT);
    assert_eq!(scene.bodies("pulls/7/merge")[1], json!({ "sha": HEAD, "merge_method": "squash" }));
    for (reply, status, words) in [
        (Reply::json(405, json!({ "message": "Pull Request is not mergeable" })), 422, "not mergeable"),
        (Reply::ok(json!({ "merged": false, "message": "Queued" })), 422, "nothing was merged"),
        (Reply::text("<html>"), 409, "may have happened"),
    ] {
        scene.on("pulls/7/merge", reply);
        scene.act("merge_pull_request", merge(HEAD)).await.refused(status).saying(words);
    }
}

#[tokio::test]
async fn a_write_that_is_unsafe_or_unclear_is_not_sent() {
    let scene = Scene::new().await;
    let reviewing = |comment: Value| json!({ "comments": [line_comment(), line_comment().with(comment)] });

    for (action, input, words) in [
        ("merge_pull_request", json!({}), "`head_sha`"),
        ("merge_pull_request", json!({ "head_sha": "" }), "`head_sha`"),
        ("merge_pull_request", json!({ "head_sha": HEAD[..7] }), "whole SHA"),
        ("merge_pull_request", json!({ "head_sha": HEAD, "method": "octopus" }), "`method`"),
        ("create_review", json!({ "event": "approve" }), "needs `head_sha`"),
        ("create_review", json!({ "event": "request_changes" }), "`body` or `comments`"),
        ("create_review", reviewing(json!({ "line": 0 })), "`comments[1].line`"),
        ("create_review", reviewing(json!({ "start_line": 13 })), "after `line`"),
        ("create_review", reviewing(json!({ "position": 3 })), "`position`"),
        ("add_labels", json!({ "labels": [] }), "`labels` is empty"),
        ("add_labels", json!({ "labels": [" "] }), "`labels`"),
        ("add_labels", json!({ "labels": vec!["a"; 101] }), "100 at most"),
        ("create_issue", json!({ "number": null, "title": " " }), "`title`"),
    ] {
        scene
            .act(action, json!({ "number": 7 }).with(input))
            .await
            .refused(422)
            .code("invalid_input")
            .saying(words);
    }
    assert!(scene.mock.seen("/").is_empty());
}

#[tokio::test]
async fn each_write_has_the_echo_keys_of_the_webhooks_that_it_causes_and_no_others() {
    let secrets = json!({ "webhook_secret": "test", "token": "t" });
    let webhook = |name: &str, body: Value| {
        let (kind, action) = name.split_once('.').unwrap();
        let signature = json!({ "hmac": "webhook_secret", "prefix": "sha256=" });
        let headers = json!({ "X-GitHub-Event": kind, "X-Hub-Signature-256": signature });
        let body = body.with(json!({ "action": action, "repository": { "full_name": "Acme/Rocket" } }));
        json!({ "secrets": secrets, "request": { "headers": headers, "body": body } })
    };
    let action = |name: &str, input: Value, answer: Value| {
        let action = json!({ "name": name, "input": input.with(json!({ "repository": "acme/rocket" })) });
        json!({ "secrets": secrets, "action": action, "provider": [{ "url": "https://api.github.com/", "body": answer }] })
    };
    let issue =
        json!({ "id": 90, "number": 8, "labels": [{ "name": "ci" }], "assignees": [{ "login": "octocat" }] });
    let actions = [
        action("create_review", json!({ "number": 7, "body": "Hm." }), json!({ "id": 5 })),
        action("add_labels", json!({ "number": 7, "labels": ["Bug", "ci"] }), json!([{ "name": "old" }])),
        action("create_issue", json!({ "title": "CI fails" }), issue),
        action(
            "merge_pull_request",
            json!({ "number": 7, "head_sha": HEAD }),
            json!({ "merged": true, "sha": "abc" }),
        ),
    ];
    let labelled = |kind: &str, number: u64, name: &str| json!({ kind: { "number": number }, "label": { "name": name } });
    let closed = |merged: bool| json!({ "pull_request": { "merged": merged, "merge_commit_sha": "abc" } });
    let webhooks = [
        ("pull_request_review.submitted", json!({ "review": { "id": 5 } }), Some(0)),
        ("pull_request_review.submitted", json!({ "review": { "id": 6 } }), None),
        ("pull_request_review.dismissed", json!({ "review": { "id": 5 } }), None),
        (
            "pull_request_review_comment.created",
            json!({ "comment": { "id": 1, "pull_request_review_id": 5 } }),
            Some(0),
        ),
        ("pull_request.labeled", labelled("pull_request", 7, "bug"), Some(1)),
        ("issues.labeled", labelled("issue", 7, "ci"), Some(1)),
        ("issues.labeled", labelled("issue", 7, "old"), None),
        ("issues.unlabeled", labelled("issue", 7, "ci"), None),
        ("issues.labeled", labelled("issue", 8, "ci"), Some(2)),
        ("issues.opened", json!({ "issue": { "id": 90 } }), Some(2)),
        ("issues.opened", json!({ "issue": { "id": 5 } }), None),
        ("issues.opened", json!({ "issue": "of another shape" }), None),
        ("issues.assigned", json!({ "issue": { "number": 8 }, "assignee": { "login": "octocat" } }), Some(2)),
        ("pull_request.closed", closed(true), Some(3)),
        ("pull_request.closed", closed(false), None),
    ];
    let fixtures =
        actions.iter().cloned().chain(webhooks.iter().map(|(name, body, _)| webhook(name, body.clone())));

    let reports = run_fixtures("github", &Vec::from_iter(fixtures)).await;

    let (acted, received) = reports.split_at(actions.len());
    for ((name, body, cause), report) in webhooks.iter().zip(received) {
        let key = &report["events"].items()[0]["hints"]["echo_key"];
        let found = acted.iter().position(|action| action["hints"]["echo_keys"].items().contains(key));
        assert_eq!(found, *cause, "{name} {body}");
    }
}

#[tokio::test]
async fn a_routine_that_labels_whatever_is_labelled_is_stopped() {
    let (scene, mut labels) = (Scene::new().await, (0..).map(|number| format!("label {number}")));
    let (team, github) = (Team::new(&scene.server.admin).await, &scene.github);
    scene.on("issues/7/labels", Reply::ok(json!([])));
    team.admin.grant(&github.id, &team.agent, json!({ "uses": ["watch", "act"] })).await;
    let actions = json!([{ "integration_id": github.id, "names": ["add_labels"] }]);
    team.routine(json!({ "event": { "event_type": "github.issues.labeled" }, "actions": actions })).await;
    let report = async |label: &str| {
        let payload = json!({
            "action": "labeled", "repository": { "full_name": REPOSITORY },
            "issue": { "number": 7 }, "label": { "name": label },
        });
        github::Webhook::new("issues", payload.to_string()).attach_to(github.ingest()).await.event_id();
    };
    report("by a person").await;

    for _ in 0..3 {
        let (job, added) = (team.claim().await, [labels.next().unwrap(), labels.next().unwrap()]);
        let input = json!({ "repository": REPOSITORY, "number": 7, "labels": added });
        job.token.post(format!("{}/actions/add_labels", github.path), input).await.ok();
        job.complete().await;
        report(&added[1]).await;
    }

    assert_eq!(team.ledger().await, ["succeeded", "succeeded", "succeeded", "suppressed agent_loop"]);
}
