//! Moves a reply through its stages: queued, sending, pausing and ended.

use std::time::Duration;

use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{Id, IntegrationId, ReplyId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::Table;

use super::{PARTS, Part, REPLIES, Reply, Stage};
use crate::engine::{Command, Context, Timer, Topic};
use crate::events::MovedChat;
use crate::places::chats::{Button, state};
use crate::work::actions::{ATTEMPT_TIME, Failure};
use crate::work::outbox::{
    SendQueue, {self},
};

/// This lists the unfinished replies by thread. Only the first in each thread is sent, which keeps their order.
const UNSENT: Table<(u128, ReplyId), ()> = Table::new("unsent_replies");
/// The queue of replies whose next part is ready for the courier, by integration.
pub static DUE: SendQueue<ReplyId> =
    SendQueue::new("due_replies", "due_replies_by_target", Topic::DueReplies);

/// This minimum keeps a provider that throttles without saying for how long from being called in a loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// A part that has failed this often follows no move, so an adapter that always reports one is not called in
/// a loop.
const MOST_MOVES: usize = 16;

impl Reply {
    pub(super) fn line_up(self, cx: &mut Context) -> Result<()> {
        UNSENT.put(cx.rows, &(self.line(), self.id), &());
        if first_unsent(cx, self.line())? == Some(self.id) {
            return self.hand_to_courier(cx);
        }
        REPLIES.put(cx.rows, &self.id, &self);
        Ok(())
    }

    fn hand_to_courier(mut self, cx: &mut Context) -> Result<()> {
        self.stage = Stage::Waiting;
        REPLIES.put(cx.rows, &self.id, &self);
        DUE.put(cx, self.id, self.room()?.integration.to_string());
        Ok(())
    }

    fn conclude_attempt(mut self, cx: &mut Context, failure: Option<Failure>) -> Result<()> {
        match failure {
            Some(failure) if !matches!(failure, Failure::OutcomeUnknown(_)) => self.pause_or_end(cx, failure),
            unknown => {
                // The parts after one that may be missing are still worth having.
                PARTS.delete(cx.rows, &(self.id, self.parts_sent));
                (self.parts_sent, self.failures) = (self.parts_sent + 1, 0);
                self.failure = unknown.or(self.failure.take().filter(is_unknown));
                if self.parts_sent < self.parts { self.hand_to_courier(cx) } else { self.end(cx) }
            }
        }
    }

    /// Records that the chat has moved and queues the same part again, so that access to the new chat is
    /// checked before the send.
    fn follow_move(mut self, cx: &mut Context, moved: MovedChat) -> Result<()> {
        self.failures += 1;
        if self.failures > MOST_MOVES {
            return self.pause_or_end(cx, Failure::Refused("the chat keeps moving".into()));
        }
        state::learn_move(cx, self.room()?, &moved)?;
        self.address = Some(moved.reply_address);
        self.hand_to_courier(cx)
    }

    fn pause_or_end(mut self, cx: &mut Context, failure: Failure) -> Result<()> {
        let last_try = self.id.created_at() + limits::REPLY_TIME;
        let until = failure.pause().map(|asked| cx.now + asked.max(SHORTEST_PAUSE)).or_else(|| {
            let pause = outbox::pause_after(self.failures, self.id);
            self.failures += 1;
            let pause = pause.filter(|_| failure.allows_retry() && cx.now < last_try)?;
            Some((cx.now + pause).min(last_try))
        });
        let Some(until) = until.filter(|&until| until <= last_try) else {
            return Self { failure: Some(failure), ..self }.end(cx);
        };
        self.failure = self.failure.take().filter(is_unknown).or(Some(failure));
        self.stage = Stage::Pausing { until };
        REPLIES.put(cx.rows, &self.id, &self);
        Timer::ReplyDue(self.id).set(cx, until);
        Ok(())
    }

    fn end(mut self, cx: &mut Context) -> Result<()> {
        // Nobody can look up a private chat's replies, so the log is all that an operator has.
        if let Some(failure) = self.failure.as_ref().filter(|_| !self.is_confined) {
            let (integration, code) = (self.room()?.integration, Error::from(failure).code);
            tracing::warn!(%integration, code, "a reply may not have reached its chat");
        }
        self.stage = Stage::Ended;
        REPLIES.put(cx.rows, &self.id, &self);
        (self.parts_sent..self.parts).for_each(|part| PARTS.delete(cx.rows, &(self.id, part)));
        UNSENT.delete(cx.rows, &(self.line(), self.id));
        match first_unsent(cx, self.line())? {
            Some(next) => super::get(cx.rows, next)?.hand_to_courier(cx),
            None => Ok(()),
        }
    }
}

fn is_unknown(failure: &Failure) -> bool {
    matches!(failure, Failure::OutcomeUnknown(_))
}

fn first_unsent(cx: &Context, line: u128) -> Result<Option<ReplyId>> {
    let first = UNSENT.first(cx.rows, (line, ReplyId::MIN)..=(line, ReplyId::MAX), Order::Asc)?;
    Ok(first.map(|((_, id), ())| id))
}

/// One message of a reply, which only the courier that was given it may send.
pub struct Outgoing {
    /// The integration whose adapter sends the message.
    pub integration: IntegrationId,
    /// The adapter's own address for the chat and the thread.
    pub address: String,
    /// The text of this part, which fits the provider's limit on length.
    pub text: String,
    /// The buttons to show under the message. Only a question's last part has any.
    pub buttons: Vec<Button>,
    /// Whether the chat is not public, so that nothing about the send may be revealed.
    pub is_secret: bool,
    /// The number of this attempt, which [`EndSend`] must quote.
    pub attempt: u32,
}

/// Records that a reply's next part is about to be sent. It returns nothing if the reply is not due or may no
/// longer be sent.
#[derive(Clone)]
pub struct BeginSend(pub ReplyId);

impl Command for BeginSend {
    type Output = Option<Outgoing>;

    fn apply(self, cx: &mut Context) -> Result<Option<Outgoing>> {
        if !DUE.take(cx, self.0)? {
            return Ok(None);
        }
        let mut reply = super::get(cx.rows, self.0)?;
        let room = reply.room()?.clone();
        let address = match reply.address.clone() {
            _ if !room.welcomes(cx, reply.session.agent, reply.is_confined)? => {
                Err("the agent no longer has this chat")
            }
            _ if reply.had_grants && room.is_external(cx.rows, &cx.directory)? => {
                Err("outsiders have come into the chat since its run had the use of grants")
            }
            address => address.ok_or("the provider gave no way to answer the message"),
        };
        let address = match address {
            Ok(address) => address,
            Err(why) => return reply.pause_or_end(cx, Failure::Refused(why.into())).map(|()| None),
        };
        let part = PARTS.get(cx.rows, &(reply.id, reply.parts_sent))?;
        let Part { text, buttons } = part.ok_or_else(|| Error::internal("a reply has lost a part"))?;

        let deadline = cx.now + ATTEMPT_TIME;
        (reply.stage, reply.attempts) = (Stage::Sending { deadline }, reply.attempts + 1);
        REPLIES.put(cx.rows, &reply.id, &reply);
        Timer::ReplyDue(reply.id).set(cx, deadline);
        let (is_secret, attempt) = (reply.session.is_secret(), reply.attempts);
        Ok(Some(Outgoing { integration: room.integration, address, text, buttons, is_secret, attempt }))
    }
}

/// The outcome of an attempt that did not fail.
#[derive(Clone)]
pub enum Sent {
    /// The provider accepted the message.
    Posted,
    /// Nothing was posted, since the chat has a new id.
    Moved(MovedChat),
}

/// Records the outcome of an attempt that [`BeginSend`] began.
#[derive(Clone)]
pub struct EndSend {
    /// The reply that the message was part of.
    pub id: ReplyId,
    /// The number of the attempt. The outcome is ignored if that attempt has timed out.
    pub attempt: u32,
    /// What the adapter reported.
    pub outcome: Result<Sent, Failure>,
}

impl Command for EndSend {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        let reply = super::get(cx.rows, self.id)?;
        match reply.stage {
            Stage::Sending { deadline } if reply.attempts == self.attempt => {
                Timer::ReplyDue(reply.id).cancel(cx, deadline);
                match self.outcome {
                    Ok(Sent::Moved(moved)) => reply.follow_move(cx, moved),
                    outcome => reply.conclude_attempt(cx, outcome.err()),
                }
            }
            // Its deadline came first, and the reply has moved on.
            _ => Ok(()),
        }
    }
}

pub(crate) fn fall_due(cx: &mut Context, id: ReplyId) -> Result<()> {
    let reply = super::get(cx.rows, id)?;
    match reply.stage {
        Stage::Sending { .. } => reply.conclude_attempt(cx, Some(Failure::interrupted())),
        Stage::Pausing { .. } => reply.hand_to_courier(cx),
        Stage::Waiting | Stage::Ended => Ok(()),
    }
}
