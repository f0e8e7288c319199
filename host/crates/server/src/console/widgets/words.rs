//! Small pieces of text.

use maud::{Markup, Render, html};

/// A state, a verdict or an outcome.
pub(crate) fn badge(word: &str) -> Markup {
    let tone = match word {
        "accepted" | "active" | "completed" | "deployed" | "done" | "matched" | "succeeded" | "taken" => {
            "good"
        }
        "adapter_failed"
        | "condition_error"
        | "deliveries_rejected"
        | "error"
        | "failed"
        | "needs_repair"
        | "no_access"
        | "rejected" => "bad",
        "agent_not_deployed"
        | "arrived_before_wait"
        | "expired"
        | "filtered_out"
        | "interrupted"
        | "name_mismatch"
        | "paused"
        | "skipped"
        | "suppressed"
        | "timed_out" => "warn",
        "parked" | "pending" | "queued" | "running" => "busy",
        _ => "plain",
    };
    html! { @if !word.is_empty() { span.badge.(tone) { (spoken(word)) } } }
}

/// One of the API's words, such as `timed_out`, as it is said.
pub(crate) fn spoken(word: &str) -> String {
    word.replace('_', " ")
}

/// The script tells it in the reader's terms.
pub(crate) fn time(rfc_3339: &str) -> Markup {
    html! { @if !rfc_3339.is_empty() { time datetime=(rfc_3339) { (rfc_3339) } } }
}

pub(crate) fn code(text: &str) -> Markup {
    html! { @if !text.is_empty() { code { (text) } } }
}

/// One of the server's sentences, which have code between backticks.
pub(crate) fn prose(text: &str) -> Markup {
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { (code(part)) } @else { (part) }
        }
    }
}

/// What someone wrote, with its line ends.
pub(crate) fn passage(text: &str) -> Markup {
    html! { @if !text.is_empty() { p.passage dir="auto" { (text) } } }
}

pub(crate) fn joined(parts: impl IntoIterator<Item = impl Render>) -> Markup {
    html! { @for (place, part) in parts.into_iter().enumerate() { @if place > 0 { ", " } (part) } }
}

/// With its thousands set apart.
pub(crate) fn count(number: f64) -> String {
    let digits = format!("{number:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn millis(millis: f64) -> String {
    match millis {
        ..10.0 => format!("{millis:.1} ms"),
        ..1000.0 => format!("{millis:.0} ms"),
        ..120_000.0 => format!("{:.1} s", millis / 1000.0),
        _ => format!("{:.0} min", millis / 60_000.0),
    }
}
