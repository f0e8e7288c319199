//! Publishes a post or a comment: records its event, and starts a run for each agent whose rules match it.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, CommentId, EventId, Id, MobId, PostId, PrincipalId, RunId, WebhookId};
use wakeline_base::json::Document;

use super::channels::Channel;
use super::mentions;
use super::rules::{Occasion, Reading};
use crate::access::agents::{Agent, AgentState};
use crate::access::grants::Mode;
use crate::access::{Caller, Directory};
use crate::consumers::waits::MatchedWait;
use crate::engine::Context;
use crate::events::{Facts, NewEvent, Origin};
use crate::texts::SharedText;
use crate::work::chains::{
    Chain, {self},
};
use crate::work::runs::{Cause, NewRun, Outlet, Reason, Source, Venue};
use crate::work::sessions::messages::{Role, StoredMessage};
use crate::work::sessions::{Place, Session};

/// A person or an agent who writes.
#[derive(Clone, Copy)]
pub(crate) struct Poster {
    pub(crate) id: PrincipalId,
    /// The run that is writing. It is `None` for one that nobody outside its chat may know of.
    pub(crate) run: Option<RunId>,
    /// The chain that the text continues. It is `None` if the text begins a new one.
    pub(crate) chain: Option<Chain>,
}

impl Poster {
    pub(crate) fn of(caller: &Caller, cx: &Context) -> Result<Self> {
        let chain = Chain::caused_by(caller, cx)?;
        let is_secret = caller.running().is_ok_and(|run| run.session.is_secret());
        Ok(Self { id: caller.id(), run: caller.run().filter(|_| !is_secret), chain })
    }
}

/// Who wrote a post or a comment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// A person or an agent wrote it.
    Principal(PrincipalId),
    /// An incoming webhook posted it.
    Webhook(WebhookId),
}

impl Author {
    /// Returns the person or agent, or `None` for a webhook.
    pub fn principal(self) -> Option<PrincipalId> {
        if let Self::Principal(id) = self { Some(id) } else { None }
    }

    pub(super) fn mode(self) -> Mode {
        if self.principal().and_then(PrincipalId::account).is_some() {
            Mode::Interactive
        } else {
            Mode::Background
        }
    }

    /// Makes a message by this author for an agent's session.
    pub(super) fn message(
        self,
        cx: &mut Context,
        session: &Session,
        text: SharedText,
        event: EventId,
    ) -> StoredMessage {
        let role = match self {
            Self::Principal(PrincipalId::Account(_)) => Role::Person,
            Self::Principal(PrincipalId::Agent(_)) => Role::Peer,
            Self::Webhook(_) => Role::Webhook,
        };
        StoredMessage {
            author_id: self.principal(),
            event_id: Some(event),
            ..StoredMessage::new(cx, session.id, role, text)
        }
    }

    /// Builds the event payload for what this author wrote.
    pub(super) fn payload(self, content: &Content, directory: &Directory) -> Document {
        let Content { title, body, mentions } = content;
        Document::of(&json!({
            "title": title,
            "body": body,
            "author_id": self.to_string(),
            "author_handle": self.principal().and_then(|id| directory.handle_of(id)),
            "mentions": mentions,
        }))
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Principal(id) => id.fmt(f),
            Self::Webhook(id) => id.fmt(f),
        }
    }
}

/// The text of a post, a comment or a direct message, with the mentions that were found in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Content {
    /// A heading of one line, which only a post can have.
    pub title: Option<String>,
    /// The main text, as its author wrote it.
    pub body: String,
    /// The people and agents whom the title or the body mentions, among those who are present.
    pub mentions: BTreeSet<PrincipalId>,
}

impl Content {
    /// `is_present` says who can be mentioned here.
    pub(super) fn new(
        title: Option<String>,
        body: String,
        directory: &Directory,
        is_present: impl Fn(PrincipalId) -> bool,
    ) -> Self {
        let holder_of = |handle: &str| directory.holder_of(handle).filter(|&holder| is_present(holder));
        let mentions = title.iter().chain([&body]).flat_map(|text| mentions::find(text, holder_of)).collect();
        Self { title, body, mentions }
    }

