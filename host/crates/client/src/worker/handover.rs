//! Lets a command have its trace sent before it parks or ends its run.
//!
//! Either ends the token that the trace is written with. So a command that is about to let go of
//! its run first connects to a socket of the worker's, which hangs up once the trace is sent.
//!
//! Without the socket all still works, but the last lines may be lost.

use std::env;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};

pub(crate) const VARIABLE: &str = "WAKELINE_WORKER_SOCKET";
const FLUSH_TIME: Duration = Duration::from_secs(60);

/// Waits until the worker that started this process, if any, has sent the trace so far.
pub(crate) async fn flush_trace() {
    let Some(path) = env::var_os(VARIABLE) else { return };
    let hang_up = async { UnixStream::connect(path).await?.read_u8().await };
    tokio::time::timeout(FLUSH_TIME, hang_up).await.ok();
}

/// The worker's end.
pub(super) struct Socket {
    pub path: PathBuf,
    listener: UnixListener,
    _folder: TempDir,
}

impl Socket {
    pub(super) fn open() -> Option<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("wakeline-").permissions(private).tempdir().ok()?;
        let path = folder.path().join("worker");
        Some(Self { listener: UnixListener::bind(&path).ok()?, path, _folder: folder })
    }

    pub(super) async fn serve(&self, flush: impl AsyncFn()) {
        while let Ok(_caller) = self.listener.accept().await {
            flush().await;
        }
    }
}
