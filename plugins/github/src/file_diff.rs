//! One file's share of a unified diff.

use std::fmt::Write;

use wakeline_sdk::Value;

const HEADER: &str = "diff --git ";

pub struct FileDiff {
    /// The file's path after the change.
    pub path: String,
    /// Its path before, if it was renamed.
    old_path: Option<String>,
    /// The `diff --git` line and all that follows it.
    pub text: String,
}

impl FileDiff {
    /// Splits a whole diff. No line of a file can pass for a header, since each begins with a sign or a space.
    pub fn split(diff: &str) -> Vec<Self> {
        let starts = diff.match_indices(HEADER).map(|(start, _)| start);
        let starts = starts.filter(|&start| start == 0 || diff[..start].ends_with('\n'));
        let edges: Vec<_> = starts.chain([diff.len()]).collect();
        let texts = edges.windows(2).map(|edges| &diff[edges[0]..edges[1]]);
        texts
            .map(|text| Self {
                path: path_in(first_line(text)),
                old_path: renamed_from(text),
                text: text.into(),
            })
            .collect()
    }

    /// Makes a diff of an entry in a pull request's list of files.
    pub fn from_entry(entry: &Value) -> Self {
        let path = entry["filename"].as_str().unwrap_or_default();
        let before = entry["previous_filename"].as_str().unwrap_or(path);
        // A line end in a name must not pass for a line of the diff.
        let [old, new] = [before, path].map(|name| name.replace('\n', "\\n"));
        let mut text = format!("{HEADER}a/{old} b/{new}\n");
        let side = |absent_if, prefix, name| match entry["status"] == absent_if {
            true => "/dev/null".into(),
            false => format!("{prefix}/{name}"),
        };
        _ = writeln!(text, "--- {}\n+++ {}", side("added", 'a', &old), side("removed", 'b', &new));
        _ = match entry["patch"].as_str() {
            Some(patch) => writeln!(text, "{}", patch.strip_suffix('\n').unwrap_or(patch)),
            None => writeln!(
                text,
                "GitHub gives no lines of this file, which is binary, too large or only renamed: +{} -{}",
                entry["additions"], entry["deletions"]
            ),
        };
        Self { path: path.into(), old_path: (before != path).then(|| before.into()), text }
    }

    /// Whether the file has this path or is in the folder that has, before the change or after it.
    pub fn is_under(&self, path: &str) -> bool {
        let mut rests = self.old_path.iter().chain([&self.path]).filter_map(|own| own.strip_prefix(path));
        rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// What must go before the text from `offset` on, for a reader to know its file and its line numbers.
    pub fn heading_at(&self, offset: usize) -> String {
        if offset == 0 {
            return String::new();
        }
        let (before, rest) = self.text.split_at(offset);
        let (whole_lines, begun_line) = before.rsplit_once('\n').unwrap_or_default();
        let mut heading = format!("{}\n", first_line(&self.text));
        let is_within_hunk = !begun_line.is_empty() || !rest.starts_with("@@");
        if let Some((old, new)) = next_line_numbers(whole_lines).filter(|_| is_within_hunk) {
            _ = writeln!(heading, "@@ -{old} +{new} @@ (continued)");
        }
        heading.extend(begun_line.chars().next().into_iter().flat_map(|sign| [sign, '…']));
        heading
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// The numbers, in the old file and in the new, of the line that follows these.
fn next_line_numbers(lines: &str) -> Option<(usize, usize)> {
    let (_, hunk) = lines.rsplit_once("\n@@ -")?;
    let (old, new) = hunk.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse::<usize>().ok();
    let count = |sign| hunk.lines().skip(1).filter(|line| line.starts_with([' ', sign])).count();
    Some((start(old)? + count('-'), start(new)? + count('+')))
}

/// Reads the second path of `diff --git a/OLD b/NEW`.
fn path_in(header: &str) -> String {
    if let Some((_, quoted)) = header.strip_suffix('"').and_then(|header| header.rsplit_once(" \"b/")) {
        return unquote(quoted);
    }
    // A path may itself hold ` b/`, and the two are the same unless the file was renamed.
    let paths = header.strip_prefix(HEADER).and_then(|paths| paths.strip_prefix("a/")).unwrap_or(header);
    let mut splits = paths.match_indices(" b/").map(|(at, mark)| (&paths[..at], &paths[at + mark.len()..]));
    let (_, new) = splits.find(|(old, new)| old == new).or(paths.rsplit_once(" b/")).unwrap_or_default();
    new.into()
}

fn renamed_from(text: &str) -> Option<String> {
    let path = text
        .lines()
        .take_while(|line| !line.starts_with("@@"))
        .find_map(|line| line.strip_prefix("rename from "))?;
    Some(path.strip_prefix('"').and_then(|path| path.strip_suffix('"')).map_or_else(|| path.into(), unquote))
}

/// Git quotes an unusual path as C would, with each byte outside ASCII in octal.
fn unquote(mut quoted: &str) -> String {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = quoted.split_once('\\') {
        let octal = escape.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let (byte, length) = match (octal, escape.bytes().next()) {
            (Some(byte), _) => (byte, 3),
            (None, Some(b't')) => (b'\t', 1),
            (None, Some(b'n')) => (b'\n', 1),
            (None, Some(byte @ (b'"' | b'\\'))) => (byte, 1),
            _ => (b'\\', 0),
        };
        bytes.extend(plain.bytes().chain([byte]));
        quoted = &escape[length..];
    }
    bytes.extend(quoted.bytes());
    String::from_utf8_lossy(&bytes).into()
}
