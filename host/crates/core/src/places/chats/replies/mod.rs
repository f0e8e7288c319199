//! Replies: a run's output or question, on its way to a chat.
//!
//! One is written in the same commit as its cause. A message that shows twice cannot be taken back,
//! so each send is on record before it leaves, and one whose fate is not known is not repeated.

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
/// Each is one message, and is dropped once it has left.
const PARTS: Table<(ReplyId, u32), Part> = Table::new("reply_parts");

#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    pub id: ReplyId,
    pub session: Session,
    pub thread: Option<String>,
    /// None for Wakeline's own answer to a link code.
    pub run: Option<RunId>,
    pub question: Option<InteractionId>,
    is_confined: bool,
    /// Its run had the use of other integrations.
    #[serde(default)]
    had_grants: bool,
    address: Option<String>,
    pub parts: u32,
    /// Those that have left, whether or not they arrived.
    pub parts_sent: u32,
    pub attempts: u32,
    /// Of the part that is next.
    failures: usize,
    /// The latest, unless that has been got over. A part's unknown fate never is.
    pub failure: Option<Failure>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// For the replies before it in its thread, or for the courier.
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

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = ReplyStatus)]
pub enum Status {
    Pending,
    Sent,
    Failed,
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

/// Who says it, and where.
pub(crate) struct Speaker<'a> {
    pub session: &'a Session,
    pub(crate) venue: &'a Venue,
    pub run: Option<RunId>,
    /// That of the message, if a run wrote it.
    pub chain: Option<Chain>,
    pub is_confined: bool,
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
    pub fn room(&self) -> Result<&Room> {
        self.session.room().ok_or_else(|| Error::internal("a reply's session is no chat's"))
    }

    fn line(&self) -> u128 {
        Thread::of(self.session.id, self.thread.as_deref()).0
    }

    pub fn status(&self) -> Status {
        match (self.stage, &self.failure) {
            (Stage::Ended, None) => Status::Sent,
            (Stage::Ended, Some(Failure::OutcomeUnknown(_))) => Status::OutcomeUnknown,
            (Stage::Ended, Some(_)) => Status::Failed,
            _ => Status::Pending,
        }
    }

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
