//! Reads a pipe that a command writes to, without counting on the pipe ever being closed.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use tokio::net::unix::pipe::Receiver;

const CHUNK_BYTES: usize = 64 * 1024;

pub(crate) struct Pipe(Receiver);

impl Pipe {
    pub(super) fn open() -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(Receiver::from_owned_fd(reader.into())?), writer.into()))
    }

    /// Passes each chunk to `take`, until every writer has gone.
    pub(crate) async fn follow(&self, mut take: impl FnMut(&[u8])) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while self.0.readable().await.is_ok() {
            match self.0.try_read(&mut chunk) {
                Ok(count @ 1..) => take(&chunk[..count]),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                _ => return,
            }
            // A command that never stops writing must not keep the heartbeats from leaving.
            tokio::task::yield_now().await;
        }
    }

    /// Reads what is in the pipe now. It asks the kernel, since the runtime may not have noticed it yet.
    pub(crate) fn unread(&self) -> Vec<u8> {
        let count = rustix::io::ioctl_fionread(&self.0).unwrap_or(0);
        let mut bytes = vec![0; count.try_into().unwrap_or(0)];
        let count = rustix::io::read(&self.0, &mut bytes[..]).unwrap_or(0);
        bytes.truncate(count);
        bytes
    }
}
