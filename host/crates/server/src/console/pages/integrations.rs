use super::prelude::*;
use super::{deliveries, grants, set_up};

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("integrations", &[]).await?;
    let mut last = json!({});
    for id in page.items().iter().map(Record::id) {
        last[id] = deliveries::last(&mut visit, id).await?;
    }
    let table = Table::of(&visit, &page)
        .link("Name", "id")
        .column("Provider", |it| it.text("provider"))
        .column("Belongs to", |it| owner(&visit, it))
        .column("Last request", |it| badge(last[it.id()].text("outcome")))
        .column("Received", |it| time(last[it.id()].text("received_at")))
        .paged_or("No provider is connected yet.");
    Ok(Page::new("Integrations", Card::untitled(table))
        .lead("Each has a URL, to which one provider's account sends its webhooks.")
        .actions(html! { a.button.primary href="/integrations/new" { "New integration" } })
        .live())
}

fn owner(visit: &Visit, integration: &Value) -> Markup {
    html! {
        @if integration.has("owner_id") {
            (visit.link(integration.text("owner_id")))
        } @else {
            "The organisation"
        }
    }
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("integrations/{}", visit.id());
    let integration = visit.get(&route).await?;
    let (id, name) = (integration.id(), integration.text("name"));
    let plugin = visit.get_if_allowed(&format!("plugins/{}", integration.text("provider"))).await?;
    let counts = visit.get_if_allowed(&format!("traffic?integration_id={id}")).await?;
    let events = html! { a.button href={ "/events?integration_id=" (id) } { "Its events" } };
    let is_managed = !counts.is_null();
    let identity =
        if plugin.text("role") == "chat" { identity(&mut visit, id).await? } else { Markup::default() };
    if !is_managed {
        let body = html! { (identity) (Card::new("Details").of(facts(&visit, &integration))) };
        return Ok(Page::new(name, body).actions(events).live());
    }

    let granted = visit.all(&format!("{route}/grants")).await?;
    let steps = set_up::steps(&mut visit, &integration, &plugin, &granted).await?;
    let (requests, grants) =
        (deliveries::card(&mut visit, id).await?, grants::card(&mut visit, id, &granted).await?);
    let body = html! {
        @if counts.list("points").iter().any(|it| it.number("accepted") + it.number("rejected") > 0.0) {
            (traffic(&counts))
        }
        div.columns {
            div.stack { (steps) (requests) (grants) }
            div.stack {
                (identity)
                (Card::new("Details")
                    .of(html! { (facts(&visit, &integration)) (changes(&route, &integration, &plugin)) }))
            }
        }
    };
    let delete = Form::delete(&route, "Delete", format!("Delete {name}? Its URL stops working at once."));
    Ok(Page::new(name, body)
        .lead(plugin.text("description"))
        .actions(html! { (events) (delete.then("/integrations")) })
        .live())
}

/// Who the visitor is in this chat app, or the way to say so.
async fn identity(visit: &mut Visit, integration: &str) -> Result<Markup> {
    let account = format!("accounts/{}", visit.visitor.id);
    let identities = visit.all(&format!("{account}/identities")).await?;
    let card = Card::new("You in this app");
    let Some(linked) = identities.items().iter().find(|it| it.text("integration_id") == integration) else {
        let ask = Form::post(&format!("{account}/link-codes"), "Get a code");
        let how =
            html! { p.hint { "Send the code to the assistant in a direct message within 10 minutes." } };
        return Ok(card
            .keyed("unlinked")
            .of(padded(ask.sending(json!({ "integration_id": integration })).showing("code").of(how))));
    };
    let unlink =
        Form::delete(&format!("identities/{}", linked.id()), "Unlink", "Unlink your account from this app?");
    Ok(card
        .keyed(linked.id())
        .aside(unlink)
        .of(Facts::default().and("Linked as", code(linked.text("author_id")))))
}

fn facts(visit: &Visit, integration: &Value) -> Facts {
    let provider = integration.text("provider");
    let facts = Facts::default()
        .and("Id", code(integration.id()))
        .and("Provider", html! { a href={ "/plugins/" (provider) } { (provider) } })
        .and("Belongs to", owner(visit, integration))
        .and("Secrets", joined(integration.texts("secret_names").map(code)))
        .and("Old secrets end", time(integration.text("overlap_ends_at")))
        .and("Made", time(integration.text("created_at")));
    let settings = integration.at("config").as_object().into_iter().flatten();
    settings.fold(facts, |facts, (name, value)| facts.and(name, code(&set_up::typed(value))))
}

fn changes(route: &str, integration: &Value, plugin: &Value) -> Markup {
    let secrets = Form::post(&format!("{route}/secrets"), "Replace").of(html! {
        @for secret in plugin.list("secrets") { (set_up::secret_field(secret).required(false)) }
        (Field::text("overlap", "Overlap").example("1h").hint("How long the old secrets still verify."))
    });
    let settings = Form::edit("PATCH", route).of(html! {
        (Field::text("name", "Name").value(integration.text("name")).required(true))
        @for setting in plugin.list("settings") {
            (set_up::setting_field(setting)
                .value(set_up::typed(&integration["config"][setting.text("name")]))
                .when_empty("null"))
        }
    });
    html! { (folded("Replace secrets", secrets)) (folded("Change settings", settings)) }
}
