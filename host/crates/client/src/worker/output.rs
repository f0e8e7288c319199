//! Collects a command's standard output, which is the run's result.

use std::cell::RefCell;

use tokio_util::sync::CancellationToken;
use wakeline_api::{self as api, Call};
use wakeline_base::limits;

use super::pipe::Pipe;

const LIMIT_BYTES: usize = limits::API_BODY_BYTES;

pub(super) struct Output {
    pipe: Pipe,
    bytes: RefCell<Vec<u8>>,
    overflow: CancellationToken,
}

impl Output {
    pub(super) fn new(pipe: Pipe) -> Self {
        Self { pipe, bytes: RefCell::default(), overflow: CancellationToken::new() }
    }

    pub(super) async fn collect(&self) {
        self.pipe.follow(|chunk| self.keep(chunk)).await;
    }

    fn keep(&self, chunk: &[u8]) {
        let mut bytes = self.bytes.borrow_mut();
        if bytes.len() + chunk.len() > LIMIT_BYTES {
            self.overflow.cancel();
        } else {
            bytes.extend(chunk);
        }
    }

    pub(crate) async fn overflowed(&self) {
        self.overflow.cancelled().await;
    }

    /// Returns the call that completes the run, unless its body would be too large.
    pub(crate) fn completion(&self, run: &str) -> Option<Call> {
        self.keep(&self.pipe.unread());
        let bytes = self.bytes.borrow();
        // The last line's end is dropped, as it is in a shell.
        let call =
            Call::from(api::complete_run(run).output(String::from_utf8_lossy(&bytes).trim_end_matches('\n')));
        let fits = call.body().is_some_and(|body| body.len() <= LIMIT_BYTES);
        (fits && !self.overflow.is_cancelled()).then_some(call)
    }
}

pub(crate) fn too_large() -> String {
    format!("the command's output is over the {} MiB that a result holds", LIMIT_BYTES >> 20)
}
