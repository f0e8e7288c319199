//! A client's socket, whose writes fail once the client has stalled in reading.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Instant;

use super::pace::Pace;

/// A read of this much is part of a large body. Most webhooks are smaller in all.
const BULK_READ_BYTES: usize = 32 << 10;

pub(super) struct PacedSocket<'a> {
    stream: &'a mut TcpStream,
    pace: Pace,
    /// While a write is blocked, this holds when that began and the future that ends the wait.
    blocked: Option<(Instant, BoxFuture<'static, ()>)>,
    is_bulk: Arc<AtomicBool>,
}

impl<'a> PacedSocket<'a> {
    pub(super) fn new(stream: &'a mut TcpStream, pace: Pace) -> Self {
        Self { stream, pace, blocked: None, is_bulk: Arc::default() }
    }

    /// Returns a flag that is set by a large read, and by a write that finds the socket full.
    pub(super) fn bulk_flag(&self) -> Arc<AtomicBool> {
        self.is_bulk.clone()
    }

    fn check_pace(
        &mut self,
        cx: &mut Context<'_>,
        write: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        self.is_bulk.fetch_or(write.is_pending(), Ordering::Relaxed);
        if let Poll::Ready(written) = &write {
            if let Some((since, _)) = self.blocked.take() {
                self.pace.count_wait(since.elapsed());
            }
            self.pace.count_bytes(*written.as_ref().unwrap_or(&0));
            return write;
        }
        let (_, stalled) = self.blocked.get_or_insert_with(|| (Instant::now(), self.pace.stalled().boxed()));
        ready!(stalled.poll_unpin(cx));
        self.blocked = None;
        tracing::debug!("a client that had stopped reading was dropped");
        // Closing now resets the connection, so the kernel frees its buffers too.
        self.stream.set_zero_linger()?;
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for PacedSocket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let filled = buffer.filled().len();
        let read = Pin::new(&mut *self.stream).poll_read(cx, buffer);
        self.is_bulk.fetch_or(buffer.filled().len() - filled >= BULK_READ_BYTES, Ordering::Relaxed);
        read
    }
}

impl AsyncWrite for PacedSocket<'_> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut *self.stream).poll_write(cx, bytes);
        self.check_pace(cx, write)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut *self.stream).poll_write_vectored(cx, slices);
        self.check_pace(cx, write)
    }

    /// Without vectored writes, hyper would copy each answer into a buffer of its own.
    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(cx)
    }
}
