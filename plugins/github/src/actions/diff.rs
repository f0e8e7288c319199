//! A pull request's diff, a part at a time. One that is too large to have whole is put together from the list of
//! its files.

use serde::Deserialize;
use wakeline_sdk::{ActionError, Value, http, json};

use super::pull_requests;
use crate::api::{self, ANSWER_BYTES, Api};
use crate::cursor::{self, PinnedCursor, WRONG_CURSOR};
use crate::file_diff::FileDiff;
use crate::input::{self, Number, Sha};
use crate::list::List;
use crate::output::{self, PART_BYTES};

/// The room for the paths of the files that come after the first part.
const PATHS_BYTES: usize = 8 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    number: Number,
    path: Option<String>,
    /// 1 if the diff comes from the list of files, a file's index, and an offset in that file's diff.
    cursor: Option<PinnedCursor<3>>,
}

/// A place in the diff.
#[derive(Clone, Copy)]
struct Position {
    file: usize,
    offset: usize,
}

struct Part {
    diff: String,
    next: Option<Position>,
    /// The path of the file that did not fit.
    next_path: Option<String>,
}

pub fn get(api: &Api, Input { number, path, cursor }: Input) -> Result<Value, ActionError> {
    let pull = api.get(&format!("pulls/{number}"))?;
    let Sha(head_sha) = pull_requests::head_of(&pull)?;
    let version = format!("{head_sha}.{}", http::encode(pull["base"]["ref"].as_str().unwrap_or_default()));
    let cursor = cursor.map(|cursor| cursor.within(&version)).transpose()?;
    let [was_listed, file, offset] = cursor.unwrap_or_default();
    let whole = if was_listed == 0 { whole_diff(api, number)? } else { None };
    let is_listed = usize::from(whole.is_none());
    if cursor.is_some() && is_listed != was_listed {
        return Err(cursor::changed());
    }

    let path = path.as_deref().map(|path| path.trim().trim_start_matches("./").trim_matches('/'));
    let is_wanted = |file: &FileDiff| path.is_none_or(|path| matches!(path, "" | ".") || file.is_under(path));
    let (from, mut note) = (Position { file, offset }, None);
    let (part, later_files): (_, Vec<_>) = match whole {
        Some(files) => {
            let mut files = files.into_iter().enumerate().skip(file).filter(|(_, file)| is_wanted(file));
            (fill(files.by_ref().map(Ok), from)?, files.map(|(_, file)| file.path).collect())
        }
        None => {
            let (mut list, mut listed) = (List::new(api, format!("pulls/{number}/files"), file), file);
            let files =
                list.by_ref().map(|item| item.map(|(index, entry)| (index, FileDiff::from_entry(&entry))));
            let files =
                files.inspect(|_| listed += 1).filter(|item| item.iter().all(|(_, file)| is_wanted(file)));
            let mut part = fill(files, from)?;
            part.next = part.next.or(list.unread().map(|file| Position { file, offset: 0 }));
            let total =
                pull["changed_files"].as_u64().filter(|&total| part.next.is_none() && total > listed as u64);
            note = total.map(|total| format!("GitHub gives only {listed} of the {total} files"));
            let later = list.rest_of_page().map(|entry| FileDiff::from_entry(&entry)).filter(is_wanted);
            (part, later.map(|file| file.path).collect())
        }
    };

    let mut output = json!({
        "head_sha": head_sha,
        "changed_files": pull["changed_files"],
        "diff": part.diff,
        "next_cursor": part.next.map(|Position { file, offset }| PinnedCursor::write(&version, [is_listed, file, offset])),
    });
    if let Some(next_path) = part.next_path.filter(|_| cursor.is_none()) {
        output["later_files"] = first_paths([next_path].into_iter().chain(later_files)).into();
    }
    if cursor.is_none() && part.next.is_none() && part.diff.is_empty() {
        note = note.or(path.map(|_| "no changed file is at that `path`".into()));
    }
    if let Some(note) = note {
        output["note"] = note.into();
    }
    Ok(output)
}

/// Gives nothing if the diff is too large for GitHub, which takes 300 files and 20,000 lines, or for the host.
fn whole_diff(api: &Api, number: Number) -> Result<Option<Vec<FileDiff>>, ActionError> {
    let request = http::get(api.url(&format!("pulls/{number}"))).part(0, ANSWER_BYTES);
    let response = api.send_accepting("application/vnd.github.diff", request)?;
    if matches!(response.status, 406 | 422) || response.total_bytes() > ANSWER_BYTES {
        return Ok(None);
    }
    let body = api::require_success(response)?.body;
    match FileDiff::split(&String::from_utf8_lossy(&body)) {
        files if files.is_empty() && !body.trim_ascii().is_empty() => {
            Err(ActionError::Unavailable("GitHub's answer is not a diff".into()))
        }
        files => Ok(Some(files)),
    }
}

/// Takes files until a part is full. A file is cut only if it is over half a part long, and then at the end of a
/// line if there is one.
fn fill(
    files: impl Iterator<Item = Result<(usize, FileDiff), ActionError>>,
    from: Position,
) -> Result<Part, ActionError> {
    let (mut diff, mut used) = (String::new(), 0);
    for item in files {
        let (index, file) = item?;
        let offset = if index == from.file { from.offset } else { 0 };
        let rest =
            file.text.get(offset..).ok_or_else(|| input::invalid(format!("`cursor`: {WRONG_CURSOR}")))?;
        let mut taken = output::start_within(rest, PART_BYTES - used);
        let is_cut = taken.len() < rest.len();
        if is_cut && used > PART_BYTES / 2 {
            return Ok(Part {
                diff,
                next: Some(Position { file: index, offset }),
                next_path: Some(file.path),
            });
        }
        if is_cut {
            taken = taken.rfind('\n').map_or(taken, |line_end| &taken[..=line_end]);
        }
        diff.push_str(&file.heading_at(offset));
        diff.push_str(taken);
        used += output::json_bytes(taken);
        if is_cut {
            return Ok(Part {
                diff,
                next: Some(Position { file: index, offset: offset + taken.len() }),
                next_path: Some(file.path),
            });
        }
    }
    Ok(Part { diff, next: None, next_path: None })
}

fn first_paths(paths: impl Iterator<Item = String>) -> Vec<String> {
    let mut used = 0;
    let fits = |path: &String| {
        used += output::json_bytes(path) + r#""","#.len();
        used <= PATHS_BYTES
    };
    paths.take_while(fits).collect()
}
