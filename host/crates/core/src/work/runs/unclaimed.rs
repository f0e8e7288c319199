//! Skips the runs that no worker has come for, which would otherwise be kept for ever.

use wakeline_base::error::Result;
use wakeline_base::ids::{Id, RunId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_base::time::Time;

use super::queue::UNFINISHED;
use super::{RUNS, Reason, Run, Stage};
use crate::engine::{Command, Context, Engine, Snapshot, moment_at};

const RUNS_PER_STEP: usize = 64;

impl Run {
    fn has_waited_since(&self, time: Time) -> bool {
        matches!(self.stage, Stage::Waiting) && self.last_step().at < time
    }
}

/// `now` is by retention's clock, so that a jump of the server's skips nothing.
pub(crate) async fn skip_unclaimed(engine: &Engine, now: Time) -> Result<()> {
    let since = now - limits::UNCLAIMED_TIME;
    for runs in engine.read(move |at| waiting_since(at, since)).await?.chunks(RUNS_PER_STEP) {
        engine.follow_up(SkipUnclaimed { runs: runs.into(), since }).await?;
    }
    Ok(())
}

fn waiting_since(at: &Snapshot, since: Time) -> Result<Vec<RunId>> {
    let (rows, mut waiting) = (&*at.rows, Vec::new());
    let too_new = RunId::first_of(moment_at(rows, since)?);
    for &agent in at.directory.agents.keys() {
        for row in UNFINISHED.scan(rows, (agent, RunId::MIN)..(agent, too_new), Order::Asc) {
            let ((_, id), _) = row?;
            waiting.extend(super::get(rows, id)?.has_waited_since(since).then_some(id));
        }
    }
    Ok(waiting)
}

#[derive(Clone)]
struct SkipUnclaimed {
    runs: Vec<RunId>,
    since: Time,
}

impl Command for SkipUnclaimed {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        for id in self.runs {
            if let Some(mut run) = RUNS.get(cx.rows, &id)?.filter(|run| run.has_waited_since(self.since)) {
                run.skip(cx, Reason::Unclaimed)?;
            }
        }
        Ok(())
    }
}
