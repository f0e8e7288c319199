//! The loop of a chore that reads the log behind the engine, for whatever costs too much to be in it.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::{Command, Engine, Snapshot};
use crate::error::{Error, Result};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// What one look at the log came to.
pub struct Round<I, S, R> {
    /// For each laggard, what the next round should know.
    pub standings: HashMap<I, S>,
    pub reports: Vec<R>,
    pub has_work_left: bool,
}

impl<I, S, R> Default for Round<I, S, R> {
    fn default() -> Self {
        Self { standings: HashMap::new(), reports: Vec::new(), has_work_left: false }
    }
}

/// Plays a round after each commit, but only while something lags.
pub async fn follow_log<I: Send + 'static, S: Send + 'static, R: Command>(
    engine: &Engine,
    play: impl Fn(&Snapshot, &HashMap<I, S>) -> Result<Round<I, S, R>> + Copy + Send + 'static,
) {
    let (mut commits, mut laggards) = (engine.notices().commits(), engine.notices().laggards());
    let mut standings = HashMap::new();
    loop {
        commits.mark_unchanged();
        laggards.mark_unchanged();
        let round = async {
            let last = mem::take(&mut standings);
            let round = engine.read_once(move |at| play(at, &last)).await?;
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
