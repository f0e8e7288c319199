//! Copies a command's standard error into the run's trace, without ever making the command wait.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde_json::json;
use tokio::sync::{Mutex, Notify};
use wakeline_api as api;
use wakeline_base::limits;

use super::lease::{self, Lease};
use super::pipe::Pipe;
use crate::http::Client;
use crate::output::note;

/// A batch of this size fits well within a request's body, even if every byte needs escaping.
const BATCH_BYTES: usize = 64 * 1024;
const BATCH_PAUSE: Duration = Duration::from_millis(250);
/// How much of the end of standard error is kept for a failure's message.
const TAIL_BYTES: usize = 2000;

pub(crate) struct Trace<'a> {
    lease: &'a Lease<'a>,
    pipe: Pipe,
    unsent: RefCell<Vec<u8>>,
    tail: RefCell<Vec<u8>>,
    /// How many more bytes could fit in a trace.
    bytes_left: Cell<usize>,
    written: Notify,
    /// Whoever sends holds this lock, which keeps the batches in order.
    sending: Mutex<()>,
}

impl<'a> Trace<'a> {
    pub(super) fn new(lease: &'a Lease<'a>, pipe: Pipe) -> Self {
        Self {
            lease,
            pipe,
            unsent: RefCell::default(),
            tail: RefCell::default(),
            bytes_left: limits::TRACE_BYTES.into(),
            written: Notify::new(),
            sending: Mutex::new(()),
        }
    }

    pub(super) async fn collect(&self) {
        self.pipe.follow(|chunk| self.add(chunk)).await;
    }

    fn add(&self, chunk: &[u8]) {
        let fitting = &chunk[..chunk.len().min(self.bytes_left.get())];
        self.bytes_left.set(self.bytes_left.get() - fitting.len());
        self.unsent.borrow_mut().extend(fitting);
        self.written.notify_one();

        let mut tail = self.tail.borrow_mut();
        tail.extend(chunk);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }

    pub(crate) fn tail(&self) -> String {
        self.text(&self.tail.borrow()).trim().into()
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

    async fn send(&self, with_partial_line: bool) {
        let _lock = self.sending.lock().await;
        // Only what is there now is sent, so that this ends even if the command keeps writing.
        let mut due = self.unsent.borrow().len();
        while let Some(batch) = self.take_batch(due, with_partial_line) {
            due -= batch.len();
            let entry = json!({ "kind": "stderr", "text": self.text(&batch) }).to_string();
            let append = |client: &'a Client| client.call(api::append_trace(&self.lease.run)).json(&entry);
            if let Err(error) = self.lease.send(append).await {
                if !lease::has_ended(&error) {
                    note(format_args!(
                        "{}: the rest of its standard error is dropped: {error:#}",
                        self.lease.run
                    ));
                }
                self.bytes_left.set(0);
                return self.unsent.borrow_mut().clear();
            }
        }
    }

    fn take_batch(&self, due: usize, with_partial_line: bool) -> Option<Vec<u8>> {
        let mut unsent = self.unsent.borrow_mut();
        let length = batch_length(&unsent[..due], with_partial_line);
        (length > 0).then(|| unsent.drain(..length).collect())
    }

    /// Decodes bytes, and masks the token. More people can read a trace than may act as its run, and `sh
    /// -x` prints the token.
    fn text(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(&self.lease.token, "[token]")
    }
}

/// Returns the length of the next batch: whole lines, or else whole characters of a line that is too long.
fn batch_length(unsent: &[u8], with_partial_line: bool) -> usize {
    let lines = |bytes| memchr::memrchr(b'\n', bytes).map(|at| at + 1);
    if unsent.len() <= BATCH_BYTES {
        return if with_partial_line { unsent.len() } else { lines(unsent).unwrap_or(0) };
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
