//! All that has been said on an issue or a pull request, which GitHub keeps in three lists.

use serde::Deserialize;
use wakeline_sdk::{ActionError, Value, json};

use crate::api::{self, Api};
use crate::cursor::Cursor;
use crate::input::Number;
use crate::list::List;
use crate::output::{self, Room};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    number: Number,
    /// Which of the lists, and the index in it.
    cursor: Option<Cursor<2>>,
}

pub fn list(api: &Api, Input { number, cursor }: Input) -> Result<Value, ActionError> {
    let mut lists = vec![("comment", format!("issues/{number}/comments"))];
    if api.get(&format!("issues/{number}"))?["pull_request"].is_object() {
        lists.push(("review", format!("pulls/{number}/reviews")));
        lists.push(("line_comment", format!("pulls/{number}/comments")));
    }

    let Cursor([first_list, from]) = cursor.unwrap_or(Cursor([0, 0]));
    let (mut comments, mut room) = (Vec::new(), Room::new());
    let part =
        |comments, next: Option<[usize; 2]>| json!({ "comments": comments, "next_cursor": next.map(Cursor) });
    for (which, (kind, path)) in lists.into_iter().enumerate().skip(first_list) {
        let mut list = List::new(api, path, if which == first_list { from } else { 0 });
        for item in &mut list {
            let (index, item) = item?;
            let Some(comment) = summarise(kind, &item) else { continue };
            if !room.take(comment.to_string().len()) {
                return Ok(part(comments, Some([which, index])));
            }
            comments.push(comment);
        }
        if let Some(index) = list.unread() {
            return Ok(part(comments, Some([which, index])));
        }
    }
    Ok(part(comments, None))
}

/// Gives nothing for the empty review that GitHub wraps around each lone line comment.
fn summarise(kind: &str, item: &Value) -> Option<Value> {
    let either = |field: &str, other: &str| if item[field].is_null() { &item[other] } else { &item[field] };
    let body = output::cut(&item["body"], output::BODY_BYTES);
    if body.is_null() && item["state"] == "COMMENTED" {
        return None;
    }
    // A comment has no `line` once a later push has changed its lines.
    let is_outdated =
        item["line"].is_null() && item["original_line"].is_number() && item["subject_type"] != "file";
    Some(api::without_nulls(json!({
        "kind": kind,
        "id": item["id"],
        "author": item["user"]["login"],
        "author_association": item["author_association"],
        "created_at": either("created_at", "submitted_at"),
        "body": body,
        "state": item["state"],
        "head_sha": (kind == "review").then_some(&item["commit_id"]),
        "path": item["path"],
        "line": either("line", "original_line"),
        "side": item["side"],
        "outdated": is_outdated.then_some(true),
        "in_reply_to_id": item["in_reply_to_id"],
    })))
}
