//! Limits what one command, and one commit, may cost the writer.
//!
//! Work is counted in steps of about a tenth of a microsecond, never timed, so that the same commands always
//! have the same outcome. Work that can be large checks the budget as it goes, and leaves the rest for later.

use wakeline_store::Work;

/// A command may spend about ten milliseconds. A batch also takes no more commands once it has spent this much.
pub(crate) const COMMAND_STEPS: u64 = 100_000;

const STEPS_PER_LOCAL_LOOKUP: u64 = 20;
/// A round trip takes longer than this, but a commit to a remote database is allowed to take longer too.
const STEPS_PER_REMOTE_LOOKUP: u64 = 150;
const STEPS_PER_ROW_READ: u64 = 10;
const STEPS_PER_ROW_WRITTEN: u64 = 30;
const BYTES_READ_PER_STEP: u64 = 64;
const BYTES_WRITTEN_PER_STEP: u64 = 32;

#[derive(Clone, Copy)]
pub(super) struct CommandBudget {
    pub(super) steps: u64,
    steps_per_lookup: u64,
}

impl CommandBudget {
    pub(super) fn new(steps: u64, is_store_remote: bool) -> Self {
        let steps_per_lookup = if is_store_remote { STEPS_PER_REMOTE_LOOKUP } else { STEPS_PER_LOCAL_LOOKUP };
        Self { steps, steps_per_lookup }
    }

    pub(super) fn cost_of(self, work: Work) -> u64 {
        work.lookups * self.steps_per_lookup
            + work.rows_read * STEPS_PER_ROW_READ
            + work.rows_written * STEPS_PER_ROW_WRITTEN
            + work.bytes_read / BYTES_READ_PER_STEP
            + work.bytes_written / BYTES_WRITTEN_PER_STEP
    }
}
