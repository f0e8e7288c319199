use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use tokio_util::io::{ReaderStream, SyncIoBridge};
use utoipa_axum::routes;
use wakeline_base::error::Error;
use wakeline_store::backup;

use super::Routes;
use crate::http::ApiResult;
use crate::http::call::Call;

const CHUNK_BYTES: usize = 256 << 10;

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
    let busy = |_| Error::conflict("backup_under_way", "another back-up is being taken from this server");
    let (turn, credential) = (call.app.backing_up.clone().try_lock_owned().map_err(busy)?, call.credential);
    let (sender, receiver) = tokio::io::duplex(CHUNK_BYTES);
    let sender = SyncIoBridge::new(sender);
    tokio::spawn(async move {
        let write = call.app.engine.read_once(move |at| {
            let _turn = turn;
            credential.caller(&*at.rows, &at.directory, at.now)?.require_admin("take back-ups")?;
            backup::write(&*at.rows, at.now, sender)
        });
        match write.await {
            Ok(()) => tracing::info!(by = %call.caller.id(), "a back-up was taken"),
            Err(error) => tracing::error!(%error, "a back-up failed"),
        }
    });
    let body = Body::from_stream(ReaderStream::with_capacity(receiver, CHUNK_BYTES));
    Ok(([(header::CONTENT_TYPE, "application/zstd")], body).into_response())
}
