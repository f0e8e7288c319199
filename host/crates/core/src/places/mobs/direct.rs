//! Direct messages between two principals, which need no mob.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{ConversationId, DirectMessageId, EventId, Id, PrincipalId, RunId};
use wakeline_base::json::Document;
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_base::{crypto, text};
use wakeline_store::page::{
    Page, Paging, {self},
};
use wakeline_store::{Rows, Table};

use super::publish::Content;
use super::{Author, Poster};
use crate::access::agents::{Agent, AgentState};
use crate::access::{Caller, Change, Viewer};
use crate::consumers::waits::MatchedWait;
use crate::engine::{Context, Snapshot};
use crate::events::{Facts, NewEvent, Origin};
use crate::texts::SharedText;
use crate::work::chains;
use crate::work::runs::{Cause, NewRun, Outlet, Reason, Source, Venue};
use crate::work::sessions::{Place, Session};

const MESSAGES: Table<DirectMessageId, DirectMessage> = Table::new("direct_messages");
const MESSAGES_BY_PARTY: Table<(PrincipalId, DirectMessageId), ()> = Table::new("direct_messages_by_party");

/// The two sides of a conversation, which are in the same order whichever of them writes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pair([PrincipalId; 2]);

impl Pair {
    fn of(one: PrincipalId, other: PrincipalId) -> Self {
        Self([one.min(other), one.max(other)])
    }

    /// Derives the conversation's id from its two sides.
    pub fn id(self) -> ConversationId {
        ConversationId::from_bits(crypto::digest(&[&self.0[0].to_bytes(), &self.0[1].to_bytes()]))
    }

    pub(crate) fn parties(self) -> impl Iterator<Item = PrincipalId> {
        self.0.into_iter()
    }

    pub(crate) fn includes(self, principal: PrincipalId) -> bool {
        self.0.contains(&principal)
    }
}

/// A stored message from one person or agent to another.
#[derive(Serialize, Deserialize)]
pub struct DirectMessage {
    /// The id by which the API names the message.
    pub id: DirectMessageId,
    /// The person or agent who wrote it.
    pub from: PrincipalId,
    /// The person or agent who receives it.
    pub to: PrincipalId,
    /// The text that the sender wrote.
    pub body: String,
    /// The run that wrote it, if any.
    pub run: Option<RunId>,
    /// The event that announced it.
    pub event: EventId,
}

impl DirectMessage {
    /// Returns the two sides of the conversation that the message belongs to.
    pub fn pair(&self) -> Pair {
        Pair::of(self.from, self.to)
    }

    fn is_visible_to(&self, viewer: &Viewer) -> bool {
        viewer.may_see_at(&Origin::Conversation(self.pair()), self.event.cursor())
    }

    /// Delivers the message to an agent, whose answer comes back as a direct message.
    fn call_on(&self, cx: &mut Context, agent: &Agent, matched_waits: &[MatchedWait]) -> Result<()> {
        let (author, pair) = (Author::Principal(self.from), self.pair());
        let session = Session::continued(cx, agent.id, pair.id().bits(), Place::Conversation(pair))?;
        let blank = NewRun {
            cause: Some(Cause { event: self.event, integration: None }),
            venue: Venue { outlet: Some(Outlet::DirectMessage(self.from)), ..Venue::default() },
            ..NewRun::new(session.clone(), Source::DirectMessage, author.mode())
        };
        // The refused message stays out of the session too, where a later run would read it.
        if self.from != PrincipalId::Account(agent.owner) && !agent.allowed_senders.contains(&self.from) {
            return blank.record(cx)?.suppress(cx, Reason::SenderNotAllowed);
        }
        let text = SharedText::from(self.body.as_str());
        let new = NewRun { prompt: Some(text.clone()), ..blank };
        author.message(cx, &session, text, self.event).deliver(cx, matched_waits, Some(new)).map(drop)
    }
}

