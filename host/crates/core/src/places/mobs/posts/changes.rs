//! Writes, edits and deletes posts and comments. Only writing one records an event.

use serde::Deserialize;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{ChannelId, CommentId, Id, PostId};
use wakeline_base::json::given;
use wakeline_base::{limits, text};

use super::{COMMENTS, COMMENTS_BY_POST, Comment, POSTS, POSTS_BY_CHANNEL, Post, Writing};
use crate::access::{Caller, Change, Viewer};
use crate::engine::Context;
use crate::places::mobs::channels::{
    Channel, {self},
};
use crate::places::mobs::publish::{Content, Publication};
use crate::places::mobs::rules::Occasion;
use crate::places::mobs::{Author, Poster};
use crate::work::runs;

/// Puts a title on one line by turning its line ends into spaces. A blank title counts as none.
pub(crate) fn check_title(typed: Option<String>) -> Result<Option<String>> {
    let title = typed.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    text::at_most(&title, limits::TITLE_BYTES).at("title")?;
    Ok(Some(title).filter(|title| !title.is_empty()))
}

fn publish(cx: &mut Context, publication: Publication, poster: Option<Poster>) -> Result<Writing> {
    let Publication { channel: &Channel { id: channel, mob, .. }, author, content, .. } = publication;
    Ok(Writing {
        mob,
        channel,
        author,
        run: poster.and_then(|poster| poster.run),
        content: content.clone(),
        event: publication.publish(cx, poster.and_then(|poster| poster.chain))?,
        edited_at: None,
    })
}

/// Publishes a post whose author has already been authorised. If there is no poster, the author is a webhook.
pub(crate) fn post(
    cx: &mut Context,
    channel: &Channel,
    (author, poster): (Author, Option<Poster>),
    title: Option<String>,
    body: String,
) -> Result<Post> {
    let (id, content) = (cx.new_id(), &Content::in_mob(title, body, &cx.directory, channel.mob));
    let occasion = if poster.is_some() { Occasion::Post } else { Occasion::Webhook };
    let publication = Publication { occasion, channel, post: id, comment: None, author, content };
    let post = Post { id, writing: publish(cx, publication, poster)? };
    POSTS.put(cx.rows, &id, &post);
    POSTS_BY_CHANNEL.put(cx.rows, &(channel.id, id), &());
    Ok(post)
}

/// Publishes a comment. The poster's own permission to read the post decides, whatever the audience of their
/// run.
pub(crate) fn comment(cx: &mut Context, poster: Poster, post: PostId, body: String) -> Result<Comment> {
    let viewer = Viewer::of_principal(cx.rows, &cx.directory, poster.id, None)?;
    let channel = super::visible(cx.rows, &viewer.ok_or_else(|| post.not_found())?, post)?.writing.channel;
    let channel = &cx.directory.channels.get(&channel).cloned().ok_or_else(|| post.not_found())?;

    let (id, content) = (cx.new_id(), &Content::in_mob(None, body, &cx.directory, channel.mob));
    let (occasion, author) = (Occasion::Comment, Author::Principal(poster.id));
    let publication = Publication { occasion, channel, post, comment: Some(id), author, content };
    let comment = Comment { id, post, writing: publish(cx, publication, Some(poster))? };
    COMMENTS.put(cx.rows, &id, &comment);
    COMMENTS_BY_POST.put(cx.rows, &(post, id), &());
    Ok(comment)
}

/// A request to publish a post in a channel.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPost {
    title: Option<String>,
    body: String,
}

/// Publishes a post as the caller, and starts the runs of the agents whose rules match it.
#[derive(Clone)]
pub struct CreatePost(pub ChannelId, pub NewPost);

impl Change for CreatePost {
    type Output = Post;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Post> {
        let Self(channel, NewPost { title, body }) = self;
        let channel = channels::visible(&cx.directory, caller, channel)?;
        if !channel.is_open_to(caller.id(), &cx.directory) {
            return Err(Error::forbidden("only a member who is among its `readers` may post in a channel"));
        }
        let by = (Author::Principal(caller.id()), Some(Poster::of(caller, cx)?));
        post(cx, &channel, by, check_title(title)?, text::passage(&body).at("body")?)
    }
}

/// The text of a new or an edited comment.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommentBody {
    body: String,
}

