//! Tests that need GitHub's published description, which `WAKELINE_GITHUB_OPENAPI` names.

use super::*;

#[test]
#[ignore = "needs WAKELINE_GITHUB_OPENAPI"]
fn the_mock_refuses_what_the_description_does_not_allow() {
    let check = |method, path: &str, body: &str| {
        let headers = [(reqwest::header::CONTENT_TYPE, "application/json".parse().unwrap())];
        let (path, headers) = (format!("/repos/a/b/{path}"), headers.into_iter().collect());
        github_description::check(&Seen { method, path, headers, body: body.into() })
    };
    assert_eq!(check(Method::PUT, "pulls/1/merge", r#"{"merge_method": "squash"}"#), Ok(()));

    for (method, path, body, words) in [
        (Method::POST, "pulls/1/merge", "{}", "no such operation"),
        (Method::GET, "pulls/one", "", "`pull_number` breaks `type`"),
        (Method::GET, "pulls/1/files?perpage=1", "", "no parameter `perpage`"),
        (Method::PUT, "pulls/1/merge", r#"{"head_sha": "a"}"#, "no field `body.head_sha`"),
        (Method::PUT, "pulls/1/merge", r#"{"merge_method": "SQUASH"}"#, "breaks `enum`"),
        (Method::POST, "pulls/1/reviews", r#"{"body": null}"#, "is null"),
        (Method::POST, "pulls/1/reviews", r#"{"comments": [{"path": "a"}]}"#, "breaks `required`"),
        (Method::POST, "issues/1/labels", r#"{"labels": []}"#, "breaks `oneOf`"),
        (Method::POST, "issues", "", "body is missing"),
    ] {
        let problem = check(method, path, body).unwrap_err();
        assert!(problem.contains(words), "{problem}");
    }
}

fn nulls_in(output: &Value) -> Vec<&String> {
    let fields = output.as_object().unwrap().iter();
    fields.filter(|(name, value)| value.is_null() && *name != "next_cursor").map(|(name, _)| name).collect()
}

#[tokio::test]
#[ignore = "needs WAKELINE_GITHUB_OPENAPI"]
async fn every_output_is_filled_from_githubs_own_examples() {
    let scene = Scene::new().await;
    let example = |request: &Seen| match request.header("accept") {
        "application/vnd.github.diff" => Reply::json(406, json!({})),
        _ => Reply::ok(github_description::example_for(request)),
    };
    scene.on("", Reply::made_by(example));
    scene.on("actions/jobs/9/logs", Reply::text("Done.\n"));
    let on_7 = |input: Value| input.with(json!({ "number": 7 }));

    let mut outputs = json!({});
    for (action, input) in [
        ("get_pull_request", on_7(json!({}))),
        ("get_pull_request_diff", on_7(json!({}))),
        ("list_comments", on_7(json!({}))),
        ("list_checks", json!({ "ref": "main" })),
        ("get_job_log", json!({ "job_id": 9 })),
        ("comment_on_issue", on_7(json!({ "body": "Hi." }))),
        ("create_review", on_7(json!({ "body": "Hi." }))),
        ("add_labels", on_7(json!({ "labels": ["bug"] }))),
        ("create_issue", json!({ "title": "Hi", "body": "There." })),
        ("merge_pull_request", on_7(json!({ "head_sha": HEAD, "commit_title": "A", "commit_message": "B" }))),
    ] {
        outputs[action] = scene.output(action, input).await;
        assert!(nulls_in(&outputs[action]).is_empty(), "{action}: {:#}", outputs[action]);
    }

    outputs.assert_has(json!({
        "get_pull_request": { "author": "octocat", "labels": ["bug"] },
        "list_comments": { "comments": [
            { "kind": "comment", "author": "octocat" },
            { "kind": "review", "state": "APPROVED" },
            { "kind": "line_comment", "path": "file1.txt", "side": "RIGHT" },
        ] },
        "list_checks": { "state": "success", "passed": 3 },
        "add_labels": { "labels": ["bug", "enhancement"] },
        "create_issue": { "assignees": ["octocat"] },
    }));
    outputs["get_pull_request_diff"]["diff"].assert_says("+++ b/file1.txt\n@@ ");
}
