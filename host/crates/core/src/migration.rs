//! Brings a store from an older format to this one, before the server takes requests.
//!
//! A commit holds some rows' changes and how far the walk has come, so a migration goes on from there after a
//! crash, and several nodes can do it at once.

use wakeline_base::error::Result;
use wakeline_store::{MIGRATION, Migration, Progress};

use crate::engine::{Command, Context, Engine, Position, Walk};
use crate::wiring::MIGRATIONS;

/// Migrates the store, and returns once it is in this release's format.
pub async fn run(engine: &Engine) -> Result<()> {
    if engine.read(|at| MIGRATION.get(&*at.rows, &())).await?.is_some() {
        let mut progress = Progress::new("migrating the store's records to this release's format", None);
        while let Some(rows) = engine.submit(Advance).await? {
            progress.advance(rows);
        }
    }
    Ok(())
}

#[derive(Clone)]
struct Advance;

impl Command for Advance {
    /// The output is how many rows it read, unless nothing was left to do.
    type Output = Option<u64>;

    fn apply(self, cx: &mut Context) -> Result<Option<u64>> {
        let Some(Migration { from, step, after }) = MIGRATION.get(cx.rows, &())? else { return Ok(None) };
        let Some(migrate) = MIGRATIONS.get((from as usize).wrapping_sub(1)) else {
            MIGRATION.delete(cx.rows, &());
            return Ok(None);
        };
        let (mut walk, before) = (Walk::resume(Position { step, after }), cx.rows.work());
        migrate(cx, &mut walk)?;
        let next = match walk.rest() {
            None => Migration { from: from + 1, step: 0, after: None },
            Some(Position { step, after }) => Migration { from, step, after },
        };
        MIGRATION.put(cx.rows, &(), &next);
        Ok(Some(cx.rows.work().rows_read - before.rows_read))
    }
}
