//! A reply carries a run's output or question to a chat.
//!
//! A reply is written in the same commit as its cause. A duplicate message cannot be taken back, so each send
//! is recorded before it is made, and one whose outcome is unknown is not repeated.

mod sending;
pub mod split;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{Id, InteractionId, ReplyId, RunId};
use wakeline_base::time::Time;
use wakeline_store::page::{Page, Paging};
use wakeline_store::{Rows, Table};

pub(crate) use self::sending::fall_due;
pub use self::sending::{BeginSend, DUE, EndSend, Outgoing, Sent};
use super::{Button, Room};
use crate::access::{Caller, Directory};
use crate::engine::{Context, Snapshot};
use crate::intake::plugins::manifest::Role;
use crate::retention::Expiring;
use crate::work::actions::Failure;
use crate::work::chains::{
    Chain, {self},
};
use crate::work::runs;
use crate::work::runs::{Outlet, Venue};
use crate::work::sessions::{Session, Thread};

const REPLIES: Table<ReplyId, Reply> = Table::new("replies");
/// Each part is one chat message, and is deleted once it has been sent.
const PARTS: Table<(ReplyId, u32), Part> = Table::new("reply_parts");

/// A text that is to be sent to a chat, with the progress of its delivery.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    /// The id by which the API names the reply.
    pub id: ReplyId,
    /// The session of the chat that the reply goes to.
    pub session: Session,
    /// The thread that the reply goes to, in a shared chat.
    pub thread: Option<String>,
    /// The run that wrote the reply. It is `None` for Wakeline's own answer to a link code.
    pub run: Option<RunId>,
    /// The question that the reply asks, if it asks one.
    pub question: Option<InteractionId>,
    is_confined: bool,
    /// Whether its run could use other integrations.
    #[serde(default)]
    had_grants: bool,
    address: Option<String>,
    /// How many chat messages the text was split into.
    pub parts: u32,
    /// How many parts have been sent, whether or not they arrived.
    pub parts_sent: u32,
    /// How many sends have been attempted, over all the parts.
    pub attempts: u32,
    /// How often the next part has failed.
    failures: usize,
    /// The latest failure. A later success clears it, unless it was a part's unknown outcome.
    pub failure: Option<Failure>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// The reply waits for the earlier ones in its thread, or for the courier.
    Waiting,
    Sending {
        deadline: Time,
    },
    Pausing {
        until: Time,
    },
    Ended,
}

#[derive(Serialize, Deserialize)]
struct Part {
    text: String,
    buttons: Vec<Button>,
}

/// How far a reply's delivery to its chat has come.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = ReplyStatus)]
pub enum Status {
    /// Some of the reply has yet to be sent.
    Pending,
    /// The provider accepted every part.
    Sent,
    /// A part could not be sent, and will not be tried again.
    Failed,
    /// A part may or may not have arrived, and is not sent again.
    OutcomeUnknown,
}

wakeline_base::text::any_case!(Status);

impl Expiring for Reply {
    type Key = ReplyId;
    const TABLE: Table<ReplyId, Self> = REPLIES;
    const PER_STEP: usize = 128;

    fn expire(self, cx: &mut Context, _: Time) -> Result<()> {
        let is_needed = self.run.map_or(Ok(false), |run| runs::is_kept(cx.rows, run))?;
        if self.stage == Stage::Ended && !is_needed {
            REPLIES.delete(cx.rows, &self.id);
        }
        Ok(())
    }
}

/// The sender and the destination of a reply.
pub(crate) struct Speaker<'a> {
    pub(crate) session: &'a Session,
    pub(crate) venue: &'a Venue,
    pub(crate) run: Option<RunId>,
    /// The chain that the message belongs to, if a run wrote it.
    pub(crate) chain: Option<Chain>,
    pub(crate) is_confined: bool,
}

