//! Runs that are refused for one reason again and again, which share one record with a count.

use wakeline_base::error::Result;
use wakeline_base::ids::{Id, RunId};

use super::{NewRun, RUNS, Reason, Run, admission};
use crate::access::agents::Agent;
use crate::engine::Context;
use crate::work::chains;

/// Adds one to an earlier record, if all that has happened to it is a refusal for this reason.
fn repeat(cx: &mut Context, earlier: Option<RunId>, reason: Reason) -> Result<Option<Run>> {
    let Some(mut run) = earlier.map(|id| RUNS.get(cx.rows, &id)).transpose()?.flatten() else {
        return Ok(None);
    };
    match &mut run.history[..] {
        [refusal] if refusal.reason == Some(reason) => refusal.at = cx.now,
        _ => return Ok(None),
    }
    run.repeats = run.repeats.saturating_add(1);
    run.save(cx);
    Ok(Some(run))
}

/// Admits or refuses a schedule's occurrence. `last` is the schedule's latest record, and `refusal` is a
/// reason that the schedule has found itself.
pub(crate) fn occur(
    cx: &mut Context,
    agent: &Agent,
    last: Option<RunId>,
    refusal: Option<Reason>,
    record: impl FnOnce(&mut Context) -> Result<Run>,
) -> Result<Run> {
    let refusal =
        refusal.map_or_else(|| admission::refusal(cx, agent, agent.id.bits()), |it| Ok(Some(it)))?;
    if let Some(run) = refusal.map(|reason| repeat(cx, last, reason)).transpose()?.flatten() {
        return Ok(run);
    }
    let mut run = record(cx)?;
    match refusal {
        None => run.admit(cx)?,
        Some(Reason::Overlap) => run.skip(cx, Reason::Overlap)?,
        Some(reason) => run.suppress(cx, reason)?,
    }
    Ok(run)
}

impl NewRun {
    /// Records the run and submits it for admission. A chain that has reached its limit leaves one record in a
    /// session, however many more messages it brings there.
    pub(crate) fn submit(self, cx: &mut Context) -> Result<Run> {
        let link = self.cause.map(|cause| chains::link_of(cx.rows, cause.event)).transpose()?.flatten();
        let session = self.session.id;
        let spent = match link {
            Some(link) if link.chain.is_spent(cx.rows)? => Some(link.chain),
            _ => None,
        };
        let earlier = spent.map(|chain| chain.suppressed_in(cx.rows, session)).transpose()?.flatten();
        if let Some(run) = repeat(cx, earlier, Reason::AgentLoop)? {
            return Ok(run);
        }
        let mut run = self.record(cx)?;
        run.admit(cx)?;
        spent.iter().for_each(|chain| chain.note_suppressed(cx, session, run.id));
        Ok(run)
    }
}
