//! `wakeline run transcript`: prints the steps of a run that a model did.

use anyhow::Result;
use itertools::Itertools;
use wakeline_api::{self as api, Object, StepPrompt, StepToolCall, TranscriptStep};

use super::pages::{self, PageFlags};
use crate::context::CommandContext;
use crate::http::Json;
use crate::output::{layout, note, print_json, print_line};

pub(super) async fn print(cx: &CommandContext, run: &str, paging: PageFlags) -> Result<()> {
    let transcript = pages::read(cx, api::list_transcript(run), paging.all_by_default()).await?;
    if cx.json {
        return print_json(&Json::of(&transcript));
    }
    if transcript.items.is_empty() {
        note("The transcript is empty. Only a run that a model has begun has one");
    } else {
        print_line(transcript.items.iter().map(|it| step(&it.to_object())).join("\n\n"))?;
    }
    transcript.note_if_more();
    Ok(())
}

fn step(step: &TranscriptStep) -> String {
    let mut lines = vec![heading(step)];
    if step.erased() {
        lines.push("  Its words are erased, since it had read a post that was edited or deleted.".into());
    }
    lines.extend(prompt(step.prompt()));
    lines.extend(section("text", step.text()));
    lines.extend(step.tool_calls().into_iter().flat_map(tool_call));
    lines.extend(section("run failed", step.error().message()));
    lines.join("\n")
}

fn heading(step: &TranscriptStep) -> String {
    let usage = step.usage();
    let mut facts = vec![format!("Step {}", step.step())];
    facts.extend((step.retry() > 0.0).then(|| format!("retry {}", step.retry())));
    facts.extend([step.status(), step.model(), step.started_at()].map(layout::text_cell));
    if step.has(TranscriptStep::ANSWERED_AT) {
        facts.extend([
            format!("{} ms", step.duration_millis()),
            format!(
                "{} in ({} cached), {} out",
                usage.input_tokens(),
                usage.cached_input_tokens(),
                usage.output_tokens()
            ),
            format!("{} millionths", step.cost_micros()),
        ]);
    }
    facts.join("  ")
}

fn prompt(prompt: &StepPrompt) -> impl Iterator<Item = String> {
    let omitted = (prompt.omitted_steps() > 0.0).then(|| format!("{} earlier steps", prompt.omitted_steps()));
    let settings = [
        section("system", prompt.system()),
        section("tools", &prompt.tools().join(", ")),
        section("left out", &omitted.unwrap_or_default()),
    ];
    settings
        .into_iter()
        .chain(prompt.messages().into_iter().map(|it| section(it.role(), it.text())))
        .flatten()
}

fn tool_call(call: &StepToolCall) -> impl Iterator<Item = String> {
    let result = if call.has(StepToolCall::RESULT) { call.result().to_string() } else { String::new() };
    let sections = [
        section(&format!("call {}", call.name()), &call.arguments().to_string()),
        section("wait", call.wait_id()),
        section(if call.is_error() { "error" } else { "result" }, &result),
    ];
    sections.into_iter().flatten()
}

/// Lays out a text under its label. Each line is indented, so that none can pass for a label or a heading.
fn section(label: &str, text: &str) -> Option<String> {
    let lines = text.lines().map(|line| format!("\n    {}", line.replace('\t', "    ")));
    (!text.is_empty()).then(|| format!("  {}:{}", layout::text_cell(label), String::from_iter(lines)))
}
