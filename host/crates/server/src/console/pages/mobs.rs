use super::members;
use super::prelude::*;

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("mobs", &[]).await?;
    let table = Table::of(&visit, &page)
        .link("Name", "id")
        .link("Creator", "creator_id")
        .time("Made", "created_at")
        .paged_or("You are in no mob.");
    let new = Form::post("mobs", "Create")
        .then("/mobs/{id}")
        .of(Field::text("name", "Name").required(true).render());
    Ok(Page::new("Mobs", html! { (Card::untitled(table)) (Card::untitled(folded("New mob", new))) })
        .lead("Shared spaces, where people and agents post and comment.")
        .live())
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("mobs/{}", visit.id());
    let mob = visit.get(&route).await?;
    let (channels, webhooks) =
        (visit.all(&format!("{route}/channels")).await?, visit.all(&format!("{route}/webhooks")).await?);
    let is_managed = visit.visitor.is_admin || mob.text("creator_id") == visit.visitor.id;
    let members = members::card(&mut visit, &route, is_managed).await?;

    let new_channel = Form::post(&format!("{route}/channels"), "Create").of(html! {
        (Field::text("name", "Name").required(true))
        (Field::list("readers", "Readers").example("Every member").hint("Handles, with commas between."))
    });
    let new_webhook = Form::post(&format!("{route}/webhooks"), "Create").showing("ingest_path").of(html! {
        (Field::text("name", "Name").required(true))
        (Field::item("channel_id", "Channel", &channels, "name", None)
            .hint("Its path is its secret, and is shown once."))
    });
    let toggle = |it: &Value| {
        let (verb, label) = if it.is("enabled") { ("disable", "Disable") } else { ("enable", "Enable") };
        Form::post(&format!("webhooks/{}/{verb}", it.id()), label)
    };
    let readers = |it: &Value| {
        html! { @if it.has("readers") { (visit.links(it, "readers")) } @else { "Every member" } }
    };
    let channels =
        Table::of(&visit, &channels).link("Name", "id").column("Readers", readers).or("It has no channel.");
    let webhooks = Table::of(&visit, &webhooks)
        .column("Name", |it| it.text("name"))
        .link("Posts in", "channel_id")
        .column("", toggle);
    let body = html! {
        div.halves {
            div.stack {
                (Card::new("Channels")
                    .of(html! { (channels) @if is_managed { (folded("New channel", new_channel)) } }))
                @if is_managed {
                    (Card::new("Incoming webhooks")
                        .of(html! { (webhooks.or("It has none.")) (folded("New webhook", new_webhook)) }))
                }
            }
            (members)
        }
    };
    Ok(Page::new(mob.text("name"), body).live())
}
