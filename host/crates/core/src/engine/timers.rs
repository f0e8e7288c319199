//! Everything that happens at a set time is a row, ordered by that time.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{
    ActionId, AgentId, CallbackId, ChannelId, Id, IntegrationId, InteractionId, PostId, ReplyId, RoutineId,
    RuleId, RunId, SessionId, SubscriptionId, TableId, WaitId,
};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table, Transaction};

use super::{Context, Effect, Engine, Setback, change, eras};
use crate::access;
use crate::consumers::{routines, subscriptions, waits};
use crate::intake::integrations;
use crate::places::{chats, mobs};
use crate::work::{actions, chains, outbox, questions, runs, sessions, tables};

const TIMERS: Table<(Time, u128), Timer> = Table::new("timers");

/// So that a backlog, as after downtime, shares the engine with requests.
const TIMERS_PER_BATCH: usize = 1000;
/// Sleeps do not follow the wall clock when it is set, or the machine suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// The engine sees the clock this often even when idle, so that it can tell a jump from a quiet spell.
const LONGEST_QUIET: Duration = eras::TOLERANCE.checked_div(3).unwrap();
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Timer {
    WaitDeadline(WaitId),
    EndSecretOverlap(IntegrationId),
    ForgetAnswer(u128),
    ActionDeadline(ActionId),
    PurgeTable(TableId),
    PurgeSession(SessionId),
    PurgeAgent(AgentId),
    LeaseEnd(RunId),
    RunStale(RunId),
    Occurrence(RoutineId),
    QuestionDeadline(InteractionId),
    CallbackDue(CallbackId),
    ReplyDue(ReplyId),
    Beat(RuleId),
    PurgeChannel(ChannelId),
    PurgePost(PostId),
    ForgetRequest(WaitId),
    SubscriptionEnd(SubscriptionId),
    SignInEnd(u128),
    ForgetTrail(u128),
    ReleaseHeld(AgentId),
    /// Fires the timer with this key before it is due, since the clock has gone back from `clock_was`.
    Early {
        key: (Time, u128),
        clock_was: Time,
    },
}

impl Timer {
    pub(crate) fn set(self, cx: &mut Context, due: Time) {
        TIMERS.put(cx.rows, &self.key(due), &self);
        cx.cause(Effect::TimerSet(due));
    }

    pub(crate) fn cancel(self, cx: &mut Context, due: Time) {
        TIMERS.delete(cx.rows, &self.key(due));
    }

    fn key(self, due: Time) -> (Time, u128) {
        match self {
            Self::WaitDeadline(id) => (due, id.bits()),
            Self::EndSecretOverlap(id) => (due, id.bits()),
            Self::ForgetAnswer(slot) => (due, slot),
            Self::ActionDeadline(id) => (due, id.bits()),
            Self::PurgeTable(id) => (due, id.bits()),
            Self::PurgeSession(id) => (due, id.bits()),
            Self::PurgeAgent(id) => (due, id.bits()),
            Self::LeaseEnd(id) => (due, id.bits()),
            // Inverted, to keep it apart from the same run's lease.
            Self::RunStale(id) => (due, !id.bits()),
            Self::Occurrence(id) => (due, id.bits()),
            Self::QuestionDeadline(id) => (due, id.bits()),
            Self::CallbackDue(id) => (due, id.bits()),
            Self::ReplyDue(id) => (due, id.bits()),
            Self::Beat(id) => (due, id.bits()),
            Self::PurgeChannel(id) => (due, id.bits()),
            Self::PurgePost(id) => (due, id.bits()),
            Self::ForgetRequest(id) => (due, !id.bits()),
            Self::SubscriptionEnd(id) => (due, id.bits()),
            Self::SignInEnd(digest) => (due, digest),
            Self::ForgetTrail(key) => (due, key),
            Self::ReleaseHeld(id) => (due, !id.bits()),
            Self::Early { key: (_, subject), .. } => (due, subject),
        }
    }