impl Speaker<'_> {
    /// Does nothing unless the run answers in a chat. The buttons go under the last part.
    pub(crate) fn say(
        &self,
        cx: &mut Context,
        text: &str,
        question: Option<(InteractionId, Vec<Button>)>,
    ) -> Result<()> {
        let (Some(Outlet::Chat { address }), Some(room)) = (&self.venue.outlet, self.session.room()) else {
            return Ok(());
        };
        if let Some(chain) = self.chain {
            chains::note_reply(cx, room, self.venue.thread.as_deref(), chain)?;
        }
        let (id, (question, mut buttons)) = (cx.new_id(), question.unzip());
        let pieces = split::split(text, message_length(&cx.directory, room));
        let parts = pieces.len() as u32;
        for (number, text) in (0..).zip(pieces) {
            let buttons = buttons.take_if(|_| number + 1 == parts).unwrap_or_default();
            PARTS.put(cx.rows, &(id, number), &Part { text: text.into(), buttons });
        }
        let reply = Reply {
            id,
            session: self.session.clone(),
            thread: self.venue.thread.clone(),
            run: self.run,
            question,
            is_confined: self.is_confined,
            had_grants: self.venue.had_grants,
            address: address.clone(),
            parts,
            parts_sent: 0,
            attempts: 0,
            failures: 0,
            failure: None,
            stage: Stage::Waiting,
        };
        reply.line_up(cx)
    }
}

fn message_length(directory: &Directory, room: &Room) -> usize {
    let plugin =
        directory.integrations.get(&room.integration).and_then(|it| directory.plugin(&it.provider).ok());
    match plugin.map(|plugin| plugin.serving().manifest.role) {
        Some(Role::Chat { message_length, .. }) => message_length as usize,
        // The integration has gone, so the first attempt will end it.
        _ => usize::MAX,
    }
}

impl Reply {
    /// Returns the chat that the reply goes to.
    pub fn room(&self) -> Result<&Room> {
        self.session.room().ok_or_else(|| Error::internal("a reply's session is no chat's"))
    }

    fn line(&self) -> u128 {
        Thread::of(self.session.id, self.thread.as_deref()).0
    }

    /// Derives the status that the API shows from the reply's stage and its latest failure.
    pub fn status(&self) -> Status {
        match (self.stage, &self.failure) {
            (Stage::Ended, None) => Status::Sent,
            (Stage::Ended, Some(Failure::OutcomeUnknown(_))) => Status::OutcomeUnknown,
            (Stage::Ended, Some(_)) => Status::Failed,
            _ => Status::Pending,
        }
    }

    /// Returns when the next attempt is due, if the reply is pausing after a failure.
    pub fn next_attempt_at(&self) -> Option<Time> {
        if let Stage::Pausing { until } = self.stage { Some(until) } else { None }
    }

    fn is_visible_to(&self, caller: &Caller, directory: &Directory) -> bool {
        !self.is_confined && self.session.is_visible_to(caller, directory)
    }
}

fn get(rows: &dyn Rows, id: ReplyId) -> Result<Reply> {
    REPLIES.get(rows, &id)?.ok_or_else(|| id.not_found())
}

/// Returns a reply, or "not found" if the caller may not see it.
pub fn visible(at: &Snapshot, caller: &Caller, id: ReplyId) -> Result<Reply> {
    let reply = get(&*at.rows, id)?;
    if reply.is_visible_to(caller, &at.directory) { Ok(reply) } else { Err(id.not_found()) }
}

/// Which replies a list is narrowed to.
#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    run_id: Option<RunId>,
    status: Option<Status>,
}

/// Lists the replies that match the listing and that the caller may see.
pub fn page(
    at: &Snapshot,
    caller: &Caller,
    listing: &Listing,
    paging: Paging<ReplyId>,
) -> Result<Page<Reply>> {
    let is_wanted = |reply: &Reply| {
        listing.run_id.is_none_or(|run| Some(run) == reply.run)
            && listing.status.is_none_or(|status| status == reply.status())
            && reply.is_visible_to(caller, &at.directory)
    };
    paging.take_wanted(REPLIES.scan(&*at.rows, paging.ids(), paging.order), is_wanted)
}
