//! The loop of a chore that reads the log behind the engine, for whatever costs too much to be in it.

use std::collections::HashMap;
use std::hash::Hash;
use std::mem;
use std::time::Duration;

use futures_util::future::try_join_all;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};

use super::{Command, Engine, Snapshot};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// After this the order is drawn up again, so that a cheap laggard is never far from its turn.
const STEPS_PER_ROUND: u64 = 300_000;

/// What is known of a laggard and not worth a commit: after a restart it is found out again.
#[derive(Clone, Copy, Default)]
pub(crate) struct Standing {
    /// Nothing from its stored cursor up to here concerns it.
    pub(crate) clear_to: Cursor,
    steps_spent: u64,
}

/// One look at the log, in which those that have had the least so far go first.
pub(crate) struct Round<I, R> {
    last: HashMap<I, Standing>,
    standings: HashMap<I, Standing>,
    steps: u64,
    pub reports: Vec<R>,
    pub(crate) has_work_left: bool,
}

impl<I: Copy + Eq + Hash, R> Round<I, R> {
    fn after(last: HashMap<I, Standing>) -> Self {
        Self { last, standings: HashMap::new(), steps: 0, reports: Vec::new(), has_work_left: false }
    }

    pub(crate) fn line_up<L>(&self, laggards: impl Iterator<Item = Result<(I, L)>>) -> Result<Vec<(I, L)>> {
        let mut line = laggards.collect::<Result<Vec<_>>>()?;
        line.sort_by_cached_key(|(id, _)| self.last.get(id).map(|standing| standing.steps_spent));
        Ok(line)
    }

    /// Gives the cursor from which a laggard goes on.
    pub(crate) fn enter(&mut self, id: I, stored: Cursor) -> Cursor {
        let last = self.last.get(&id).copied().unwrap_or_default();
        let clear_to = last.clear_to.max(stored);
        self.standings.insert(id, Standing { clear_to, ..last });
        clear_to
    }

    /// For one that has work to do, which is otherwise left for the next round.
    pub(crate) fn grants_turn(&mut self) -> bool {
        let is_over = self.steps >= STEPS_PER_ROUND;
        self.has_work_left |= is_over;
        !is_over
    }

    pub(crate) fn charge(&mut self, id: I, steps: u64) -> &mut Standing {
        self.steps += steps;
        let standing = self.standings.entry(id).or_default();
        standing.steps_spent += steps;
        standing
    }
}

/// Plays a round after each commit, but only while something lags.
pub(crate) async fn follow_log<I: Copy + Eq + Hash + Send + 'static, R: Command>(
    engine: &Engine,
    play: impl Fn(&Snapshot, &mut Round<I, R>) -> Result<()> + Copy + Send + 'static,
) {
    let (mut commits, mut laggards) = (engine.notices().commits(), engine.notices().laggards());
    let mut standings = HashMap::new();
    loop {
        commits.mark_unchanged();
        laggards.mark_unchanged();
        let round = async {
            let mut round = Round::after(mem::take(&mut standings));
            let round = engine.read_once(move |at| play(at, &mut round).map(|()| round)).await?;
            try_join_all(round.reports.into_iter().map(|report| engine.submit(report))).await?;
            standings = round.standings;
            Ok::<_, Error>(round.has_work_left)
        };
        match round.await {
            Ok(true) => {}
            Ok(false) if standings.is_empty() => _ = laggards.changed().await,
            Ok(false) => _ = commits.changed().await,
            Err(error) => {
                tracing::error!(%error, "the log could not be followed");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}