    pub(super) fn fire(self, cx: &mut Context, due: Time) -> Result<()> {
        match self {
            Self::WaitDeadline(id) => waits::reach_deadline(cx, id)?,
            Self::EndSecretOverlap(id) => integrations::drop_retired_secrets(cx, id, due),
            Self::ForgetAnswer(slot) => change::forget_answer(cx, slot),
            Self::ActionDeadline(id) => actions::reach_deadline(cx, id)?,
            Self::PurgeTable(id) => tables::rows::purge(cx, id)?,
            Self::PurgeSession(id) => sessions::purge(cx, id)?,
            Self::PurgeAgent(id) => sessions::purge_agent(cx, id)?,
            Self::LeaseEnd(id) => runs::reach_lease_end(cx, id)?,
            Self::RunStale(id) => runs::go_stale(cx, id)?,
            Self::Occurrence(id) => routines::reach_occurrence(cx, id)?,
            Self::QuestionDeadline(id) => questions::reach_deadline(cx, id)?,
            Self::CallbackDue(id) => outbox::fall_due(cx, id)?,
            Self::ReplyDue(id) => chats::replies::fall_due(cx, id)?,
            Self::Beat(id) => mobs::reach_schedule(cx, id)?,
            Self::PurgeChannel(id) => mobs::posts::purge_channel(cx, id)?,
            Self::PurgePost(id) => mobs::posts::purge_post(cx, id)?,
            Self::ForgetRequest(id) => waits::forget_request(cx, id)?,
            Self::SubscriptionEnd(id) => subscriptions::lapse(cx, id),
            Self::SignInEnd(digest) => access::sign_ins::end(cx, digest),
            Self::ForgetTrail(key) => chains::forget_trail(cx, key),
            Self::ReleaseHeld(id) => runs::release_held(cx, id)?,
            Self::Early { key, clock_was } => fire_early(cx, key, clock_was)?,
        }
        Ok(())
    }
}

/// Lets each timer keep the time that it had left, where waiting for the clock would more than double that.
///
/// The timer itself stays where its record can cancel it, and where it is right if the clock comes back.
pub(super) fn follow_setback(cx: &mut Context, setback: Setback) -> Result<()> {
    let soon = setback.from - eras::TOLERANCE..setback.from + setback.length();
    let timers = TIMERS.scan(cx.rows, (cx.now, 0).., Order::Asc).collect::<Result<Vec<_>>>()?;
    for (key @ (due, _), timer) in timers {
        match timer {
            Timer::Occurrence(id) => routines::Routine::reschedule(cx, id)?,
            // These were set before the clock was ahead, so they are right as they are.
            Timer::WaitDeadline(id) if id.created_at() <= cx.now => {}
            Timer::QuestionDeadline(id) if id.created_at() <= cx.now => {}
            _ if soon.contains(&due) => {
                Timer::Early { key, clock_was: setback.from }.set(cx, due - setback.length());
            }
            _ => {}
        }
    }
    Ok(())
}

/// Does nothing if the timer has been cancelled, or the clock has come back.
fn fire_early(cx: &mut Context, key @ (due, _): (Time, u128), clock_was: Time) -> Result<()> {
    let Some(timer) = TIMERS.get(cx.rows, &key)?.filter(|_| cx.now < clock_was) else { return Ok(()) };
    TIMERS.delete(cx.rows, &key);
    timer.fire(cx, due)
}

pub(super) fn next_due(rows: &dyn Rows) -> Result<Option<Time>> {
    Ok(TIMERS.first(rows, .., Order::Asc)?.map(|((due, _), _)| due))
}

/// Removes timers that are due, for the caller to fire.
pub(super) fn take_due(rows: &mut Transaction, now: Time) -> Result<Vec<(Time, Timer)>> {
    let due = TIMERS
        .scan(rows, ..=(now, u128::MAX), Order::Asc)
        .take(TIMERS_PER_BATCH)
        .collect::<Result<Vec<_>>>()?;
    due.iter().for_each(|(key, _)| TIMERS.delete(rows, key));
    rows.keep();
    Ok(due.into_iter().map(|((due, _), timer)| (due, timer)).collect())
}

pub(super) async fn fire_on_time(engine: &Engine) {
    let (mut next_due, mut last_tick) = (engine.notices().next_due.subscribe(), engine.now());
    loop {
        let now = engine.now();
        let pause = next_due.borrow_and_update().map_or(LONGEST_SLEEP, |due| due.since(now));
        if pause.is_zero() || !(last_tick..last_tick + LONGEST_QUIET).contains(&now) {
            last_tick = now;
            if engine.tick().await.is_err() {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        } else {
            _ = tokio::time::timeout(pause.min(LONGEST_SLEEP), next_due.changed()).await;
        }
    }
}
