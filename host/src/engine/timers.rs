//! Everything that happens at a set time is a row, ordered by that time.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, Effect, Engine, change};
use crate::error::Result;
use crate::ids::{
    ActionId, AgentId, CallbackId, ChannelId, Id, IntegrationId, InteractionId, PostId, ReplyId, RoutineId,
    RuleId, RunId, SessionId, SubscriptionId, TableId, WaitId,
};
use crate::page::Order;
use crate::store::{Rows, Table, Transaction};
use crate::time::Time;
use crate::{
    access, actions, chats, integrations, mobs, outbox, questions, routines, runs, sessions, subscriptions,
    tables, waits,
};

const TIMERS: Table<(Time, u128), Timer> = Table::new("timers");

/// So that a backlog, as after downtime, shares the engine with requests.
const TIMERS_PER_BATCH: usize = 1000;
/// Sleeps do not follow the wall clock when it is set, or the machine suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timer {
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
}

impl Timer {
    pub fn set(self, cx: &mut Context, due: Time) {
        TIMERS.put(cx.rows, &self.key(due), &self);
        cx.cause(Effect::TimerSet(due));
    }

    pub fn cancel(self, cx: &mut Context, due: Time) {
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
        }
    }

    pub(super) fn fire(self, cx: &mut Context) -> Result<()> {
        match self {
            Self::WaitDeadline(id) => waits::reach_deadline(cx, id)?,
            Self::EndSecretOverlap(id) => integrations::drop_retired_secrets(cx, id),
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
            Self::Beat(id) => mobs::reach_beat(cx, id)?,
            Self::PurgeChannel(id) => mobs::posts::purge_channel(cx, id)?,
            Self::PurgePost(id) => mobs::posts::purge_post(cx, id)?,
            Self::ForgetRequest(id) => waits::forget_request(cx, id)?,
            Self::SubscriptionEnd(id) => subscriptions::lapse(cx, id),
            Self::SignInEnd(digest) => access::sign_ins::end(cx, digest),
        }
        Ok(())
    }
}

pub(super) fn next_due(rows: &dyn Rows) -> Result<Option<Time>> {
    Ok(TIMERS.first(rows, .., Order::Asc)?.map(|((due, _), _)| due))
}

/// Removes timers that are due, for the caller to fire.
pub(super) fn take_due(rows: &mut Transaction, now: Time) -> Result<Vec<Timer>> {
    let due = TIMERS
        .scan(rows, ..=(now, u128::MAX), Order::Asc)
        .take(TIMERS_PER_BATCH)
        .collect::<Result<Vec<_>>>()?;
    due.iter().for_each(|(key, _)| TIMERS.delete(rows, key));
    rows.keep();
    Ok(due.into_iter().map(|(_, timer)| timer).collect())
}

pub(super) async fn fire_on_time(engine: &Engine) {
    let mut next_due = engine.notices().next_due.subscribe();
    loop {
        let pause = next_due.borrow_and_update().map(|due| due.since(engine.now()));
        match pause {
            Some(Duration::ZERO) => {
                if engine.tick().await.is_err() {
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
            Some(pause) => _ = tokio::time::timeout(pause.min(LONGEST_SLEEP), next_due.changed()).await,
            None => _ = next_due.changed().await,
        }
    }
}