/// Stores a direct message with its event, and delivers it if the recipient is a deployed agent.
pub(crate) fn send(cx: &mut Context, poster: Poster, to: PrincipalId, body: String) -> Result<DirectMessage> {
    let (directory, pair, id) = (cx.directory.clone(), Pair::of(poster.id, to), cx.new_id());
    let recipient = directory.principal(to).ok_or_else(|| Error::not_found("account or agent", to))?;
    let content = Content::new(None, body, &directory, |principal| pair.includes(principal));
    let facts = Facts {
        name: "mob.direct_message.received".parse()?,
        origin: Origin::Conversation(pair),
        source_id: pair.id().to_string(),
        occurred_at: None,
        extra_meta: Some(Document::of(&json!({ "direct_message_id": id, "recipient_id": to }))),
        echo_key: None,
    };
    let payload = Author::Principal(poster.id).payload(&content, &directory);
    let (event, matched_waits) = chains::append(cx, NewEvent::new(facts, payload), poster.chain)?;

    let message =
        DirectMessage { id, from: poster.id, to, body: content.body, run: poster.run, event: event.id };
    MESSAGES.put(cx.rows, &id, &message);
    pair.parties().for_each(|party| MESSAGES_BY_PARTY.put(cx.rows, &(party, id), &()));
    if let Caller::Agent(agent) = recipient
        && agent.state == AgentState::Deployed
    {
        message.call_on(cx, &agent, &matched_waits)?;
    }
    Ok(message)
}

/// A request to send a direct message to a person or an agent.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDirectMessage {
    /// A person or an agent, by id or handle.
    to: String,
    body: String,
}

impl Change for NewDirectMessage {
    type Output = DirectMessage;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<DirectMessage> {
        let to = cx.directory.named(&self.to).at("to")?;
        if to == caller.id() {
            return Err(Error::invalid("that is the sender").at("to"));
        }
        send(cx, Poster::of(caller, cx)?, to, text::passage(&self.body).at("body")?)
    }
}

/// Whether a principal has ever sent or received a direct message.
pub(crate) fn has_any(rows: &dyn Rows, principal: PrincipalId) -> Result<bool> {
    page::any_under(&MESSAGES_BY_PARTY, rows, principal)
}

/// Returns a direct message, or "not found" if the caller may not see it.
pub fn visible(at: &Snapshot, caller: &Caller, id: DirectMessageId) -> Result<DirectMessage> {
    let viewer = at.viewer(caller)?;
    let message = MESSAGES.get(&*at.rows, &id)?.filter(|it| it.is_visible_to(&viewer));
    message.ok_or_else(|| id.not_found())
}

/// Says whether the caller may see any of its own latest direct messages.
pub fn has_any_visible(at: &Snapshot, caller: &Caller) -> Result<bool> {
    const LATEST: usize = 16;
    let (rows, viewer) = (&*at.rows, at.viewer(caller)?);
    for id in
        Paging::<DirectMessageId>::all(Order::Desc).under(&MESSAGES_BY_PARTY, rows, caller.id()).take(LATEST)
    {
        if MESSAGES.get(rows, &id?)?.is_some_and(|message| message.is_visible_to(&viewer)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Which direct messages a list is narrowed to.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// Whose to list: the caller's, or those of an agent that they own.
    principal_id: Option<PrincipalId>,
    /// The other side, by id or handle.
    with: Option<String>,
}

/// Lists one principal's direct messages, as far as the caller may see them.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    listing: &Listing,
    paging: Paging<DirectMessageId>,
) -> Result<Page<DirectMessage>> {
    let (rows, viewer) = (&*at.rows, at.viewer(caller)?);
    let ids = paging.under(&MESSAGES_BY_PARTY, rows, listing.principal_id.unwrap_or(caller.id()));
    let fetch =
        |id: Result<DirectMessageId>| Ok(MESSAGES.get(rows, &id?)?.map(|message| (message.id, message)));
    let other = listing.with.as_deref().map(|typed| at.directory.named(typed)).transpose().at("with")?;
    let is_wanted = |message: &DirectMessage| {
        other.is_none_or(|other| message.pair().includes(other)) && message.is_visible_to(&viewer)
    };
    paging.take_sized(page::wanted(ids.filter_map(|id| fetch(id).transpose()), is_wanted), |it| it.body.len())
}
