//! A command's standard error, on its way into the run's trace. The command never waits for it.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde_json::json;
use tokio::sync::{Mutex, Notify};
use wakeline_base::limits;

use super::lease::{
    Lease, {self},
};
use super::pipe::Pipe;
use crate::output::note;

/// Well within a request's body, even if every byte needs escaping.
const BATCH_BYTES: usize = 64 * 1024;
const BATCH_PAUSE: Duration = Duration::from_millis(250);
/// Of the end, for the message of a failure.
const ENDING_BYTES: usize = 2000;

pub(crate) struct Trace<'a> {
    lease: &'a Lease<'a>,
    pipe: Pipe,
    unsent: RefCell<Vec<u8>>,
    ending: RefCell<Vec<u8>>,
    /// How much more could fit in a trace.
    room: Cell<usize>,
    written: Notify,
    /// Keeps the batches in order.
    sending: Mutex<()>,
}

impl<'a> Trace<'a> {
    pub(super) fn new(lease: &'a Lease<'a>, pipe: Pipe) -> Self {
        Self {
            lease,
            pipe,
            unsent: RefCell::default(),
            ending: RefCell::default(),
            room: limits::TRACE_BYTES.into(),
            written: Notify::new(),
            sending: Mutex::new(()),
        }
    }

    pub(super) async fn collect(&self) {
        self.pipe.follow(|chunk| self.add(chunk)).await;
    }

    fn add(&self, chunk: &[u8]) {
        let fitting = &chunk[..chunk.len().min(self.room.get())];
        self.room.set(self.room.get() - fitting.len());
        self.unsent.borrow_mut().extend(fitting);
        self.written.notify_one();

        let mut ending = self.ending.borrow_mut();
        ending.extend(chunk);
        let excess = ending.len().saturating_sub(ENDING_BYTES);
        ending.drain(..excess);
    }

    pub(crate) fn ending(&self) -> String {
        self.text(&self.ending.borrow()).trim().into()
    }

    pub(crate) async fn send_lines_as_they_come(&self) {
        loop {
            self.written.notified().await;
            self.send(false).await;
            tokio::time::sleep(BATCH_PAUSE).await;
        }
    }

    /// Sends all that has been written so far.
    pub(crate) async fn flush(&self) {
        self.add(&self.pipe.unread());
        self.send(true).await;
    }

    async fn send(&self, with_open_line: bool) {
        let _turn = self.sending.lock().await;
        // Only what is there now, so that it ends while the command writes on.
        let mut due = self.unsent.borrow().len();
        while let Some(batch) = self.take_batch(due, with_open_line) {
            due -= batch.len();
            let entry = json!({ "kind": "stderr", "text": self.text(&batch) });
            if let Err(error) = self.lease.post("trace", &entry).await {
                if !lease::is_over(&error) {
                    note(format_args!(
                        "{}: the rest of its standard error is dropped: {error:#}",
                        self.lease.run
                    ));
                }
                self.room.set(0);
                return self.unsent.borrow_mut().clear();
            }
        }
    }

    fn take_batch(&self, due: usize, with_open_line: bool) -> Option<Vec<u8>> {
        let mut unsent = self.unsent.borrow_mut();
        let length = batch_length(&unsent[..due], with_open_line);
        (length > 0).then(|| unsent.drain(..length).collect())
    }

    /// More people can read a trace than may act as its run, and `sh -x` prints the token.
    fn text(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(&self.lease.token, "[token]")
    }
}

/// Whole lines, or else whole characters of a line that is too long.
fn batch_length(unsent: &[u8], with_open_line: bool) -> usize {
    let lines = |bytes| memchr::memrchr(b'\n', bytes).map(|at| at + 1);
    if unsent.len() <= BATCH_BYTES {
        return if with_open_line { unsent.len() } else { lines(unsent).unwrap_or(0) };
    }
    let starts_character = |at: &usize| unsent[*at] & 0xc0 != 0x80;
    let characters = || (BATCH_BYTES - 3..=BATCH_BYTES).rfind(starts_character);
    lines(&unsent[..BATCH_BYTES]).or_else(characters).unwrap_or(BATCH_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_end_at_lines_or_else_at_characters() {
        assert_eq!(batch_length(b"one\ntwo", false), 4);
        assert_eq!(batch_length(b"one\ntwo", true), 7);
        assert_eq!(batch_length(b"two", false), 0);
        assert_eq!(batch_length("€".repeat(BATCH_BYTES).as_bytes(), false), BATCH_BYTES / 3 * 3);
        assert_eq!(batch_length(&[0x80; BATCH_BYTES + 1], false), BATCH_BYTES);
    }
}
