//! The route that streams a back-up of the store.

use std::convert::Infallible;
use std::io::{self, BufWriter, Write};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::timeout;
use utoipa_axum::routes;
use wakeline_base::error::Error;
use wakeline_base::limits;
use wakeline_store::backup;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::Call;
use crate::http::pace::Pace;

const CHUNK_BYTES: usize = 64 << 10;
const QUEUED_CHUNKS: usize = 4;

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(take_backup))
}

/// Stream a back-up of the whole store, as of one commit
///
/// It holds private chats, and secrets as they are encrypted. One that fails midway lacks the end of its zstd
/// frame.
#[utoipa::path(post, path = "/v1/backups", tag = "server", responses(
    (status = 200, content_type = "application/zstd"),
))]
async fn take_backup(call: Call) -> ApiResult<Response> {
    let (pool, engine) = (&call.app.backup_pool, call.app.engine.clone());
    let (credential, by) = (call.credential, call.caller.id());
    // Queueing here ends a back-up whose client has stalled.
    let busy = |_| Error::conflict("backup_under_way", "another back-up is being taken from this server");
    let reservation = timeout(limits::QUEUE_TIME, pool.reserve(1)).await.map_err(busy)?;

    let (sender, mut receiver) = mpsc::channel(QUEUED_CHUNKS);
    let pace = Pace::new(pool.clone(), limits::BODY_BYTES_PER_SECOND);
    let client = BufWriter::with_capacity(
        CHUNK_BYTES,
        PacedWriter { sender: Some(sender), pace, runtime: Handle::current() },
    );
    let take = async move {
        let write = engine.read_once(move |at| {
            let (_reservation, mut client) = (reservation, client);
            credential.caller(&*at.rows, &at.directory, at.now)?.require_admin("take back-ups")?;
            backup::write(&*at.rows, at.now, &mut client)?;
            client.flush().map_err(Error::internal)
        });
        match write.await {
            Ok(()) => tracing::info!(%by, "a back-up was taken"),
            Err(error) => tracing::error!(%error, "a back-up failed"),
        }
        Ok(())
    };
    drop(call.app.supervisor.spawn("back-up", take));

    let chunks = stream::poll_fn(move |cx| receiver.poll_recv(cx)).map(Ok::<_, Infallible>);
    Ok(([(header::CONTENT_TYPE, "application/zstd")], Body::from_stream(chunks)).into_response())
}

/// Writes from a blocking thread to an answer's body, and fails once the client has stalled.
struct PacedWriter {
    /// The sender is dropped at the first failure, so that no later write waits again.
    sender: Option<mpsc::Sender<Bytes>>,
    pace: Pace,
    runtime: Handle,
}

impl Write for PacedWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let stopped = || io::Error::other("its client stopped reading");
        let (sender, chunk) =
            (self.sender.take().ok_or_else(stopped)?, &bytes[..bytes.len().min(CHUNK_BYTES)]);
        let sent = self.runtime.block_on(self.pace.wait_for(sender.send(Bytes::copy_from_slice(chunk))));
        sent.and_then(Result::ok).ok_or_else(stopped)?;
        self.pace.count_bytes(chunk.len());
        self.sender = Some(sender);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
