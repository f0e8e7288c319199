//! Comments and checks, which GitHub gives in pages.

use super::*;

fn comment(id: usize, body: &str) -> Value {
    json!({ "id": id, "body": body, "user": { "login": "octocat", "avatar_url": "unwanted" } })
}

fn joined(parts: &[Value], field: &str) -> Vec<Value> {
    parts.iter().flat_map(|part| part[field].items()).cloned().collect()
}

fn check_run(id: usize, conclusion: Option<&str>) -> Value {
    json!({
        "id": id, "name": format!("job {id}"), "app": { "slug": "github-actions" }, "html_url": "there",
        "status": if conclusion.is_some() { "completed" } else { "queued" }, "conclusion": conclusion,
        "output": { "title": null, "summary": "s".repeat(1500) },
    })
}

impl Scene {
    fn set_checks(&self, runs: Vec<Value>, statuses: Vec<Value>) {
        let runs = paged(runs, |runs| json!({ "check_runs": runs }));
        self.on(&format!("commits/{HEAD}/check-runs"), runs);
        // GitHub's own summary says `pending` of a commit that has no statuses.
        let statuses = paged(statuses, |statuses| json!({ "state": "pending", "statuses": statuses }));
        self.on(&format!("commits/{HEAD}/status"), statuses);
    }
}

#[tokio::test]
async fn every_comment_review_and_line_comment_is_read_once() {
    let scene = Scene::new().await;
    scene.on("issues/7", Reply::ok(json!({ "pull_request": {} })));
    let talk = (0..250).map(|id| comment(id, &"\"é\"\n".repeat(if id == 120 { 16_000 } else { id })));
    scene.on("issues/7/comments", paged(talk.collect(), Value::from));
    let review = |id, state| {
        comment(id, "").with(json!({ "state": state, "commit_id": HEAD, "submitted_at": "then" }))
    };
    scene.on("pulls/7/reviews", paged(vec![review(999, "COMMENTED"), review(250, "APPROVED")], Value::from));
    let on_a_line = comment(251, "Why?").with(json!({ "path": "a.rs", "line": null, "original_line": 3 }));
    scene.on("pulls/7/comments", paged(vec![on_a_line], Value::from));

    let comments = joined(&scene.parts("list_comments", json!({ "number": 7 })).await, "comments");

    assert_eq!(Value::from_iter(comments.iter().map(|it| it["id"].clone())), Value::from_iter(0..252));
    assert_eq!(comments[1], json!({ "kind": "comment", "id": 1, "author": "octocat", "body": "\"é\"\n" }));
    assert!(comments[120]["body"].text().ends_with('…'));
    comments[250]
        .assert_has(json!({ "kind": "review", "state": "APPROVED", "head_sha": HEAD, "created_at": "then" }));
    comments[251].assert_has(json!({ "kind": "line_comment", "path": "a.rs", "line": 3, "outdated": true }));
}

#[tokio::test]
async fn an_issue_has_only_comments_and_a_wrong_cursor_is_named() {
    let scene = Scene::new().await;
    scene.on("issues/7", Reply::ok(json!({ "number": 7 })));
    scene.on("issues/7/comments", paged(vec![comment(1, "Hi.")], Value::from));

    let output = scene.output("list_comments", json!({ "number": 7, "cursor": "" })).await;

    output.assert_has(json!({ "comments": [{ "id": 1 }], "next_cursor": null }));
    scene
        .act("list_comments", json!({ "number": 7, "cursor": "next" }))
        .await
        .refused(422)
        .saying("`cursor`");
    scene.on("issues/7/comments", Reply::text("<html>"));
    scene.act("list_comments", json!({ "number": 7 })).await.refused(503).saying("not JSON");
}

