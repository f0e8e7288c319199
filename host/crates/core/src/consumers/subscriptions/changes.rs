//! Every step that a subscription can take.

use std::time::Duration;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{KeyId, SubscriptionId};
use wakeline_base::limits;
use wakeline_base::time::Time;

use super::{DeliveryError, Feed, PROGRESS, Progress, Subscription};
use crate::access::{Caller, Change, DirectoryRecord};
use crate::engine::{Command, Context, Effect, Timer, Topic};
use crate::work::outbox::Subscriber;

/// Makes a subscription, or refreshes it.
#[derive(Clone)]
pub struct Subscribe {
    /// The id that is derived from the request, so that a refresh names the same subscription.
    pub id: SubscriptionId,
    /// The caller's key. Revoking it ends the subscription.
    pub key: KeyId,
    /// The events to deliver.
    pub feed: Feed,
    /// The address to deliver to, with its signing secret.
    pub subscriber: Subscriber,
    /// A fingerprint of the secret, which shows whether a refresh has changed it.
    pub secret_print: u128,
    /// A random number for the ids of messages. A refresh keeps the earlier one.
    pub nonce: u128,
    /// How long the subscription lasts unless it is refreshed.
    pub lasts: Duration,
    /// The cursor at which a new subscription starts. A live one goes on from where it is.
    pub start: Cursor,
}

impl Change for Subscribe {
    /// The output is the time of expiry, and the earlier progress if the subscription was live.
    type Output = (Time, Option<Progress>);

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Self::Output> {
        let Self { id, key, feed, subscriber, secret_print, nonce, lasts, start } = self;
        let (principal, expires_at) = (caller.id(), cx.now + lasts);
        let mut new = Subscription {
            id,
            principal,
            key,
            feed,
            subscriber,
            secret_print,
            former: None,
            nonce,
            created_at: cx.now,
            expires_at: Some(expires_at),
        };
        let stood = PROGRESS.get(cx.rows, &id)?;
        match cx.directory.subscriptions.get(&id).cloned() {
            Some(old) => {
                old.expires_at.iter().for_each(|&end| Timer::SubscriptionEnd(id).cancel(cx, end));
                let rotated = || (old.subscriber.clone(), cx.now + limits::SUBSCRIPTION_OVERLAP);
                new.former = (old.secret_print != secret_print).then(rotated).or(old.former.clone());
                (new.nonce, new.created_at) = (old.nonce, old.created_at);
            }
            None => check_quota(cx, caller)?,
        }
        new.save(cx);
        let progress = stood.unwrap_or(Progress { cursor: start, ..Progress::default() });
        PROGRESS.put(cx.rows, &id, &Progress { is_suspended: false, ..progress });
        Timer::SubscriptionEnd(id).set(cx, expires_at);
        cx.cause_all([Effect::notice_on(Topic::Subscriptions), Effect::notice(id)]);
        Ok((expires_at, stood))
    }
}

pub(super) fn check_quota(cx: &Context, caller: &Caller) -> Result<()> {
    let most = limits::SUBSCRIPTIONS_PER_PRINCIPAL;
    if cx.directory.subscriptions.values().filter(|it| it.principal == caller.id()).count() < most {
        return Ok(());
    }
    let message = format!("a person or an agent may have {most} subscriptions; end some, or let them lapse");
    Err(Error::new(Kind::OverQuota, "subscriptions", message))
}

/// Ends a subscription that the caller may see.
#[derive(Clone)]
pub struct Unsubscribe(pub SubscriptionId);

impl Change for Unsubscribe {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        super::visible(&cx.directory, caller, self.0)?;
        lapse(cx, self.0);
        Ok(())
    }
}

pub(crate) fn lapse(cx: &mut Context, id: SubscriptionId) {
    let Some(subscription) = cx.directory.subscriptions.get(&id).cloned() else { return };
    subscription.delete(cx);
    PROGRESS.delete(cx.rows, &id);
    subscription.expires_at.iter().for_each(|&end| Timer::SubscriptionEnd(id).cancel(cx, end));
    cx.cause(Effect::notice(id));
}

/// Records the result of an attempt to advance a subscription.
#[derive(Clone)]
pub struct RecordProgress {
    /// The subscription that was attempted.
    pub id: SubscriptionId,
    /// This distinguishes the subscription from one that has since been made under the same id.
    pub nonce: u128,
    /// The [`Progress::resumptions`] when the attempt began.
    pub resumptions: u32,
    /// What came of the attempt.
    pub advance: Advance,
}

/// The result of one attempt to advance a subscription.
#[derive(Clone)]
pub enum Advance {
    /// Nothing matches up to here.
    Clear(Cursor),
    /// The message that stands for everything up to here was acknowledged.
    Delivered(Cursor),
    /// The subscriber will never accept the message at this cursor, so it is skipped.
    Refused(Cursor),
    /// The message at this cursor could not be delivered, and may be tried again.
    Failed(Cursor, DeliveryError),
    /// The subscription must end, unless it has been refreshed and so no longer expires at this time.
    Terminated(Option<Time>),
    /// A lasting subscription must stop where it stands.
    Suspended(DeliveryError),
}

impl Command for RecordProgress {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        let Self { id, nonce, resumptions, advance } = self;
        let Some(subscription) = cx.directory.subscriptions.get(&id).filter(|it| it.nonce == nonce) else {
            return Ok(());
        };
        let old = subscription.progress(cx.rows)?;
        if old.resumptions != resumptions {
            return Ok(());
        }
        let failing = |failure| Some((failure, old.failing.map_or(cx.now, |(_, since)| since)));
        let past = |cursor| Progress { cursor, failures: 0, ..old };
        let failures = old.failures + 1;
        let is_suspended = failures.is_multiple_of(limits::SUBSCRIPTION_FAILURES);
        let is_last_round = is_suspended && failures > limits::SUBSCRIPTION_FAILURES;
        let new = match advance {
            // The event that failed is no longer to be sent, so the next failure begins a new outage.
            Advance::Clear(cursor) if subscription.is_lasting() => Progress { failing: None, ..past(cursor) },
            Advance::Clear(cursor) => past(cursor),
            Advance::Delivered(cursor) => {
                Progress { delivered_at: Some(cx.now), failing: None, ..past(cursor) }
            }
            Advance::Refused(cursor) => Progress { failing: failing(DeliveryError::Http4xx), ..past(cursor) },
            Advance::Suspended(failure) => Progress { is_suspended: true, failing: failing(failure), ..old },
            Advance::Failed(_, failure) if subscription.is_lasting() => {
                // The count keeps the server's own downtime from passing for the service's.
                let is_suspended = failures >= limits::LASTING_FAILURES
                    && old.failing.is_some_and(|(_, since)| since + limits::LASTING_OUTAGE <= cx.now);
                Progress { failures, is_suspended, failing: failing(failure), ..old }
            }
            // The event is skipped, since one that the subscriber always fails on would otherwise block the
            // rest permanently.
            Advance::Failed(cursor, failure) if is_last_round && failure.may_be_the_events_fault() => {
                Progress { failing: failing(failure), ..past(cursor) }
            }
            Advance::Failed(_, failure) => {
                Progress { failures, is_suspended, failing: failing(failure), ..old }
            }
            Advance::Terminated(expires_at) => {
                if subscription.expires_at == expires_at {
                    lapse(cx, id);
                }
                return Ok(());
            }
        };
        PROGRESS.put(cx.rows, &id, &new);
        Ok(())
    }
}
