//! A pull request's diff, of any size.

use super::*;

/// A hunk that adds lines, each of which says its own number.
fn hunk(lines: usize) -> String {
    let added: String = (1..=lines).map(|number| format!("+{number} \"é\"\n")).collect();
    format!("@@ -0,0 +1,{lines} @@\n{added}")
}

fn file(path: &str, hunk: &str) -> String {
    format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunk}")
}

fn entry(path: &str, patch: Option<&str>) -> Value {
    json!({ "filename": path, "status": "modified", "additions": 3, "deletions": 0, "patch": patch })
}

impl Scene {
    fn set_diff(&self, head: &'static str, changed_files: usize, diff: Reply) {
        let reply = move |request: &Seen| match request.header("accept") {
            "application/vnd.github.diff" => diff.clone(),
            _ => Reply::ok(json!({ "head": { "sha": head }, "changed_files": changed_files })),
        };
        self.on("pulls/7", Reply::made_by(reply));
    }

    async fn diff_of(&self, path: &str) -> String {
        let parts = self.parts("get_pull_request_diff", json!({ "number": 7, "path": path })).await;
        parts.iter().map(|part| part["diff"].text()).collect()
    }
}

fn too_large() -> Reply {
    let errors = json!([{ "resource": "PullRequest", "field": "diff", "code": "too_large" }]);
    Reply::json(
        406,
        json!({ "message": "Sorry, the diff exceeded the maximum number of files", "errors": errors }),
    )
}

#[tokio::test]
async fn each_part_of_a_diff_says_its_file_and_line_and_nothing_is_lost() {
    let scene = Scene::new().await;
    let minified = format!("@@ -1 +1 @@\n-old\n+{}\n", "é\u{1}".repeat(12_000));
    let diff = [file("a.rs", &hunk(2)), file("long.rs", &hunk(6000)), file("min.js", &minified)].concat();
    scene.set_diff(HEAD, 3, Reply::text(&diff));

    let parts = scene.parts("get_pull_request_diff", json!({ "number": 7 })).await;

    parts[0]
        .assert_has(json!({ "head_sha": HEAD, "changed_files": 3, "later_files": ["long.rs", "min.js"] }));
    let mut read = parts[0]["diff"].text().to_owned();
    for part in &parts[1..] {
        let text = part["diff"].text();
        let Some((heading, rest)) = text.split_once(" @@ (continued)\n") else {
            read.push_str(text);
            continue;
        };
        let number = rest[1..].split(' ').next().unwrap();
        match heading.strip_prefix("diff --git a/long.rs b/long.rs\n") {
            Some(position) => assert_eq!(position, format!("@@ -0 +{number}")),
            None => assert_eq!(heading, "diff --git a/min.js b/min.js\n@@ -2 +1"),
        }
        read.push_str(rest.strip_prefix("+…").unwrap_or(rest));
    }
    assert!(parts.len() > 4 && read == diff);

    scene.set_diff("6dcb09b111111111111111111111111111111111", 3, Reply::text(&diff));
    let next = json!({ "number": 7, "cursor": parts[0]["next_cursor"] });
    scene.act("get_pull_request_diff", next).await.refused(422).saying("has changed");
}

#[tokio::test]
async fn one_file_or_folder_can_be_read_whatever_its_name() {
    let scene = Scene::new().await;
    let files = [
        file("src/a.rs", "@@ -1 +1 @@\n+diff --git a/x b/x\n"),
        file("src2/a.rs", &hunk(1)),
        file("plan b/notes.md", &hunk(1)),
        "diff --git \"a/caf\\303\\251.md\" \"b/caf\\303\\251.md\"\nold mode 100644\nnew mode 100755\n".into(),
        "diff --git a/before.md b/after.md\nrename from before.md\nrename to after.md\n".into(),
    ];
    scene.set_diff(HEAD, 5, Reply::text(&files.concat()));

    for (path, file) in ["./src/", "src2/a.rs", "plan b/notes.md", "café.md", "after.md"].iter().zip(&files)
    {
        assert_eq!(scene.diff_of(path).await, *file);
    }
    assert_eq!(scene.diff_of("before.md").await, files[4]);
    let output = scene.output("get_pull_request_diff", json!({ "number": 7, "path": "x" })).await;
    output["note"].assert_says("no changed file");
}

#[tokio::test]
async fn a_diff_that_github_refuses_is_put_together_from_its_files() {
    let scene = Scene::new().await;
    scene.set_diff(HEAD, 3100, too_large());
    let (paths, patch) = (Vec::from_iter((0..2999).map(|number| format!("f/{number}"))), hunk(1));
    let entries =
        paths.iter().map(|path| entry(path, Some(patch.trim_end()))).chain([entry("logo.png", None)]);
    scene.on("pulls/7/files", paged(entries.collect(), Value::from));

    let parts = scene.parts("get_pull_request_diff", json!({ "number": 7 })).await;

    let read: String = parts.iter().map(|part| part["diff"].text()).collect();
    let binary = read.strip_prefix(&paths.iter().map(|path| file(path, &patch)).collect::<String>()).unwrap();
    assert!(
        binary.starts_with("diff --git a/logo.png") && binary.contains("no lines of this file"),
        "{binary}"
    );
    parts.last().unwrap()["note"].assert_says("only 3000 of the 3100 files");
    let refusals = scene.seen("pulls/7").into_iter().filter(|seen| seen.header("accept").ends_with("diff"));
    assert_eq!(refusals.count(), 1);
    assert_eq!(scene.diff_of("f/2998").await, file("f/2998", &patch));
}

#[tokio::test]
async fn a_diff_of_many_megabytes_is_read_in_parts() {
    let scene = Scene::new().await;
    let patch = format!("@@ -0,0 +1,100 @@\n{}", format!("+{}\n", "x".repeat(999)).repeat(100));
    let paths = Vec::from_iter((0..90).map(|number| format!("f/{number}")));
    scene.set_diff(HEAD, 90, Reply::text(&paths.iter().map(|path| file(path, &patch)).collect::<String>()));
    scene.on(
        "pulls/7/files",
        paged(paths.iter().map(|path| entry(path, Some(&patch))).collect(), Value::from),
    );

    let first = scene.output("get_pull_request_diff", json!({ "number": 7 })).await;

    assert!(file("f/0", &patch).starts_with(first["diff"].text()) && first["diff"].text().len() > 30 * KIB);
    assert!(first["next_cursor"].is_string());
    // A hundred of these files are too much for one answer.
    assert!(scene.seen("pulls/7/files")[1].path.ends_with("?per_page=10&page=1"));
}