#[tokio::test]
async fn a_failure_on_the_last_page_comes_first_and_fails_the_commit() {
    let scene = Scene::new().await;
    scene.on("pulls/7", Reply::ok(json!({ "head": { "sha": HEAD } })));
    let mut runs: Vec<_> = (0..450).map(|id| check_run(id, Some(["success", "skipped"][id % 2]))).collect();
    runs.extend([check_run(450, None), check_run(451, Some("timed_out"))]);
    scene.set_checks(runs, vec![json!({ "context": "deploy", "state": "success" })]);

    let parts = scene.parts("list_checks", json!({ "number": 7 })).await;

    parts[0].assert_has(
        json!({ "head_sha": HEAD, "state": "failure", "failed": 1, "pending": 1, "passed": 451 }),
    );
    let checks = joined(&parts, "checks");
    assert_eq!((parts.len(), checks.len()), (2, 453));
    checks[0]
        .assert_has(json!({ "name": "job 451", "conclusion": "timed_out", "job_id": 451, "url": "there" }));
    assert_eq!(checks[1], json!({ "name": "job 450", "status": "queued", "job_id": 450 }));
}

#[tokio::test]
async fn a_commit_is_a_success_only_if_every_check_was_read_and_passed() {
    let scene = Scene::new().await;
    scene.on("commits/fix%2F%231/status", Reply::ok(json!({ "sha": HEAD })));
    let passed =
        |count| (0..count).map(|id| check_run(id, Some("success")).with(json!({ "output": {} }))).collect();
    let status = |state: &str| vec![json!({ "context": "deploy", "state": state })];

    for (runs, statuses, state) in [
        (passed(2), vec![], "success"),
        (passed(2), status("pending"), "pending"),
        (passed(2), status("error"), "failure"),
        (vec![check_run(1, Some("cancelled"))], status("success"), "failure"),
        (vec![], vec![], "none"),
        (passed(1500), vec![], "unknown"),
    ] {
        scene.set_checks(runs, statuses);
        let output = scene.output("list_checks", json!({ "ref": "fix/#1" })).await;
        output.assert_has(json!({ "head_sha": HEAD, "state": state, "incomplete": state == "unknown" }));
    }
    for input in [json!({}), json!({ "number": 7, "ref": "main" }), json!({ "ref": ".." })] {
        scene.act("list_checks", input).await.refused(422).code("invalid_input").saying("`ref`");
    }
}

#[tokio::test]
async fn a_workflow_counts_only_by_its_latest_run_whether_or_not_checks_can_be_read() {
    let scene = Scene::new().await;
    let in_suite =
        |id, conclusion| check_run(id, Some(conclusion)).with(json!({ "check_suite": { "id": id } }));
    scene.set_checks(vec![in_suite(1, "failure"), in_suite(2, "success"), in_suite(3, "success")], vec![]);
    let run =
        |id, workflow| json!({ "id": id, "check_suite_id": id, "workflow_id": workflow, "event": "push" });
    let runs = vec![run(3, 70), run(2, 71), run(1, 70)];
    scene.on(&format!("actions/runs?head_sha={HEAD}"), paged(runs, |runs| json!({ "workflow_runs": runs })));

    let output = scene.output("list_checks", json!({ "ref": HEAD })).await;
    output.assert_has(json!({ "state": "success", "passed": 2, "failed": 0 }));

    scene.on(&format!("commits/{HEAD}/check-runs"), Reply::json(403, json!({ "message": "Not accessible" })));
    for (id, conclusion) in [(2, "failure"), (3, "success")] {
        let job = json!({ "id": id * 10, "run_id": id, "status": "completed", "conclusion": conclusion });
        scene.on(&format!("actions/runs/{id}/jobs"), paged(vec![job], |jobs| json!({ "jobs": jobs })));
    }
    let output = scene.output("list_checks", json!({ "ref": HEAD })).await;
    output.assert_has(
        json!({ "state": "failure", "incomplete": true, "checks": [{ "job_id": 20 }, { "job_id": 30 }] }),
    );
}

#[tokio::test]
async fn a_cursor_is_refused_once_a_check_has_moved_in_the_list() {
    let scene = Scene::new().await;
    let with_last = |last| (0..450).map(|id| check_run(id, Some("success"))).chain([check_run(450, last)]);
    scene.set_checks(with_last(None).collect(), vec![]);
    let first = scene.output("list_checks", json!({ "ref": HEAD })).await;

    scene.set_checks(with_last(Some("success")).collect(), vec![]);

    let next = json!({ "ref": HEAD, "cursor": first["next_cursor"] });
    scene.act("list_checks", next).await.refused(422).saying("has changed");
}
