use std::collections::BTreeSet;

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::ids::{ChannelId, CommentId, EventId, Id, MobId, PostId, PrincipalId, RunId};
use wakeline_base::time::Time;
use wakeline_core::places::mobs::posts::{
    CommentBody, CreateComment, CreatePost, DeleteComment, DeletePost, EditComment, EditPost, NewPost,
    PostPatch, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::{Call, Created, Target};
use crate::http::query::{List, PageQuery};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_post, list_posts))
        .routes(routes!(get_post, edit_post, delete_post))
        .routes(routes!(create_comment, list_comments))
        .routes(routes!(get_comment, edit_comment, delete_comment))
}

#[derive(Serialize, ToSchema)]
struct Writing {
    mob_id: MobId,
    channel_id: ChannelId,
    /// An account, an agent or a webhook.
    author_id: String,
    /// Null for a webhook, and for an author who has been deleted.
    author_handle: Option<String>,
    body: String,
    mentions: BTreeSet<PrincipalId>,
    /// That wrote it.
    run_id: Option<RunId>,
    event_id: EventId,
    created_at: Time,
    edited_at: Option<Time>,
}

#[derive(Serialize, ToSchema)]
struct Post {
    id: PostId,
    title: Option<String>,
    #[serde(flatten)]
    writing: Writing,
}

#[derive(Serialize, ToSchema)]
struct Comment {
    id: CommentId,
    post_id: PostId,
    #[serde(flatten)]
    writing: Writing,
}

impl Writing {
    fn of(writing: posts::Writing, created_at: Time, call: &Call) -> Self {
        let posts::Writing { mob, channel, author, run, content, event, edited_at } = writing;
        Self {
            mob_id: mob,
            channel_id: channel,
            author_id: author.to_string(),
            author_handle: author.principal().and_then(|id| call.directory().handle_of(id).map(String::from)),
            body: content.body,
            mentions: content.mentions,
            run_id: run,
            event_id: event,
            created_at,
            edited_at,
        }
    }
}

impl Post {
    fn of(posts::Post { id, mut writing }: posts::Post, call: &Call) -> Self {
        Self { id, title: writing.content.title.take(), writing: Writing::of(writing, id.created_at(), call) }
    }
}

impl Comment {
    fn of(posts::Comment { id, post, writing }: posts::Comment, call: &Call) -> Self {
        Self { id, post_id: post, writing: Writing::of(writing, id.created_at(), call) }
    }
}

/// Post in a channel
#[utoipa::path(post, path = "/v1/channels/{id}/posts", tag = "mobs", request_body = NewPost,
    responses((status = 201, body = Post)))]
async fn create_post(Target(channel): Target<ChannelId>, call: Call) -> ApiResult<Created<Post>> {
    Ok(Created(Post::of(call.ask(CreatePost(channel, call.body()?)).await?, &call)))
}

/// List a channel's posts
#[utoipa::path(get, path = "/v1/channels/{id}/posts", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Post>)))]
async fn list_posts(
    Target(channel): Target<ChannelId>,
    List(paging, _): List<PostId>,
    call: Call,
) -> ApiResult<Json<Page<Post>>> {
    let page = call.read(move |at, caller| posts::page(at, caller, channel, paging)).await?;
    Ok(Json(page.map(|post| Post::of(post, &call))))
}

/// Get a post
#[utoipa::path(get, path = "/v1/posts/{id}", tag = "mobs", responses((status = 200, body = Post)))]
async fn get_post(Target(id): Target<PostId>, call: Call) -> ApiResult<Json<Post>> {
    let post = call.read(move |at, caller| posts::visible(&*at.rows, &at.viewer(caller)?, id)).await?;
    Ok(Json(Post::of(post, &call)))
}

/// Edit one's own post, which gives no event and starts no run
#[utoipa::path(patch, path = "/v1/posts/{id}", tag = "mobs", request_body = PostPatch,
    responses((status = 200, body = Post)))]
async fn edit_post(Target(id): Target<PostId>, call: Call) -> ApiResult<Json<Post>> {
    Ok(Json(Post::of(call.ask(EditPost(id, call.body()?)).await?, &call)))
}

/// Delete a post with its comments. Their events stay in the log.
#[utoipa::path(delete, path = "/v1/posts/{id}", tag = "mobs", responses((status = 204)))]
async fn delete_post(Target(id): Target<PostId>, call: Call) -> ApiResult<NoContent> {
    call.ask(DeletePost(id)).await?;
    Ok(NoContent)
}

/// Comment on a post
#[utoipa::path(post, path = "/v1/posts/{id}/comments", tag = "mobs", request_body = CommentBody,
    responses((status = 201, body = Comment)))]
async fn create_comment(Target(post): Target<PostId>, call: Call) -> ApiResult<Created<Comment>> {
    Ok(Created(Comment::of(call.ask(CreateComment(post, call.body()?)).await?, &call)))
}

/// List a post's comments
#[utoipa::path(get, path = "/v1/posts/{id}/comments", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Comment>)))]
async fn list_comments(
    Target(post): Target<PostId>,
    List(paging, _): List<CommentId>,
    call: Call,
) -> ApiResult<Json<Page<Comment>>> {
    let page = call.read(move |at, caller| posts::comments(at, caller, post, paging)).await?;
    Ok(Json(page.map(|comment| Comment::of(comment, &call))))
}

/// Get a comment
#[utoipa::path(get, path = "/v1/comments/{id}", tag = "mobs", responses((status = 200, body = Comment)))]
async fn get_comment(Target(id): Target<CommentId>, call: Call) -> ApiResult<Json<Comment>> {
    let comment =
        call.read(move |at, caller| posts::visible_comment(&*at.rows, &at.viewer(caller)?, id)).await?;
    Ok(Json(Comment::of(comment, &call)))
}

/// Edit one's own comment, which gives no event and starts no run
#[utoipa::path(patch, path = "/v1/comments/{id}", tag = "mobs", request_body = CommentBody,
    responses((status = 200, body = Comment)))]
async fn edit_comment(Target(id): Target<CommentId>, call: Call) -> ApiResult<Json<Comment>> {
    Ok(Json(Comment::of(call.ask(EditComment(id, call.body()?)).await?, &call)))
}

/// Delete a comment. Its event stays in the log.
#[utoipa::path(delete, path = "/v1/comments/{id}", tag = "mobs", responses((status = 204)))]
async fn delete_comment(Target(id): Target<CommentId>, call: Call) -> ApiResult<NoContent> {
    call.ask(DeleteComment(id)).await?;
    Ok(NoContent)
}
