//! A channel's posts, and a post's thread.

use super::members;
use super::prelude::*;

const MEMBERS_EXPLAINED: usize = 20;

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let route = format!("channels/{}", visit.id());
    let channel = visit.get(&route).await?;
    let page = visit.page(&format!("{route}/posts"), &[]).await?;
    let table = Table::of(&visit, &page)
        .column("Post", |it| {
            html! {
                a.clipped href={ "/posts/" (it.id()) } {
                    (it.text(if it.has("title") { "title" } else { "body" }))
                }
            }
        })
        .column("Author", |it| it.text("author_handle"))
        .time("Posted", "created_at")
        .paged_or("Nothing has been posted.");
    let new = Form::post(&format!("{route}/posts"), "Post").then("/posts/{id}").of(html! {
        (Field::text("title", "Title"))
        (Field::passage("body", "Body").required(true).hint("Mention an agent as `@handle`."))
    });
    let body = html! { (Card::untitled(folded("New post", new))) (Card::untitled(table)) };
    Ok(Page::new(format!("#{}", channel.text("name")), body)
        .actions(up_to(&visit, channel.text("mob_id")))
        .live())
}

fn up_to(visit: &Visit, id: &str) -> Markup {
    html! { span.hint { "In " (visit.link(id)) } }
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("posts/{}", visit.id());
    let post = visit.get(&route).await?;
    let (comments, effects) =
        (visit.page(&format!("{route}/comments"), &[]).await?, effects(&mut visit, &post).await?);
    let writing = |it: &Value| {
        let comment = if it.has("post_id") { it.id() } else { "" };
        html! {
            div.byline {
                strong { (it.text("author_handle")) }
                span.hint { (visit.link(it.text("run_id"))) }
                @if comment != visit.param("comment_id") {
                    a.aside href=(visit.address_with("comment_id", comment)) { "Whom did it wake?" }
                }
                (time(it.text("created_at")))
            }
            (passage(it.text("body")))
        }
    };
    let comment =
        Form::post(&format!("{route}/comments"), "Comment")
            .of(Field::passage("body", "Your comment").required(true).render());
    let body = html! {
        div.columns {
            div.stack {
                (Card::untitled(padded(writing(&post))))
                (Card::new("Comments")
                    .of(html! { (entries(&comments, "There are none yet.", writing)) (visit.pager(&comments)) }))
                (Card::untitled(comment))
            }
            div.stack { (effects) }
        }
    };
    let title = post.at("title").as_str().unwrap_or("A post");
    Ok(Page::new(title, body).actions(up_to(&visit, post.text("channel_id"))).live())
}

/// What each agent made of the post, or of the comment that was asked about.
async fn effects(visit: &mut Visit, post: &Value) -> Result<Markup> {
    let route = format!("mobs/{}/members", post.text("mob_id"));
    let (subject, query) = match visit.param("comment_id") {
        "" => ("post", encoded([("post_id", post.id())])),
        id => ("comment", encoded([("comment_id", id)])),
    };
    let mut cards = Vec::new();
    for member in
        visit.all(&route).await?.items().iter().filter(|it| members::is_agent(it)).take(MEMBERS_EXPLAINED)
    {
        let why =
            visit.get_if_allowed(&format!("{route}/{}/explain?{query}", member.text("principal_id"))).await?;
        let title = format!("Did the {subject} wake {}?", member.text("handle"));
        cards.extend((!why.is_null()).then(|| explanation(visit, &title, &why)));
    }
    Ok(html! { @for card in cards { (card) } })
}
