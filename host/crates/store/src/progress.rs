//! Logs how far a migration has come.

use std::time::{Duration, Instant};

const BETWEEN_LINES: Duration = Duration::from_secs(2);

/// Logs a line when some work begins, from time to time while it goes on, and when it stops.
pub struct Progress {
    work: &'static str,
    done: u64,
    total: Option<u64>,
    logged_at: Instant,
}

impl Progress {
    /// Begins some work on this many rows, if that is known.
    pub fn new(work: &'static str, total: Option<u64>) -> Self {
        let progress = Self { work, done: 0, total, logged_at: Instant::now() };
        progress.log();
        progress
    }

    /// Counts some more rows as done.
    pub fn advance(&mut self, rows: u64) {
        self.done += rows;
        if self.logged_at.elapsed() >= BETWEEN_LINES {
            self.logged_at = Instant::now();
            self.log();
        }
    }

    fn log(&self) {
        tracing::info!(rows_done = self.done, rows_in_all = self.total, "{}", self.work);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.log();
    }
}
