use super::prelude::*;

const OCCASIONS: [(&str, &str); 3] =
    [("direct_messages", "Direct messages"), ("mentions", "Mentions"), ("all_messages", "All messages")];

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("bindings", &[]).await?;
    let (agents, integrations) = (visit.all("agents").await?, chat_apps(&mut visit).await?);
    let new = Form::post("bindings", "Bind").of(html! {
        (Field::item("agent_id", "Agent", &agents, "handle", None))
        (Field::item("integration_id", "Chat app", &integrations, "name", None))
        (terms(&visit, &json!({ "direct_messages": true, "mentions": true })))
    });
    let body = html! {
        @if page.items().is_empty() { (Card::placeholder("No agent is bound to a chat app.")) }
        div.halves { @for binding in page.items() { (card(&visit, binding)) } }
        (visit.pager(&page))
        (Card::untitled(folded("New binding", new)))
    };
    Ok(Page::new("Bindings", body).lead("Which agent answers in which chats.").live())
}

async fn chat_apps(visit: &mut Visit) -> Result<Value> {
    let (plugins, integrations) = (visit.all("plugins").await?, visit.all("integrations").await?);
    let is_chat = |provider| {
        plugins.items().iter().any(|it| it.text("provider") == provider && it.text("role") == "chat")
    };
    Ok(json!({
        "items": Vec::from_iter(integrations.items().iter().filter(|it| is_chat(it.text("provider")))),
    }))
}

fn card(visit: &Visit, binding: &Value) -> Markup {
    let route = format!("bindings/{}", binding.id());
    let listed = |field, all| {
        html! {
            @if binding.list(field).is_empty() { (all) } @else { (joined(binding.texts(field).map(code))) }
        }
    };
    let facts = Facts::default()
        .and("Agent", visit.link(binding.text("agent_id")))
        .and("Chat app", visit.link(binding.text("integration_id")))
        .and(
            "Answers",
            joined(OCCASIONS.iter().filter(|(field, _)| binding.is(field)).map(|(_, label)| label)),
        )
        .and("In", listed("conversations", "Every conversation"))
        .and(
            "From",
            listed("senders", if binding.is("outsiders") { "Anyone" } else { "Anyone but outsiders" }),
        )
        .and("Tables open to outsiders", visit.links(binding, "tables"))
        .and("Turned away", turned_away(binding.at("turned_away")));
    let title =
        format!("{} in {}", visit.name(binding.text("agent_id")), visit.name(binding.text("integration_id")));
    let unbind = Form::delete(&route, "Unbind", "Stop this agent from answering there?");
    let edit = folded("Edit", Form::edit("PATCH", &route).of(terms(visit, binding)));
    Card::new(title).keyed(binding.id()).aside(unbind).of(html! { (facts) (edit) })
}

fn turned_away(messages: &Value) -> Markup {
    html! {
        @if messages.has("last_at") {
            (count(messages.number("count"))) ", most recently " (time(messages.text("last_at"))) ". "
            span.hint { "Their senders were outsiders, or not among those above." }
        }
    }
}

fn terms(visit: &Visit, binding: &Value) -> Markup {
    let list = |name, label| {
        Field::list(name, label).value(wakeline_base::text::list(binding.texts(name))).when_empty("null")
    };
    html! {
        div.ticks { @for (field, label) in OCCASIONS { (Field::flag(field, label, binding.is(field))) } }
        (list("conversations", "Conversations").example("All").hint("The app's own ids, with commas between."))
        (list("senders", "Senders").example("Anyone"))
        (Field::flag("outsiders", "Hear guests and strangers too", binding.is("outsiders")))
        @if visit.visitor.is_admin {
            (list("tables", "Tables open to outsiders").example("None").hint("Names or ids, for reading only."))
        }
    }
}
