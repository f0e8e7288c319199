//! Brings a store from an older format to this one, before the server takes requests.
//!
//! A commit holds some rows' changes and how far the walk has come, so a migration goes on from there after a
//! crash, and several nodes can do it at once.

use wakeline_base::error::Result;
use wakeline_store::{MIGRATION, Migration};

use crate::engine::{Command, Context, Engine, Position, Walk};
use crate::wiring::MIGRATIONS;

/// Migrates the store, and returns once it is in this release's format.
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
    /// The output says whether there may be more to do.
    type Output = bool;

    fn apply(self, cx: &mut Context) -> Result<bool> {
        let Some(Migration { from, step, after }) = MIGRATION.get(cx.rows, &())? else { return Ok(false) };
        let Some(migrate) = MIGRATIONS.get((from as usize).wrapping_sub(1)) else {
            MIGRATION.delete(cx.rows, &());
            return Ok(false);
        };
        let mut walk = Walk::resume(Position { step, after });
        migrate(cx, &mut walk)?;
        let next = match walk.rest() {
            None => Migration { from: from + 1, step: 0, after: None },
            Some(Position { step, after }) => Migration { from, step, after },
        };
        MIGRATION.put(cx.rows, &(), &next);
        Ok(true)
    }
}
