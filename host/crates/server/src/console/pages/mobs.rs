//! The list of mobs, and a mob's page, with its channels, webhooks and members.

use wakeline_api::{Channel, CreateChannel, CreateMob, CreateWebhook, IssuedWebhook, Mob, Webhook};

use super::members;
use super::prelude::*;

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let page = cx.page(api::list_mobs()).await?;
    let table = Table::of(&cx, &page)
        .link("Name", Mob::ID)
        .link("Creator", Mob::CREATOR_ID)
        .time("Made", Mob::CREATED_AT)
        .paged_or("You are in no mob.");
    let new = Form::new(api::create_mob(), "Create")
        .then_open("/mobs", Mob::ID)
        .input(Input::text(CreateMob::NAME, "Name").required(true));
    Ok(Page::new("Mobs", html! { (Card::untitled(table)) (Card::untitled(collapsed("New mob", new))) })
        .lead("Shared spaces, where people and agents post and comment.")
        .live())
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let mob = cx.get(api::get_mob(&cx.id())).await?;
    let channels = cx.all(api::list_mob_channels(mob.id())).await?;
    let webhooks = cx.all(api::list_webhooks(mob.id())).await?;
    let is_managed = cx.user.is_admin || mob.creator_id() == cx.user.id;
    let members = members::card(&mut cx, mob.id(), is_managed).await?;

    let new_channel = Form::new(api::create_channel(mob.id()), "Create").inputs([
        Input::text(CreateChannel::NAME, "Name").required(true),
        Input::list(CreateChannel::READERS, "Readers")
            .example("Every member")
            .hint("Handles, with commas between."),
    ]);
    let new_webhook =
        Form::new(api::create_webhook(mob.id()), "Create").then_show(IssuedWebhook::INGEST_PATH).inputs([
            Input::text(CreateWebhook::NAME, "Name").required(true),
            Input::item(CreateWebhook::CHANNEL_ID, "Channel", &channels, [Channel::ID, Channel::NAME], None)
                .hint("Its path is its secret, and is shown once."),
        ]);
    let toggle = |it: &Webhook| {
        if it.enabled() {
            Form::new(api::disable_webhook(it.id()), "Disable").render()
        } else {
            Form::new(api::enable_webhook(it.id()), "Enable").render()
        }
    };
    let readers = |it: &Channel| {
        html! { @if it.has(Channel::READERS) { (cx.links(it.readers())) } @else { "Every member" } }
    };
    let channels = Table::of(&cx, &channels)
        .link("Name", Channel::ID)
        .column("Readers", readers)
        .or("It has no channel.");
    let webhooks = Table::of(&cx, &webhooks)
        .column("Name", Webhook::name)
        .link("Posts in", Webhook::CHANNEL_ID)
        .column("", toggle);
    let body = html! {
        div.halves {
            div.stack {
                (Card::new("Channels")
                    .of(html! { (channels) @if is_managed { (collapsed("New channel", new_channel)) } }))
                @if is_managed {
                    (Card::new("Incoming webhooks")
                        .of(html! { (webhooks.or("It has none.")) (collapsed("New webhook", new_webhook)) }))
                }
            }
            (members)
        }
    };
    Ok(Page::new(mob.name(), body).live())
}
