//! A filter, why it did or did not fire, and the events that came nearest.

use maud::{Markup, html};
use serde_json::Value;

use super::{Card, Facts, badge, code, json_line, prose, time};
use crate::console::record::Record;
use crate::console::visit::{Visit, encoded};

pub(crate) fn explanation(visit: &Visit, title: &str, explanation: &Value) -> Markup {
    let body = html! { (hint(visit, explanation)) (trials(visit, explanation)) };
    Card::new(title).aside(badge(explanation.text("verdict"))).of(body)
}

pub(crate) fn hint(visit: &Visit, explanation: &Value) -> Markup {
    html! {
        div.verdict {
            p.message { (prose(explanation.text("message"))) }
            @if explanation.has("suggestion") { p.suggestion { (prose(explanation.text("suggestion"))) } }
            @for (field, label) in [("delivery_id", "The request: "), ("run_id", "The run: ")] {
                @if explanation.has(field) { p.hint { (label) (visit.link(explanation.text(field))) } }
            }
        }
    }
}

pub(crate) fn trials(visit: &Visit, answer: &Value) -> Markup {
    html! {
        @for trial in answer.list("events") {
            article.trial {
                header {
                    a.name href={ "/events/" (trial.text("event_id")) } { (trial.text("event_type")) }
                    span.hint { (visit.link(trial.text("source_id"))) }
                    @if trial.has("branch") { span.hint { "tried on no. " (trial.number("branch") + 1.0) } }
                    (time(trial.text("received_at")))
                    (badge(trial.text("outcome")))
                }
                ul { @for it in trial.list("clauses") { (clause(it)) } }
            }
        }
    }
}

fn clause(clause: &Value) -> Markup {
    let (class, mark, word) =
        if clause.is("holds") { ("holds", "✓", "holds") } else { ("fails", "✕", "fails") };
    html! {
        li.(class) {
            span.mark role="img" aria-label=(word) { (mark) }
            code { (clause.text("text")) }
            div.actual {
                @for path in clause.texts("missing") { p { "There is no " (code(path)) } }
                @for (path, value) in clause.at("actual").as_object().into_iter().flatten() {
                    p { (code(path)) " is " (code(&value.to_string())) }
                }
                @if clause.list("missing").is_empty() && clause.has("error") {
                    p { (prose(clause.text("error"))) }
                }
            }
        }
    }
}

/// With a way to try it in the playground.
pub(crate) fn filter_facts(visit: &Visit, filter: &Value) -> Facts {
    let object = |field| html! { @if filter.has(field) { (json_line(filter.at(field))) } };
    let fields = ["event_type", "integration_id", "source_id", "match", "condition", "params"];
    let typed = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let query = encoded(fields.into_iter().filter(|it| filter.has(it)).map(|it| (it, typed(filter.at(it)))));
    Facts::default()
        .and(
            "Event",
            html! {
                (code(filter.text("event_type")))
                " "
                a.aside href={ "/playground?" (query) } { "Try it" }
            },
        )
        .and("Integration", visit.link(filter.text("integration_id")))
        .and("Source", visit.link(filter.text("source_id")))
        .and("Match", object("match"))
        .and("Condition", code(filter.text("condition")))
        .and("Params", object("params"))
}
