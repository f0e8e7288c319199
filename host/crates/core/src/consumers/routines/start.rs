//! Turns a trigger that has fired into a run in the ledger.

use std::borrow::Cow;
use std::sync::Arc;

use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id, RoutineId};
use wakeline_base::text;

use super::{EventTrigger, Routine, Trigger};
use crate::access::agents::Agent;
use crate::access::grants::Mode;
use crate::access::{Envelope, Viewer};
use crate::consumers::dispatch::{Allowance, Matcher, Verdict};
use crate::engine::{Context, Snapshot};
use crate::events::filters::{Budget, Fault};
use crate::events::{Origin, Selection, log};
use crate::places::chats::Room;
use crate::work::runs::{
    BurstEvent, Cause, Lane, NewRun, Reason, RoutineLane, Run, Source, Venue, {self},
};
use crate::work::sessions::Session;
use crate::work::sessions::messages::{Role, StoredMessage};

/// An event that a trigger matched, or failed on.
#[derive(Clone)]
pub(crate) struct Firing {
    pub(crate) cause: Cause,
    payload_bytes: usize,
    /// The concurrency key, if the routine has one, or the reason why the key or the condition failed.
    key: Result<Option<String>, String>,
    /// The private chat that it came from, to which its run is confined.
    confinement: Option<Box<(Room, Venue)>>,
}

/// A routine's trigger, with the viewer that decides which events it may see.
pub(super) struct Judge<'a> {
    pub(super) trigger: Cow<'a, EventTrigger>,
    pub(super) viewer: Viewer,
}

impl EventTrigger {
    /// Returns whether the trigger ignores the assistant's own messages. A routine that answers in a chat
    /// would otherwise start itself again.
    pub(super) fn refuses_echoes(&self) -> bool {
        !self.filter.mentions("from_self")
    }

    fn key_of(&self, event: &Envelope, budget: &mut Budget) -> Result<Option<String>, Fault> {
        let Some(formula) = &self.concurrency_key else { return Ok(None) };
        Ok(Some(formula.evaluate(&self.filter, event, budget)?.plain_text().to_owned()))
    }
}

impl Matcher for Judge<'_> {
    type Match = Firing;

    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    fn selection(&self) -> Selection {
        self.trigger.filter.selection()
    }

    fn reads_payload(&self) -> bool {
        self.trigger.concurrency_key.is_some() || self.trigger.filter.reads_payload()
    }

    fn judge(&self, event: &Envelope, allowance: &mut Allowance) -> Verdict<Firing> {
        let (trigger, origin) = (&self.trigger, &event.facts.origin);
        let integration = origin.integration().filter(|id| trigger.sources.contains(id));
        let is_echo = matches!(origin, Origin::Chat { chat, .. } if chat.from_self);
        if integration.is_none() || is_echo && trigger.refuses_echoes() {
            return Verdict::Miss;
        }
        let (part, key) = match allowance.evaluate(|budget| trigger.filter.takes_strictly(event, budget)) {
            Some(Ok(false)) => return Verdict::Miss,
            Some(Ok(true)) => {
                ("`concurrency_key`", allowance.evaluate(|budget| trigger.key_of(event, budget)))
            }
            failed => ("the condition", failed.map(|failed| failed.map(|_| None))),
        };
        let Some(key) = key else { return Verdict::Undecided };
        let key = key.map_err(|fault| format!("{part} failed on {}: {fault}", event.id));
        let confinement = match origin {
            // No run is recorded, since nobody could be shown the failure.
            _ if origin.is_private() && key.is_err() => return Verdict::Miss,
            Origin::Chat { integration, chat } if origin.is_private() => {
                Some((Room::of(*integration, chat), chat.venue()).into())
            }
            _ => None,
        };
        Verdict::Match(Firing {
            cause: Cause { event: event.id, integration },
            payload_bytes: event.payload().text().len(),
            key,
            confinement,
        })
    }
}

