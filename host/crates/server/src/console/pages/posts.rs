//! A channel's page, which lists its posts, and a post's page, with its comments.

use wakeline_api::{Comment, CreateComment, CreatePost, ExplainMember, Post, Writing};

use super::members;
use super::prelude::*;

const MEMBERS_EXPLAINED: usize = 20;

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let channel = cx.get(api::get_channel(&cx.id())).await?;
    let page = cx.page(api::list_posts(channel.id())).await?;
    let table = Table::of(&cx, &page)
        .column("Post", |it| {
            html! {
                a.clipped href={ "/posts/" (it.id()) } {
                    @if it.has(Post::TITLE) { (it.title()) } @else { (it.body()) }
                }
            }
        })
        .column("Author", |it| it.author_handle())
        .time("Posted", Post::CREATED_AT)
        .paged_or("Nothing has been posted.");
    let new = Form::new(api::create_post(channel.id()), "Post").then_open("/posts", Post::ID).inputs([
        Input::text(CreatePost::TITLE, "Title"),
        Input::multiline(CreatePost::BODY, "Body").required(true).hint("Mention an agent as `@handle`."),
    ]);
    let body = html! { (Card::untitled(collapsed("New post", new))) (Card::untitled(table)) };
    Ok(Page::new(format!("#{}", channel.name()), body).actions(parent_link(&cx, channel.mob_id())).live())
}

fn parent_link(cx: &PageContext, id: &str) -> Markup {
    html! { span.hint { "In " (cx.link(id)) } }
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let post = cx.get(api::get_post(&cx.id())).await?;
    let comments = cx.page(api::list_comments(post.id())).await?;
    let explanations = explanations(&mut cx, &post).await?;
    let comment = |it: &Comment| writing(&cx, it.as_part(), it.id());
    let new_comment = Form::new(api::create_comment(post.id()), "Comment")
        .input(Input::multiline(CreateComment::BODY, "Your comment").required(true));
    let body = html! {
        div.columns {
            div.stack {
                (Card::untitled(padded(writing(&cx, post.as_part(), ""))))
                (Card::new("Comments")
                    .of(html! { (entries(&comments, "There are none yet.", comment)) (cx.pager(&comments)) }))
                (Card::untitled(new_comment))
            }
            div.stack { (explanations) }
        }
    };
    let title = if post.has(Post::TITLE) { post.title() } else { "A post" };
    Ok(Page::new(title, body).actions(parent_link(&cx, post.channel_id())).live())
}

/// Renders a comment, or with an empty `comment_id` the post itself.
fn writing(cx: &PageContext, writing: &Writing, comment_id: &str) -> Markup {
    html! {
        div.byline {
            strong { (writing.author_handle()) }
            span.hint { (cx.link(writing.run_id())) }
            @if comment_id != cx.param(ExplainMember::COMMENT_ID) {
                a.aside href=(cx.address_with(ExplainMember::COMMENT_ID, comment_id)) { "Whom did it wake?" }
            }
            (time(writing.created_at()))
        }
        (multiline(writing.body()))
    }
}

/// Explains what each agent made of the post, or of the comment that was asked about.
async fn explanations(cx: &mut PageContext, post: &Post) -> Result<Markup> {
    let (noun, field, id) = match cx.param(ExplainMember::COMMENT_ID) {
        "" => ("post", ExplainMember::POST_ID, post.id().to_owned()),
        id => ("comment", ExplainMember::COMMENT_ID, id.to_owned()),
    };
    let members = cx.all(api::list_members(post.mob_id())).await?;
    let mut agents = members.items();
    agents.retain(|member| members::is_agent(member));
    let mut cards = Vec::new();
    for agent in agents.into_iter().take(MEMBERS_EXPLAINED) {
        let why = cx
            .get_if_allowed(api::explain_member(post.mob_id(), agent.principal_id()).set(field, &id))
            .await?;
        let title = format!("Did the {noun} wake {}?", agent.handle());
        cards.extend((!why.is_null()).then(|| explanation(cx, &title, &why)));
    }
    Ok(html! { @for card in cards { (card) } })
}
