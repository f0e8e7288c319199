//! Queues a callback, records each attempt at it, and schedules its retries.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{CallbackId, EventId, InteractionId};
use wakeline_base::limits;
use wakeline_base::time::Time;

use super::{CALLBACKS, Callback, DUE, Status, Subscriber};
use crate::access::{Caller, Change};
use crate::engine::{Command, Context, Timer};
use crate::work::sessions::Session;

/// With this status, the subscriber says that it has gone permanently.
const GONE: u16 = 410;

/// One attempt to deliver a callback.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = CallbackAttempt)]
pub struct Attempt {
    /// When the attempt was made.
    pub at: Time,
    /// The HTTP status, if an answer came.
    pub status: Option<u16>,
    /// Why the attempt failed. It is null if the callback was delivered.
    pub error: Option<String>,
}

impl Subscriber {
    /// Queues a callback that carries a question's outcome to this subscriber.
    pub(crate) fn send(
        self,
        cx: &mut Context,
        session: Session,
        question: InteractionId,
        event: EventId,
    ) -> CallbackId {
        let id = cx.new_id();
        let callback = Callback {
            id,
            session,
            question,
            event,
            subscriber: self,
            status: Status::Pending,
            next_attempt_at: Some(cx.now),
            failures: 0,
            attempts: Vec::new(),
        };
        CALLBACKS.put(cx.rows, &id, &callback);
        callback.hand_to_courier(cx);
        id
    }
}

impl Callback {
    fn hand_to_courier(&self, cx: &mut Context) {
        DUE.put(cx, self.id, self.subscriber.origin());
    }
}

pub(crate) fn fall_due(cx: &mut Context, id: CallbackId) -> Result<()> {
    super::get(cx.rows, id).map(|callback| callback.hand_to_courier(cx))
}

/// Records an attempt at a callback, and schedules the next if it failed and may be retried.
#[derive(Clone)]
pub struct EndAttempt {
    /// The callback that was attempted.
    pub id: CallbackId,
    /// The time and the outcome of the attempt.
    pub attempt: Attempt,
    /// The pause that the subscriber asked for, if any.
    pub retry_after: Option<Duration>,
}

impl Command for EndAttempt {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        let Self { id, attempt, retry_after } = self;
        // Another node may have made the attempt again while this one was cut off.
        if !DUE.take(cx, id)? && attempt.error.is_some() {
            return Ok(());
        }
        let mut callback = super::get(cx.rows, id)?;
        let asked = retry_after.unwrap_or_default().min(limits::PROVIDER_PAUSE);
        let pause = super::pause_after(callback.failures, id).filter(|_| attempt.status != Some(GONE));
        (callback.status, callback.next_attempt_at) = match (&attempt.error, pause) {
            (None, _) => (Status::Delivered, None),
            (Some(_), None) => (Status::Failed, None),
            (Some(_), Some(pause)) => (Status::Pending, Some(cx.now + pause.max(asked))),
        };
        if let Some(due) = callback.next_attempt_at {
            callback.failures += 1;
            Timer::CallbackDue(id).set(cx, due);
        }
        if callback.attempts.len() == limits::CALLBACK_ATTEMPTS_SHOWN {
            callback.attempts.remove(0);
        }
        callback.attempts.push(attempt);
        CALLBACKS.put(cx.rows, &id, &callback);
        Ok(())
    }
}

/// Sends an undelivered callback now, and restarts its backoff from the shortest pause.
#[derive(Clone)]
pub struct RetryCallback(pub CallbackId);

impl Change for RetryCallback {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let callback = super::visible(cx.rows, &cx.directory, caller, self.0)?;
        if callback.status == Status::Delivered {
            return Err(Error::conflict("not_retryable", "it has been delivered"));
        }
        if let Some(due) = callback.next_attempt_at {
            Timer::CallbackDue(callback.id).cancel(cx, due);
        }
        let callback =
            Callback { status: Status::Pending, next_attempt_at: Some(cx.now), failures: 0, ..callback };
        CALLBACKS.put(cx.rows, &callback.id, &callback);
        callback.hand_to_courier(cx);
        Ok(())
    }
}
