//! Shows how far a command has come through a store or a back-up.

use std::fs::File;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use wakeline_client::output::note;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Tells the user from time to time how many bytes are done.
pub struct Progress {
    verb: &'static str,
    pub done: u64,
    total: Option<u64>,
    reported_at: Instant,
}

impl Progress {
    pub fn new(verb: &'static str, total: Option<u64>) -> Self {
        Self { verb, done: 0, total, reported_at: Instant::now() }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if self.reported_at.elapsed() >= PROGRESS_INTERVAL {
            self.reported_at = Instant::now();
            let total = self.total.map(|total| format!(" of {}", megabytes(total))).unwrap_or_default();
            note(format_args!("{} {}{total}…", self.verb, megabytes(self.done)));
        }
    }
}

/// Reads a file, and counts its bytes as done.
pub struct ProgressReader(pub File, pub Progress);

impl Read for ProgressReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes))
    }
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}
