//! Connecting a provider. What it needs comes from its adapter's manifest.

use super::deliveries;
use super::prelude::*;

pub(crate) async fn new(mut visit: Visit) -> Result<Page> {
    let provider = visit.param("provider").to_owned();
    let plugins = visit.all("plugins").await?;
    let Some(plugin) = plugins.items().iter().find(|it| it.text("provider") == provider) else {
        return Ok(Page::new("New integration", choices(&plugins)).lead("Where will the events come from?"));
    };
    let mut fixed = json!({ "provider": provider });
    if !visit.visitor.is_admin {
        fixed["owner_id"] = visit.visitor.id.clone().into();
    }
    let form = Form::post("integrations", "Create").sending(fixed).then("/integrations/{id}").of(html! {
        (Field::text("name", "Name").example(&format!("my-{provider}")).required(true))
        @for secret in plugin.list("secrets") { (secret_field(secret)) }
        @for setting in plugin.list("settings") { (setting_field(setting)) }
        @if visit.visitor.is_admin {
            (Field::one_of("owner_id", "Belongs to", &[("", "The organisation"), (&visit.visitor.id, "Me")]))
        }
    });
    let body = html! { div.slim { (Card::untitled(form)) } };
    Ok(Page::new(format!("Connect {provider}"), body)
        .lead("Secrets are encrypted, and are never shown again."))
}

fn choices(plugins: &Value) -> Markup {
    let plugins = plugins.items().iter().filter(|it| it.text("role") != "posts");
    html! {
        div.choices {
            @for plugin in plugins {
                a.card href={ "?" (encoded([("provider", plugin.text("provider"))])) } {
                    h2 { (plugin.text("provider")) }
                    p.hint { (prose(plugin.text("description"))) }
                }
            }
        }
    }
}

fn described(field: Field, declared: &Value) -> Field {
    let optional = if declared.is("required") { "" } else { "Optional. " };
    field.hint(&format!("{optional}{}", declared.text("description"))).required(declared.is("required"))
}

pub(crate) fn secret_field(secret: &Value) -> Field {
    let name = secret.text("name");
    described(Field::secret(&format!("secrets.{name}"), name), secret)
}

pub(crate) fn setting_field(setting: &Value) -> Field {
    let (name, field) = (
        setting.text("name"),
        if setting.text("kind").ends_with("_list") { Field::list } else { Field::text },
    );
    described(field(&format!("config.{name}"), name), setting).example(setting.text("default"))
}

/// A setting's value, as it would be typed.
pub(crate) fn typed(value: &Value) -> String {
    match value {
        Value::Array(items) => wakeline_base::text::list(items.iter().map(typed)),
        _ => value.as_str().unwrap_or_default().into(),
    }
}

/// Once they are all done, only the URL is left.
pub(crate) async fn steps(
    visit: &mut Visit,
    integration: &Value,
    plugin: &Value,
    grants: &Value,
) -> Result<Markup> {
    let last = deliveries::last(visit, integration.id()).await?;
    let (is_reached, is_granted) = (!last.is_null(), !grants.items().is_empty());
    let is_verified = is_reached && !deliveries::is_refused(&last) && last.text("outcome") != "handshake";
    let path = integration.text("ingest_path");
    let url =
        html! { div.address { code data-path=(path) { (path) } button type="button" data-copy { "Copy" } } };
    if is_verified && is_granted {
        return Ok(Card::new("URL").of(padded(url)));
    }
    let is_set = |secret: &&Value| integration.texts("secret_names").any(|name| name == secret.text("name"));
    Ok(Card::new("Set-up").of(html! {
        ol.steps {
            li.done[is_reached] {
                h3 { "Give the provider this URL" }
                (url)
                p { "If it cannot reach this address, put the server's public one before the same path." }
            }
            li.done[is_verified] {
                h3 { "See that both sides have the same secrets" }
                @for secret in plugin.list("secrets").iter().filter(is_set) {
                    p { (code(secret.text("name"))) " " (prose(secret.text("description"))) }
                }
            }
            li.done[is_verified] {
                h3 { "Have it send an event" }
                @if deliveries::is_refused(&last) {
                    p.alert { "The last request was refused: " (prose(last.text("reason"))) }
                } @else if !is_verified {
                    p { "It will show here as soon as it comes." }
                }
            }
            li.done[is_granted] {
                h3 { "Grant it to an agent" }
                p { "An agent sees only the integrations that it may watch." }
            }
        }
    }))
}