    pub(super) fn in_mob(title: Option<String>, body: String, directory: &Directory, mob: MobId) -> Self {
        Self::new(title, body, directory, |principal| directory.member(mob, principal).is_some())
    }

    pub(super) fn text(&self) -> String {
        self.title.as_ref().map_or_else(|| self.body.clone(), |title| format!("{title}\n\n{}", self.body))
    }
}

/// A post or a comment that is being published.
pub(crate) struct Publication<'a> {
    pub(crate) occasion: Occasion,
    pub(crate) channel: &'a Channel,
    pub(crate) post: PostId,
    pub(crate) comment: Option<CommentId>,
    pub(crate) author: Author,
    pub(crate) content: &'a Content,
}

impl Publication<'_> {
    pub(super) fn publish(&self, cx: &mut Context, chain: Option<Chain>) -> Result<EventId> {
        let (directory, Channel { id: channel, mob, .. }) = (cx.directory.clone(), self.channel);
        let meta =
            json!({ "mob_id": mob, "channel_id": channel, "post_id": self.post, "comment_id": self.comment });
        let name = match self.occasion {
            Occasion::Comment => "mob.comment.created",
            Occasion::Webhook => "mob.webhook.received",
            _ => "mob.post.created",
        };
        let facts = Facts {
            name: name.parse()?,
            origin: Origin::Channel(*channel),
            source_id: channel.to_string(),
            occurred_at: None,
            extra_meta: Some(Document::of(&meta)),
            echo_key: None,
        };
        let new = NewEvent::new(facts, self.author.payload(self.content, &directory));
        let (event, matched_waits) = chains::append(cx, new, chain)?;

        let is_deployed = |agent: &Agent| agent.state == AgentState::Deployed;
        self.call_on_those(cx, is_deployed, event.id, &matched_waits).map(|()| event.id)
    }

    /// Delivers the publication to each selected agent in the mob that has a matching rule.
    pub(super) fn call_on_those(
        &self,
        cx: &mut Context,
        is_among_them: impl Fn(&Agent) -> bool,
        event: EventId,
        matched_waits: &[MatchedWait],
    ) -> Result<()> {
        let directory = cx.directory.clone();
        let reading = Reading::of(self, &directory);
        let text = SharedText::from(self.content.text().as_str());
        for member in directory.agents_of(self.channel.mob) {
            let agent = member.principal.agent().and_then(|agent| directory.agents.get(&agent));
            if let Some(agent) = agent.filter(|agent| is_among_them(agent))
                && let Some(rule) = member.rule_for(&reading)
            {
                let prompt = rule.prompt.as_deref().map_or_else(|| text.clone(), SharedText::from);
                self.call_on(cx, agent.id, [prompt, text.clone()], event, matched_waits)?;
            }
        }
        Ok(())
    }

    fn call_on(
        &self,
        cx: &mut Context,
        agent: AgentId,
        [prompt, text]: [SharedText; 2],
        event: EventId,
        matched_waits: &[MatchedWait],
    ) -> Result<()> {
        let (source, subject) = match (self.author, self.comment) {
            (Author::Webhook(webhook), _) => (Source::Webhook, webhook.bits()),
            (_, Some(_)) => (Source::Comment, self.post.bits()),
            (_, None) => (Source::Post, self.post.bits()),
        };
        let session = Session::continued(cx, agent, subject, Place::Channel(self.channel.id))?;
        let member =
            self.author.principal().filter(|author| cx.directory.member(self.channel.mob, *author).is_some());
        let asked_by = member.and_then(|author| cx.directory.person_behind(author));
        let venue = Venue { asked_by, mob: Some(self.channel.mob), ..Venue::default() };
        let blank =
            NewRun { venue: venue.clone(), ..NewRun::new(session.clone(), source, self.author.mode()) };
        if !cx.directory.reads(PrincipalId::Agent(agent), self.channel.id) {
            return blank.record(cx)?.suppress(cx, Reason::NoAccess);
        }
        let new = NewRun {
            prompt: Some(prompt),
            cause: Some(Cause { event, integration: None }),
            venue: Venue { outlet: Some(Outlet::Comment(self.post)), ..venue },
            ..blank
        };
        self.author.message(cx, &session, text, event).deliver(cx, matched_waits, Some(new)).map(drop)
    }
}
