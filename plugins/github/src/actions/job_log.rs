//! A job's log, read backwards a part at a time, since a failure is told near its end.

use serde::Deserialize;
use wakeline_sdk::{ActionError, Response, Value, http, json};

use crate::api::{self, Api};
use crate::cursor::{Cursor, WRONG_CURSOR};
use crate::input::{self, Number};
use crate::output::{self, PART_BYTES, Room};

/// More is fetched than a part holds, since timestamps and colours are then taken out.
const WINDOW_BYTES: usize = 2 * PART_BYTES;
/// A longer line is taken in pieces, so that it can span parts.
const PIECE_BYTES: usize = 4 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    job_id: Number,
    /// The offset at which the part ends.
    cursor: Option<Cursor<1>>,
}

pub fn get(api: &Api, Input { job_id, cursor }: Input) -> Result<Value, ActionError> {
    let job = api.get(&format!("actions/jobs/{job_id}"))?;
    let window_before = |end: usize| -> Result<(usize, Response), ActionError> {
        let start = end.saturating_sub(WINDOW_BYTES);
        let request = http::get(api.url(&format!("actions/jobs/{job_id}/logs"))).follow_redirects();
        match api.send(request.part(start as u64, WINDOW_BYTES as u64))? {
            Response { status: 404, .. } if job["status"] != "completed" => {
                Err(ActionError::Refused("the job has no log until it has ended".into()))
            }
            response => Ok((start, api::require_success(response)?)),
        }
    };

    // The log's storage cannot count from the end, so the first window also serves to learn the length.
    let asked_end = cursor.map(|Cursor([end])| end);
    let mut window = window_before(asked_end.unwrap_or(0))?;
    let total = usize::try_from(window.1.total_bytes())
        .map_err(|_| ActionError::Refused("the log is larger than 4 GiB".into()))?;
    if asked_end.is_none() && total > WINDOW_BYTES {
        window = window_before(total)?;
    }
    let (start, Response { body, .. }) = window;
    let bytes = body.get(..asked_end.unwrap_or(total) - start);
    let bytes = bytes.ok_or_else(|| input::invalid(format!("`cursor`: {WRONG_CURSOR}")))?;

    let (log, unread) = last_lines(bytes, start == 0);
    let failed = job["steps"].as_array().into_iter().flatten().filter(|step| step["conclusion"] == "failure");
    Ok(json!({
        "name": job["name"],
        "status": job["status"],
        "conclusion": job["conclusion"],
        "failed_steps": Vec::from_iter(failed.map(|step| &step["name"])),
        "log": log,
        "total_bytes": total,
        "next_cursor": (start + unread > 0).then_some(Cursor([start + unread])),
    }))
}

/// Returns as many of the last lines as fill a part, and how many bytes come before them.
fn last_lines(mut bytes: &[u8], is_start_of_log: bool) -> (String, usize) {
    let (mut lines, mut room) = (Vec::new(), Room::new());
    while let Some((_, before_last)) = bytes.split_last() {
        let floor = bytes.len().saturating_sub(PIECE_BYTES);
        let begins_character = |&index: &usize| bytes[index] & 0xC0 != 0x80;
        let start = match before_last[floor..].iter().rposition(|&byte| byte == b'\n') {
            Some(line_end) => floor + line_end + 1,
            None if floor > 0 => (floor..bytes.len()).find(begins_character).unwrap_or(floor),
            None if is_start_of_log => 0,
            None => break,
        };
        let line = tidy(&String::from_utf8_lossy(&bytes[start..]));
        if !room.take(output::json_bytes(&line)) {
            break;
        }
        lines.push(line);
        bytes = &bytes[..start];
    }
    (lines.into_iter().rev().collect(), bytes.len())
}

/// Removes a line's timestamp and colours, which would cost a model as much as its words.
fn tidy(line: &str) -> String {
    let line = line.trim_start_matches('\u{feff}');
    let is_timestamp = |word: &str| {
        word.len() >= "2026-01-01T00:00:00Z".len()
            && word.ends_with('Z')
            && word.bytes().all(|byte| byte.is_ascii_digit() || b"-:.TZ".contains(&byte))
    };
    let line = line.split_once(' ').filter(|(word, _)| is_timestamp(word)).map_or(line, |(_, rest)| rest);
    let mut pieces = line.split("\u{1b}[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_numbers = piece.trim_start_matches(|c| matches!(c, '0'..='?'));
        plain.push_str(after_numbers.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(piece));
    }
    plain.replace("\r\n", "\n")
}
