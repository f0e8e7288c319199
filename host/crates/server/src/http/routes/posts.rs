//! The routes for a channel's posts and their comments.

use std::collections::BTreeSet;

use axum::Json;
use axum::response::NoContent;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wakeline_base::ids::{ChannelId, CommentId, EventId, Id, MobId, PostId, PrincipalId, RunId};
use wakeline_base::time::Time;
use wakeline_core::access::Directory;
use wakeline_core::places::mobs::posts::{
    CommentBody, CreateComment, CreatePost, DeleteComment, DeletePost, EditComment, EditPost, NewPost,
    PostPatch, {self},
};
use wakeline_store::page::Page;

use super::Routes;
use crate::http::ApiResult;
use crate::http::answer::{Created, Encoded};
use crate::http::call::{Call, PathId};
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
    // This comes before any words, so that a list that is cut for a model still says whose they are.
    event_id: EventId,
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
    created_at: Time,
    edited_at: Option<Time>,
}

#[derive(Serialize, ToSchema)]
struct Post {
    id: PostId,
    #[serde(flatten)]
    writing: Writing,
    title: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Comment {
    id: CommentId,
    post_id: PostId,
    #[serde(flatten)]
    writing: Writing,
}

impl Writing {
    fn of(writing: posts::Writing, created_at: Time, directory: &Directory) -> Self {
        let posts::Writing { mob, channel, author, run, content, event, edited_at } = writing;
        Self {
            mob_id: mob,
            channel_id: channel,
            author_id: author.to_string(),
            author_handle: author.principal().and_then(|id| directory.handle_of(id).map(String::from)),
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
    fn of(posts::Post { id, mut writing }: posts::Post, directory: &Directory) -> Self {
        Self {
            id,
            title: writing.content.title.take(),
            writing: Writing::of(writing, id.created_at(), directory),
        }
    }
}

impl Comment {
    fn of(posts::Comment { id, post, writing }: posts::Comment, directory: &Directory) -> Self {
        Self { id, post_id: post, writing: Writing::of(writing, id.created_at(), directory) }
    }
}

/// Post in a channel
#[utoipa::path(post, path = "/v1/channels/{id}/posts", tag = "mobs", request_body = NewPost,
    responses((status = 201, body = Post)))]
async fn create_post(PathId(channel): PathId<ChannelId>, call: Call) -> ApiResult<Created<Post>> {
    Ok(Created(Post::of(call.submit(CreatePost(channel, call.body()?)).await?, &call.directory())))
}

/// List a channel's posts
#[utoipa::path(get, path = "/v1/channels/{id}/posts", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Post>)))]
async fn list_posts(
    PathId(channel): PathId<ChannelId>,
    List(paging, _): List<PostId>,
    call: Call,
) -> ApiResult<Encoded<Page<Post>>> {
    call.answer(move |at, caller| {
        Ok(posts::page(at, caller, channel, paging)?.map(|post| Post::of(post, &at.directory)))
    })
    .await
}

/// Get a post
#[utoipa::path(get, path = "/v1/posts/{id}", tag = "mobs", responses((status = 200, body = Post)))]
async fn get_post(PathId(id): PathId<PostId>, call: Call) -> ApiResult<Encoded<Post>> {
    call.answer(move |at, caller| {
        Ok(Post::of(posts::visible(&*at.rows, &at.viewer(caller)?, id)?, &at.directory))
    })
    .await
}

/// Edit one's own post, which gives no event and starts no run
#[utoipa::path(patch, path = "/v1/posts/{id}", tag = "mobs", request_body = PostPatch,
    responses((status = 200, body = Post)))]
async fn edit_post(PathId(id): PathId<PostId>, call: Call) -> ApiResult<Json<Post>> {
    Ok(Json(Post::of(call.submit(EditPost(id, call.body()?)).await?, &call.directory())))
}

/// Delete a post with its comments. Their events stay in the log.
#[utoipa::path(delete, path = "/v1/posts/{id}", tag = "mobs", responses((status = 204)))]
async fn delete_post(PathId(id): PathId<PostId>, call: Call) -> ApiResult<NoContent> {
    call.submit(DeletePost(id)).await?;
    Ok(NoContent)
}

/// Comment on a post
#[utoipa::path(post, path = "/v1/posts/{id}/comments", tag = "mobs", request_body = CommentBody,
    responses((status = 201, body = Comment)))]
async fn create_comment(PathId(post): PathId<PostId>, call: Call) -> ApiResult<Created<Comment>> {
    Ok(Created(Comment::of(call.submit(CreateComment(post, call.body()?)).await?, &call.directory())))
}

/// List a post's comments
#[utoipa::path(get, path = "/v1/posts/{id}/comments", tag = "mobs", params(PageQuery),
    responses((status = 200, body = Page<Comment>)))]
async fn list_comments(
    PathId(post): PathId<PostId>,
    List(paging, _): List<CommentId>,
    call: Call,
) -> ApiResult<Encoded<Page<Comment>>> {
    call.answer(move |at, caller| {
        Ok(posts::comments(at, caller, post, paging)?.map(|comment| Comment::of(comment, &at.directory)))
    })
    .await
}

/// Get a comment
#[utoipa::path(get, path = "/v1/comments/{id}", tag = "mobs", responses((status = 200, body = Comment)))]
async fn get_comment(PathId(id): PathId<CommentId>, call: Call) -> ApiResult<Encoded<Comment>> {
    call.answer(move |at, caller| {
        Ok(Comment::of(posts::visible_comment(&*at.rows, &at.viewer(caller)?, id)?, &at.directory))
    })
    .await
}

/// Edit one's own comment, which gives no event and starts no run
#[utoipa::path(patch, path = "/v1/comments/{id}", tag = "mobs", request_body = CommentBody,
    responses((status = 200, body = Comment)))]
async fn edit_comment(PathId(id): PathId<CommentId>, call: Call) -> ApiResult<Json<Comment>> {
    Ok(Json(Comment::of(call.submit(EditComment(id, call.body()?)).await?, &call.directory())))
}

/// Delete a comment. Its event stays in the log.
#[utoipa::path(delete, path = "/v1/comments/{id}", tag = "mobs", responses((status = 204)))]
async fn delete_comment(PathId(id): PathId<CommentId>, call: Call) -> ApiResult<NoContent> {
    call.submit(DeleteComment(id)).await?;
    Ok(NoContent)
}