impl Routine {
    pub(super) fn fire(
        &self,
        cx: &mut Context,
        Firing { cause, payload_bytes, key, confinement }: Firing,
    ) -> Result<()> {
        let key = match key {
            Ok(key) => key,
            Err(why) => {
                let session = self.new_session(cx)?;
                let mut run = self.record_run(cx, session, Some(cause), self.lane_for(None))?;
                return run.fail(cx, Reason::TriggerConditionError, why);
            }
        };
        let (mut lane, (room, venue)) = (self.lane_for(key.as_deref()), confinement.map(|it| *it).unzip());
        // A run from a private chat queues, bursts and supersedes only with others from the same chat.
        let chat = room.map(|room| room.session_of(cx, self.agent)).transpose()?;
        chat.iter().for_each(|chat| lane.lane = lane.lane.within(chat.id));

        let arrival = BurstEvent { cause, payload_bytes, venue: venue.unwrap_or_default() };
        if runs::join_burst(cx, lane.lane, &arrival, self.policy.debounce)? {
            return Ok(());
        }
        let mut run = match chat {
            // Its prompt stays out of the chat's thread.
            Some(chat) => {
                NewRun { venue: arrival.venue.clone(), ..self.new_run(chat, Some(cause), lane) }.record(cx)?
            }
            None => {
                let session = self.session_for(cx, lane.lane)?;
                self.record_run(cx, session, Some(cause), lane)?
            }
        };
        if self.policy.supersede {
            run.supersede_earlier(cx)?;
        }
        match self.policy.debounce {
            Some(debounce) => run.open_burst(cx, &arrival, debounce),
            None => run.admit(cx),
        }
    }

    fn lane_for(&self, key: Option<&str>) -> RoutineLane {
        RoutineLane { routine: self.id, key: key.map(text::excerpt), lane: Lane::of_routine(self.id, key) }
    }

    fn agent(&self, cx: &Context) -> Result<Arc<Agent>> {
        cx.directory.agents.get(&self.agent).cloned().ok_or_else(|| self.agent.not_found())
    }

    fn new_session(&self, cx: &mut Context) -> Result<Session> {
        Ok(Session::for_run(cx, &*self.agent(cx)?, Some(self.id)))
    }

    fn session_for(&self, cx: &mut Context, lane: Lane) -> Result<Session> {
        match self.policy.keep_session {
            true => Session::kept_for(cx, &*self.agent(cx)?, self.id, lane.bits()),
            false => self.new_session(cx),
        }
    }

    fn record_run(
        &self,
        cx: &mut Context,
        session: Session,
        cause: Option<Cause>,
        lane: RoutineLane,
    ) -> Result<Run> {
        let message = StoredMessage::new(cx, session.id, Role::Routine, self.prompt.clone());
        let run = self.new_run(session, cause, lane).record(cx)?;
        StoredMessage { run_id: Some(run.id), event_id: cause.map(|cause| cause.event), ..message }
            .save(cx)?;
        Ok(run)
    }

    fn new_run(&self, session: Session, cause: Option<Cause>, routine_lane: RoutineLane) -> NewRun {
        let source = if cause.is_some() { Source::Routine } else { Source::Schedule };
        let prompt = Some(self.prompt.clone());
        NewRun {
            prompt,
            routine_lane: Some(routine_lane),
            cause,
            ..NewRun::new(session, source, Mode::Background)
        }
    }
}

/// Returns the lane in which the routine, as it is now, would queue a run for an event, or `None` if its key
/// fails on that event.
pub(crate) fn lane_for_event(at: &Snapshot, id: RoutineId, event: EventId) -> Result<Option<RoutineLane>> {
    let Some((routine, event)) = super::get(&*at.rows, id)?.zip(log::get(&*at.rows, event)?) else {
        return Ok(None);
    };
    let judged = routine.watch().zip(routine.viewer(&at.directory)?.open(&*at.rows, event)?);
    let key =
        judged.and_then(|(event_trigger, event)| event_trigger.key_of(&event, &mut Budget::full()).ok());
    Ok(key.map(|key| routine.lane_for(key.as_deref())))
}

pub(crate) fn reach_occurrence(cx: &mut Context, id: RoutineId) -> Result<()> {
    let Some(mut routine) = super::get(cx.rows, id)? else { return Ok(()) };
    let (Trigger::Schedule(schedule), Some(due)) = (&routine.trigger, routine.next_run_at) else {
        return Ok(());
    };
    routine.schedule_for(cx, schedule.next(due, cx.now));
    routine.save(cx);

    let agent = cx.directory.agents.get(&routine.agent).cloned();
    let Some(agent) = agent.filter(|_| {
        routine.has_deployed_agent(&cx.directory) && routine.unauthorized_since(&cx.directory).is_none()
    }) else {
        return Ok(());
    };
    let overlap = cx.queue.is_busy(Lane::of_routine(id, None)).then_some(Reason::Overlap);
    let last = runs::latest_of_routine(cx.rows, id)?;
    let record = |cx: &mut Context| {
        let lane = routine.lane_for(None);
        let session = routine.session_for(cx, lane.lane)?;
        routine.record_run(cx, session, None, lane)
    };
    runs::occur(cx, &agent, last, overlap, record).map(drop)
}
