//! Fires each schedule rule at its interval.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{MemberId, RuleId, RunId};
use wakeline_base::time::Time;
use wakeline_store::Table;

use super::rules::{Rule, Schedule};
use crate::access::agents::AgentState;
use crate::access::grants::Mode;
use crate::engine::{Context, Timer};
use crate::work::runs::{
    NewRun, Reason, Source, State, Venue, {self},
};
use crate::work::sessions::Session;
use crate::work::sessions::messages::{Role, StoredMessage};

const BEATS: Table<RuleId, Beat> = Table::new("schedule_beats");

#[derive(Serialize, Deserialize)]
struct Beat {
    member: MemberId,
    due: Time,
    /// The latest run that was admitted.
    last_run: Option<RunId>,
    /// The latest run in the ledger, whether or not it was admitted.
    #[serde(default)]
    last_record: Option<RunId>,
}

impl Schedule {
    fn interval(&self) -> Duration {
        Duration::from_secs(u64::from(self.interval_minutes) * 60)
    }
}

impl Beat {
    fn save(&self, cx: &mut Context, id: RuleId) {
        BEATS.put(cx.rows, &id, self);
        Timer::Beat(id).set(cx, self.due);
    }
}

fn lacking<'a>(these: &'a [Rule], those: &'a [Rule]) -> impl Iterator<Item = &'a Schedule> {
    let is_among_those = |id| those.iter().filter_map(Rule::schedule).any(|other| other.id == id);
    these.iter().filter_map(Rule::schedule).filter(move |schedule| !is_among_those(schedule.id))
}

/// Stops the schedules that a member no longer has, and starts its new ones.
pub(super) fn follow(cx: &mut Context, member: MemberId, old: &[Rule], new: &[Rule]) -> Result<()> {
    for &Schedule { id, .. } in lacking(old, new) {
        if let Some(beat) = BEATS.get(cx.rows, &id)? {
            BEATS.delete(cx.rows, &id);
            Timer::Beat(id).cancel(cx, beat.due);
        }
    }
    for schedule in lacking(new, old) {
        Beat { member, due: cx.now + schedule.interval(), last_run: None, last_record: None }
            .save(cx, schedule.id);
    }
    Ok(())
}

pub(crate) fn reach_schedule(cx: &mut Context, id: RuleId) -> Result<()> {
    let (directory, beat) = (cx.directory.clone(), BEATS.get(cx.rows, &id)?);
    let Some((member, mut beat)) = beat.and_then(|beat| Some((directory.members.get(&beat.member)?, beat)))
    else {
        return Ok(());
    };
    let Some(schedule) = member.rules.iter().filter_map(Rule::schedule).find(|it| it.id == id) else {
        return Ok(());
    };
    // After downtime it fires once, and keeps its original timing. If the clock has gone back, it goes on from
    // now.
    let missed = cx.now.since(beat.due).div_duration_f64(schedule.interval()) as u32;
    beat.due = beat.due.min(cx.now) + schedule.interval() * (missed + 1);

    let agent = member.principal.agent().and_then(|agent| directory.agents.get(&agent));
    if let Some(agent) = agent.filter(|agent| agent.state == AgentState::Deployed) {
        let is_busy = beat.last_run.map_or(Ok(false), |last| runs::is_unfinished(cx.rows, agent.id, last))?;
        let refusal = (!member.reads_posts(&directory)).then_some(Reason::NoAccess);
        let refusal = refusal.or(is_busy.then_some(Reason::Overlap));
        let run = runs::occur(cx, agent, beat.last_record, refusal, |cx| {
            let session = Session::for_run(cx, agent, None);
            let message = StoredMessage::new(cx, session.id, Role::Routine, schedule.prompt.as_str().into());
            let new = NewRun {
                prompt: Some(message.text.clone()),
                venue: Venue { mob: Some(member.mob), ..Venue::default() },
                ..NewRun::new(session, Source::Schedule, Mode::Background)
            };
            let run = new.record(cx)?;
            StoredMessage { run_id: Some(run.id), ..message }.save(cx)?;
            Ok(run)
        })?;
        beat.last_run = if run.state() == State::Queued { Some(run.id) } else { beat.last_run };
        beat.last_record = Some(run.id);
    }
    beat.save(cx, id);
    Ok(())
}
