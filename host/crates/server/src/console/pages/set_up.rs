//! The form and the steps for connecting a provider. What that needs comes from its adapter's manifest.

use wakeline_api::{CreateIntegration, Field, Grant, Integration, Plugin, PluginSecret, PluginSetting};

use super::deliveries;
use super::prelude::*;
use crate::console::context::User;

pub(crate) async fn new(mut cx: PageContext) -> Result<Page> {
    let provider = cx.param("provider").to_owned();
    let plugins = cx.all(api::list_plugins()).await?;
    let Some(plugin) = plugins.items().into_iter().find(|it| it.provider() == provider) else {
        return Ok(Page::new("New integration", choices(&plugins)).lead("What will you connect?"));
    };
    // Only an administrator may leave an integration to the organisation.
    let User { id: me, is_admin, .. } = &cx.user;
    let create = api::create_integration().provider(&provider).owner_id((!is_admin).then_some(me));
    let owner =
        Input::one_of(CreateIntegration::OWNER_ID, "Belongs to", &[("", "The organisation"), (me, "Me")]);
    let form = Form::new(create, "Create")
        .then_open("/integrations", Integration::ID)
        .input(Input::text(CreateIntegration::NAME, "Name").example(&format!("my-{provider}")).required(true))
        .inputs(plugin.secrets().into_iter().map(|it| secret_input(CreateIntegration::SECRETS, it)))
        .inputs(plugin.settings().into_iter().map(|it| setting_input(CreateIntegration::CONFIG, it)))
        .inputs(is_admin.then_some(owner));
    let body = html! { div.slim { (Card::untitled(form)) } };
    Ok(Page::new(format!("Connect {provider}"), body)
        .lead("Secrets are encrypted, and are never shown again."))
}

fn choices(plugins: &api::Page<Plugin>) -> Markup {
    let plugins = plugins.items().into_iter().filter(|it| it.role() != "posts");
    html! {
        div.choices {
            @for plugin in plugins {
                a.card href=(address("", [("provider", plugin.provider())])) {
                    h2 { (plugin.provider()) }
                    p.hint { (prose(plugin.description())) }
                }
            }
        }
    }
}

fn described<O>(input: Input<O>, description: &str, is_required: bool) -> Input<O> {
    let optional = if is_required { "" } else { "Optional. " };
    input.hint(&format!("{optional}{description}")).required(is_required)
}

pub(crate) fn secret_input<O>(secrets: Field<O, Value>, secret: &PluginSecret) -> Input<O> {
    described(
        Input::secret(secrets.key(secret.name()), secret.name()),
        secret.description(),
        secret.required(),
    )
}

pub(crate) fn setting_input<O>(config: Field<O, Value>, setting: &PluginSetting) -> Input<O> {
    let input = if setting.kind().ends_with("_list") { Input::list } else { Input::text };
    let input = input(config.key(setting.name()), setting.name());
    described(input, setting.description(), setting.required()).example(setting.default())
}

/// Returns a setting's value as it would be typed.
pub(crate) fn as_typed(value: &Value) -> String {
    match value {
        Value::Array(items) => wakeline_base::text::list(items.iter().map(as_typed)),
        _ => value.as_str().unwrap_or_default().into(),
    }
}

/// Renders the steps of the set-up. Once they are all done, only the URL is left.
pub(crate) async fn steps(
    cx: &mut PageContext,
    integration: &Integration,
    plugin: &Plugin,
    grants: &api::Page<Grant>,
) -> Result<Markup> {
    let last = deliveries::last(cx, integration.id()).await?;
    let (is_reached, is_granted) = (!last.is_null(), !grants.items().is_empty());
    let is_verified = is_reached && !deliveries::is_refused(&last) && last.outcome() != "handshake";
    let path = integration.ingest_path();
    let url =
        html! { div.address { code data-path=(path) { (path) } button type="button" data-copy { "Copy" } } };
    if is_verified && is_granted {
        return Ok(Card::new("URL").of(padded(url)));
    }
    let is_set = |secret: &&PluginSecret| integration.secret_names().contains(&secret.name());
    Ok(Card::new("Set-up").of(html! {
        ol.steps {
            li.done[is_reached] {
                h3 { "Give the provider this URL" }
                (url)
                p { "If it cannot reach this address, put the server's public one before the same path." }
            }
            li.done[is_verified] {
                h3 { "See that both sides have the same secrets" }
                @for secret in plugin.secrets().into_iter().filter(is_set) {
                    p { (code(secret.name())) " " (prose(secret.description())) }
                }
            }
            li.done[is_verified] {
                h3 { "Have it send an event" }
                @if deliveries::is_refused(&last) {
                    p.alert { "The last request was refused: " (prose(last.reason())) }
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