/// Comments on a post as the caller, and starts the runs of the agents whose rules match the comment.
#[derive(Clone)]
pub struct CreateComment(pub PostId, pub CommentBody);

impl Change for CreateComment {
    type Output = Comment;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Comment> {
        comment(cx, Poster::of(caller, cx)?, self.0, text::passage(&self.1.body).at("body")?)
    }
}

impl Writing {
    /// Applies an edit. A run that is still queued for the old text is cancelled, and replaced if a rule
    /// matches the new text.
    fn edit(
        &mut self,
        caller: &Caller,
        cx: &mut Context,
        (post, comment): (PostId, Option<CommentId>),
        patch: PostPatch,
    ) -> Result<()> {
        if self.author != Author::Principal(caller.id()) {
            return Err(Error::forbidden("only its author may edit it"));
        }
        let title = patch.title.map_or_else(|| Ok(self.content.title.clone()), check_title)?;
        let body = text::passage(patch.body.as_ref().unwrap_or(&self.content.body)).at("body")?;
        let is_changed = (&title, &body) != (&self.content.title, &self.content.body);
        (self.content, self.edited_at) =
            (Content::in_mob(title, body, &cx.directory, self.mob), Some(cx.now));
        if !is_changed {
            return Ok(());
        }

        runs::require_revisable(cx, self.event.cursor())?;
        let cancelled = self.revise_copies(cx, Some(&self.content))?;
        let channel = &cx.directory.channels.get(&self.channel).cloned().ok_or_else(|| post.not_found())?;
        let occasion = if comment.is_some() { Occasion::Comment } else { Occasion::Post };
        let publication =
            Publication { occasion, channel, post, comment, author: self.author, content: &self.content };
        publication.call_on_those(cx, |agent| cancelled.contains(&agent.id), self.event, &[])
    }

    fn require_deletable(&self, caller: &Caller, cx: &Context) -> Result<()> {
        if self.author.principal().is_some_and(|author| caller.speaks_for(&cx.directory, author))
            || cx.directory.mobs.get(&self.mob).is_some_and(|mob| mob.is_managed_by(caller))
        {
            return Ok(());
        }
        Err(Error::forbidden("only its author, the mob's creator or an administrator may delete it"))
    }
}

/// Changes to a post. A field that is left out stays as it is.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PostPatch {
    /// Null takes it away.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    title: Option<Option<String>>,
    body: Option<String>,
}

/// Edits the caller's own post, and every stored copy of its text.
#[derive(Clone)]
pub struct EditPost(pub PostId, pub PostPatch);

impl Change for EditPost {
    type Output = Post;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Post> {
        let mut post = super::visible(cx.rows, &cx.viewer(caller)?, self.0)?;
        post.writing.edit(caller, cx, (post.id, None), self.1)?;
        POSTS.put(cx.rows, &post.id, &post);
        Ok(post)
    }
}

/// Edits the caller's own comment, and every stored copy of its text.
#[derive(Clone)]
pub struct EditComment(pub CommentId, pub CommentBody);

impl Change for EditComment {
    type Output = Comment;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Comment> {
        let mut comment = super::visible_comment(cx.rows, &cx.viewer(caller)?, self.0)?;
        comment.writing.edit(
            caller,
            cx,
            (comment.post, Some(comment.id)),
            PostPatch { title: None, body: Some(self.1.body) },
        )?;
        COMMENTS.put(cx.rows, &comment.id, &comment);
        Ok(comment)
    }
}

/// Deletes a post with its comments.
#[derive(Clone)]
pub struct DeletePost(pub PostId);

impl Change for DeletePost {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Post { id, writing } = super::visible(cx.rows, &cx.viewer(caller)?, self.0)?;
        writing.require_deletable(caller, cx)?;
        super::purge::drop_post(cx, writing.channel, id)
    }
}

/// Deletes a comment, and erases every stored copy of its text.
#[derive(Clone)]
pub struct DeleteComment(pub CommentId);

impl Change for DeleteComment {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Comment { id, post, writing } = super::visible_comment(cx.rows, &cx.viewer(caller)?, self.0)?;
        writing.require_deletable(caller, cx)?;
        super::purge::drop_comment(cx, post, id)
    }
}
