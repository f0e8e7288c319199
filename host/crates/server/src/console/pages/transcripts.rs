//! The transcript on a run's page.

use wakeline_api::{Paging, StepPrompt, StepToolCall, TranscriptStep};

use super::costs;
use super::prelude::*;

/// The page's own `cursor` is its trace's.
const CURSOR: &str = "steps_after";
const STEPS_SHOWN: usize = 25;

/// Renders some of a run's steps, oldest first. A run that no model did has no card.
pub(crate) async fn card(cx: &mut PageContext, run: &str) -> Result<Markup> {
    let paging = Paging::builder().limit(STEPS_SHOWN).cursor(cx.param(CURSOR));
    let page = cx.get_if_allowed(api::list_transcript(run).merge(paging)).await?;
    let is_first = cx.param(CURSOR).is_empty();
    Ok(Card::new("Transcript").of(html! {
        @if page.is_null() {
            (empty("Only someone who may read all that this run could may read its transcript."))
        } @else if !page.items().is_empty() {
            ol.entries { @for it in page.items() { li { (step(cx, it)) } } }
        }
        @if !is_first || page.has_more() {
            nav.footer aria-label="Steps" {
                @if !is_first { a.button href=(cx.address_with(CURSOR, "")) { "First steps" } }
                @if page.has_more() {
                    a.button href=(cx.address_with(CURSOR, page.next_cursor())) { "Later steps" }
                }
            }
        }
    }))
}

fn step(cx: &PageContext, step: &TranscriptStep) -> Markup {
    let facts = [
        if step.retry() > 0.0 { format!("retry {}", step.retry()) } else { String::new() },
        if step.has(TranscriptStep::DURATION_MILLIS) {
            millis(step.duration_millis())
        } else {
            String::new()
        },
        costs::tokens(step.usage()),
        if step.cost_micros() > 0.0 {
            format!("cost {}", costs::amount(step.cost_micros()))
        } else {
            String::new()
        },
    ];
    html! {
        div.byline {
            strong { "Step " (step.step()) }
            @if step.status() != "answered" { (badge(step.status())) }
            (code(step.model()))
            @for fact in facts.iter().filter(|fact| !fact.is_empty()) { span.hint { (fact) } }
            (time(step.started_at()))
        }
        @if step.erased() { p.hint { "Its words are erased, since it had read a post that was edited or deleted." } }
        (prompt(step.prompt()))
        (multiline(step.text()))
        @for call in step.tool_calls() { (tool_call(cx, call)) }
        @if step.has(TranscriptStep::ERROR) { p.alert.passage { (prose(step.error().message())) } }
    }
}

fn prompt(prompt: &StepPrompt) -> Markup {
    let omitted = prompt.omitted_steps();
    let parts = Details::default()
        .and("System", multiline(prompt.system()))
        .and("Tools", joined(prompt.tools().into_iter().map(code)))
        .and("Left out", html! { @if omitted > 0.0 { (count(omitted)) " earlier steps" } });
    let parts = prompt.messages().into_iter().fold(parts, |parts, message| {
        parts.and(if message.role() == "user" { "User" } else { "Assistant" }, multiline(message.text()))
    });
    let parts = parts.render();
    html! { @if !parts.0.is_empty() { details.exchange { summary { "Prompt" } (parts) } } }
}

fn tool_call(cx: &PageContext, call: &StepToolCall) -> Markup {
    let parts = Details::default()
        .and("Arguments", json(call.arguments()))
        .and("Wait", cx.link(call.wait_id()))
        .and("Result", json(call.result()))
        .and("Ended", time(call.ended_at()));
    html! {
        details.exchange {
            summary {
                strong { (call.name()) } " "
                @if call.is_error() { (badge("error")) " " }
                (json_line(call.arguments()))
            }
            (parts)
        }
    }
}
