//! Brings a store from an older format to this one, before the server takes requests.
//!
//! Each step walks one table. A commit holds some rows' changes and how far the walk has come, so a migration
//! goes on from there after a crash, and several nodes can do it at once.

use std::ops::Bound;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::{Error, Result};
use wakeline_base::key::Key;
use wakeline_store::{MIGRATION, Migration, Table};

use crate::consumers::{routines, waits};
use crate::engine::{Command, Context, Engine};
use crate::places::{chats, mobs};
use crate::work::questions;

const ROWS_PER_COMMIT: usize = 256;

type Step = fn(&mut Context, &mut Walk) -> Result<()>;

/// The steps from each format to the next, starting with format 1.
const STEPS: [&[Step]; 1] = [&[
    routines::list_names,
    questions::tie_to_runs,
    waits::widen_waits_on_questions,
    chats::migration::turn_outsiders_away,
    chats::migration::share_sessions_with_outsiders,
    mobs::members::ask_for_consent,
    mobs::posts::migration::list_messages,
    mobs::posts::migration::revise_posts,
    mobs::posts::migration::revise_comments,
    mobs::posts::migration::erase_deleted,
]];

/// A step's place in its table: the last key that it has dealt with, and none before it begins or once it ends.
pub struct Walk(Option<Vec<u8>>);

impl Walk {
    /// The rows that are to be dealt with in this commit.
    pub fn next<K: Key, V: Serialize + DeserializeOwned>(
        &mut self,
        cx: &Context,
        table: &Table<K, V>,
    ) -> Result<Vec<(K, V)>> {
        let unreadable = || Error::internal("a migration's place cannot be read");
        let after = self.0.as_deref().map(|mut key| K::read(&mut key).ok_or_else(unreadable)).transpose()?;
        let keys = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let rows = table.some(cx.rows, keys, ROWS_PER_COMMIT)?;
        self.0 = rows.last().map(|(key, _)| key.to_bytes());
        Ok(rows)
    }
}

/// Returns once the store is of this release's format.
pub async fn run(engine: &Engine) -> Result<()> {
    if let Some(Migration { from, .. }) = engine.read(|at| MIGRATION.get(&*at.rows, &())).await? {
        tracing::info!(from, "migrating the store to this release's format");
        while engine.submit(Advance).await? {}
        tracing::info!("the store is migrated");
    }
    Ok(())
}

#[derive(Clone)]
struct Advance;

impl Command for Advance {
    /// Whether there may be more to do.
    type Output = bool;

    fn apply(self, cx: &mut Context) -> Result<bool> {
        let Some(Migration { from, step, after }) = MIGRATION.get(cx.rows, &())? else { return Ok(false) };
        let Some(steps) = STEPS.get((from as usize).wrapping_sub(1)) else {
            MIGRATION.delete(cx.rows, &());
            return Ok(false);
        };
        let next = match steps.get(step) {
            None => Migration { from: from + 1, step: 0, after: None },
            Some(take_step) => {
                let mut walk = Walk(after);
                take_step(cx, &mut walk)?;
                Migration { from, step: step + usize::from(walk.0.is_none()), after: walk.0 }
            }
        };
        MIGRATION.put(cx.rows, &(), &next);
        Ok(true)
    }
}
