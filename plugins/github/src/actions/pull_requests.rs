//! Reading, reviewing and merging pull requests.

use serde::{Deserialize, Serialize};
use wakeline_sdk::{ActionError, Value, http, json};

use crate::api::{self, Api};
use crate::input::{self, Number, Sha, Text};
use crate::{echo, output};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Get {
    number: Number,
}

pub fn get(api: &Api, Get { number }: Get) -> Result<Value, ActionError> {
    let pull = api.get(&format!("pulls/{number}"))?;
    let mut summary = json!({
        "body": output::cut(&pull["body"], output::BODY_BYTES),
        "author": pull["user"]["login"],
        "head_sha": pull["head"]["sha"],
        "head_ref": pull["head"]["ref"],
        "head_repository": pull["head"]["repo"]["full_name"],
        "base_ref": pull["base"]["ref"],
        "labels": output::each(&pull["labels"], "name"),
        "assignees": output::each(&pull["assignees"], "login"),
        "requested_reviewers": output::each(&pull["requested_reviewers"], "login"),
        "requested_teams": output::each(&pull["requested_teams"], "slug"),
    });
    let copied = "number title state draft merged mergeable mergeable_state author_association commits \
                  changed_files additions deletions comments review_comments created_at updated_at html_url";
    copied.split(' ').for_each(|field| summary[field] = pull[field].clone());
    Ok(summary)
}

/// The hash of a pull request's latest commit.
pub fn head_of(pull: &Value) -> Result<Sha, ActionError> {
    Sha::deserialize(&pull["head"]["sha"])
        .map_err(|_| ActionError::Unavailable("GitHub's answer has no head commit".into()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    number: Number,
    #[serde(default, deserialize_with = "input::any_case")]
    event: Verdict,
    #[serde(alias = "commit_id")]
    head_sha: Option<Sha>,
    body: Option<Text>,
    #[serde(default)]
    comments: Vec<LineComment>,
}

/// GitHub's own default is a draft that nobody else can see.
#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all(deserialize = "snake_case", serialize = "SCREAMING_SNAKE_CASE"))]
enum Verdict {
    #[default]
    Comment,
    Approve,
    RequestChanges,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LineComment {
    path: Text,
    line: Number,
    start_line: Option<Number>,
    #[serde(default, deserialize_with = "input::any_case")]
    side: Side,
    body: Text,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all(deserialize = "snake_case", serialize = "SCREAMING_SNAKE_CASE"))]
enum Side {
    #[default]
    Right,
    Left,
}

impl LineComment {
    fn into_json(self, index: usize) -> Result<Value, ActionError> {
        let Self { path: Text(path), line, start_line, side, body } = self;
        if start_line.is_some_and(|start| start > line) {
            return Err(input::invalid(format!("`comments[{index}].start_line`: it is after `line`")));
        }
        // GitHub refuses a range of one line.
        let start_line = start_line.filter(|&start| start < line);
        Ok(api::without_nulls(json!({
            "path": path.trim().trim_start_matches("./"),
            "line": line,
            "side": side,
            "start_line": start_line,
            "start_side": start_line.map(|_| side),
            "body": body,
        })))
    }
}

pub fn review(api: &Api, input: Review) -> Result<Value, ActionError> {
    let Review { number, event, head_sha, body, comments } = input;
    if event == Verdict::Approve && head_sha.is_none() {
        return Err(input::invalid(
            "an approval needs `head_sha`, or it could be of a push that nobody has read",
        ));
    }
    if event != Verdict::Approve && body.is_none() && comments.is_empty() {
        return Err(input::invalid("give a `body` or `comments`"));
    }
    let comments = comments.into_iter().enumerate().map(|(index, comment)| comment.into_json(index));
    let comments: Vec<_> = comments.collect::<Result<_, _>>()?;
    let new = json!({ "event": event, "commit_id": head_sha, "body": body, "comments": comments });
    let review = api.post(&format!("pulls/{number}/reviews"), new)?;
    let output = json!({
        "id": review["id"], "state": review["state"], "head_sha": review["commit_id"], "html_url": review["html_url"],
    });
    Ok(echo::attach(output, echo::review(&review["id"])))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    number: Number,
    #[serde(alias = "sha")]
    head_sha: Sha,
    #[serde(default, alias = "merge_method", deserialize_with = "input::any_case")]
    method: Method,
    commit_title: Option<Text>,
    commit_message: Option<Text>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    #[default]
    Merge,
    Squash,
    Rebase,
}

pub fn merge(api: &Api, input: Merge) -> Result<Value, ActionError> {
    let Merge { number, head_sha, method, commit_title, commit_message } = input;
    // GitHub compares the head in the same step as it merges, so no push can come between.
    let body = api::without_nulls(json!({
        "sha": head_sha, "merge_method": method, "commit_title": commit_title, "commit_message": commit_message,
    }));
    let response = api.send(http::put(api.url(&format!("pulls/{number}/merge")), &body))?;
    if response.status == 409 {
        return Err(ActionError::Refused(format!(
            "nothing was merged, since the head is not {}; review the new commits first (GitHub says: {})",
            head_sha.0,
            api::complaint(&response)
        )));
    }
    let response = api::require_success(response)?;
    let result = response.json();
    match result["merged"].as_bool() {
        Some(true) => {
            Ok(echo::attach(json!({ "merged": true, "sha": result["sha"] }), echo::merge(&result["sha"])))
        }
        Some(false) => {
            Err(ActionError::Refused(format!("nothing was merged: {}", api::complaint(&response))))
        }
        None => Err(ActionError::OutcomeUnknown("GitHub's answer does not say whether it merged".into())),
    }
}
