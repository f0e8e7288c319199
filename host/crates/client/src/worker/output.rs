//! A command's standard output, which is the run's result.

use std::cell::RefCell;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use wakeline_base::limits;

use super::pipe::Pipe;

const MOST_BYTES: usize = limits::API_BODY_BYTES;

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
        if bytes.len() + chunk.len() > MOST_BYTES {
            self.overflow.cancel();
        } else {
            bytes.extend(chunk);
        }
    }

    pub(crate) async fn overflowed(&self) {
        self.overflow.cancelled().await;
    }

    /// The body that completes the run, unless it is too large. As in a shell, the last line's end is dropped.
    pub(crate) fn completion(&self) -> Option<Value> {
        self.keep(&self.pipe.unread());
        let body = json!({ "output": String::from_utf8_lossy(&self.bytes.borrow()).trim_end_matches('\n') });
        Some(body).filter(|body| !self.overflow.is_cancelled() && body.to_string().len() <= MOST_BYTES)
    }
}

pub(crate) fn too_large() -> String {
    format!("the command's output is over the {} MiB that a result holds", MOST_BYTES >> 20)
}
