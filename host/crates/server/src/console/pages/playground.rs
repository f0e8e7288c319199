//! Trying a filter on history. The filter is in the page's address, so it can be shared.

use std::collections::BTreeMap;

use wakeline_base::error::At;
use wakeline_base::json::Document;

use super::prelude::*;

const TEXTS: [&str; 4] = ["event_type", "integration_id", "source_id", "condition"];
const OBJECTS: [&str; 2] = ["match", "params"];

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let integrations = visit.all("integrations").await?;
    let outcome = match visit.param("event_type") {
        "" => empty("Give an event's name, and see which of the latest events the filter would take."),
        _ => match test(&mut visit).await {
            Ok(result) => outcome(&visit, &result),
            Err(refusal) => padded(alert(&refusal.message)),
        },
    };
    let body = html! {
        div.columns.reversed {
            (Card::new("Filter").of(html! {
                form.form method="get" {
                    (fields("", &as_typed(&visit)))
                    (Field::item("integration_id", "Integration", &integrations, "name", Some("Any"))
                        .value(visit.param("integration_id")))
                    div.actions {
                        button.primary { "Try it" }
                        button formaction="/routines/new" { "Make a routine of it" }
                    }
                }
            }))
            (Card::new("The latest events").of(outcome))
        }
    };
    Ok(Page::new("Playground", body)
        .lead("Try a filter on history before anything rests on it. Nothing is saved."))
}

/// The filter in the page's address, with its objects still text.
pub(crate) fn as_typed(visit: &Visit) -> Value {
    TEXTS.iter().chain(&OBJECTS).map(|name| (*name, visit.param(name))).collect()
}

/// Each name has `prefix` before it.
pub(crate) fn fields(prefix: &str, filter: &Value) -> Markup {
    let name = |field: &str| format!("{prefix}{field}");
    let object = |field: &str, label| match filter.at(field) {
        Value::String(typed) => Field::json(&name(field), label, &Value::Null).value(typed),
        object => Field::json(&name(field), label, object),
    };
    html! {
        (Field::text(&name("event_type"), "Event")
            .example("github.issues.opened")
            .value(filter.text("event_type"))
            .required(true))
        (Field::code(&name("condition"), "Condition")
            .example("event.issue.comments > 3")
            .value(filter.text("condition"))
            .hint("CEL, over `event`, `meta` and `params`."))
        (object("match", "Match").example(r#"{"issue.state": "open"}"#))
        (object("params", "Params"))
        (Field::text(&name("source_id"), "Source").example("acme/rocket").value(filter.text("source_id")))
    }
}

async fn test(visit: &mut Visit) -> Result<Value> {
    let is_given = |name: &&str| !visit.param(name).is_empty();
    let texts =
        TEXTS.into_iter().filter(is_given).map(|name| Ok((name, Document::of(&visit.param(name).trim()))));
    let objects = OBJECTS
        .into_iter()
        .filter(is_given)
        .map(|name| Ok((name, Document::parse(visit.param(name)).at(name)?)));
    let filter = texts.chain(objects).collect::<Result<BTreeMap<_, _>>>()?;
    visit.post("filters/test", Document::of(&filter)).await
}

fn outcome(visit: &Visit, result: &Value) -> Markup {
    html! {
        div.verdict {
            p.message {
                @if result.list("events").is_empty() {
                    "No event of that name has arrived."
                } @else {
                    "It takes " strong { (result.number("taken")) }
                    ", rejects " strong { (result.number("rejected")) }
                    " and fails on " strong { (result.number("errors")) } "."
                }
            }
            @for advice in result.texts("warnings").chain(result.at("suggestion").as_str()) {
                p.suggestion { (prose(advice)) }
            }
        }
        (trials(visit, result))
    }
}
