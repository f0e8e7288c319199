//! Accepts connections and bounds the time that each may waste.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use wakeline_base::error::{Error, Kind};
use wakeline_base::limits;
use wakeline_base::time::Span;

use super::bulk::BulkPermits;
use super::failure::Failure;
use super::pace::Pace;
use super::socket::PacedSocket;
use crate::pool::Pool;

/// Hyper buffers at most this much of a connection in each direction. It must hold the largest headers.
pub(super) const BUFFER_BYTES: usize = 2 * limits::HEADER_BYTES;
/// Accepting fails when no file descriptors are left, so an immediate retry would fail too.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);
/// A refused sender has this long to finish sending and read the refusal.
const LINGER_TIME: Duration = Duration::from_secs(5);

/// Serves connections until `shutdown`, and then until their requests are answered or their time is up.
pub(super) async fn serve(
    listener: TcpListener,
    router: Router,
    answer_pool: Pool,
    stopping: CancellationToken,
    shutdown: impl Future<Output = ()>,
) {
    let permits = BulkPermits::new();
    let (mut connections, mut shutdown) = (JoinSet::new(), pin!(shutdown));
    loop {
        tokio::select! {
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let (router, pool, permits) = (router.clone(), answer_pool.clone(), permits.clone());
                    connections.spawn(serve_connection(stream, router, pool, permits, stopping.child_token()));
                }
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            },
        }
    }

    tracing::info!(connections = connections.len(), "stopping");
    drop(listener);
    stopping.cancel();
    let drain = async { while connections.join_next().await.is_some() {} };
    if timeout(limits::SHUTDOWN_TIME, drain).await.is_err() {
        tracing::warn!(connections = connections.len(), "cutting off requests that did not finish in time");
    }
    connections.shutdown().await;
}

/// The state in which hyper hands a connection back.
enum ConnectionState {
    Finished,
    /// The connection is between requests.
    Idle,
    SlowHeaders,
}

async fn serve_connection(
    mut stream: TcpStream,
    router: Router,
    answer_pool: Pool,
    permits: BulkPermits,
    stopping: CancellationToken,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    loop {
        let socket =
            PacedSocket::new(&mut stream, Pace::new(answer_pool.clone(), limits::ANSWER_BYTES_PER_SECOND));
        match answer_requests(socket, router.clone(), &permits, &stopping).await {
            ConnectionState::Finished => break,
            ConnectionState::SlowHeaders => {
                break timeout(LINGER_TIME, stream.write_all(&too_slow())).await??;
            }
            // Hyper has one time-out for headers and for idleness, and a proxy expects a longer one for
            // idleness.
            ConnectionState::Idle => {
                let mut first_byte = [0];
                let next_request =
                    timeout(limits::IDLE_TIME - limits::HEADER_TIME, stream.peek(&mut first_byte));
                if !matches!(stopping.run_until_cancelled(next_request).await, Some(Ok(Ok(1)))) {
                    return Ok(());
                }
            }
        }
    }
    // Closing with bytes unread would reset the connection, and the answer could be lost with it.
    stream.shutdown().await?;
    let mut nowhere = tokio::io::sink();
    let linger = timeout(LINGER_TIME, tokio::io::copy(&mut stream, &mut nowhere));
    stopping.run_until_cancelled(linger).await;
    Ok(())
}

async fn answer_requests(
    socket: PacedSocket<'_>,
    router: Router,
    permits: &BulkPermits,
    stopping: &CancellationToken,
) -> ConnectionState {
    let (was_used, is_bulk) = (Arc::new(AtomicBool::new(false)), socket.bulk_flag());
    let (router, mark) = (TowerToHyperService::new(router), was_used.clone());
    let service = service_fn(move |request| {
        mark.store(true, Ordering::Relaxed);
        router.call(request)
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIME)
        .max_buf_size(BUFFER_BYTES)
        .max_header_size(limits::HEADER_BYTES)
        .serve_connection(TokioIo::new(socket), service);

    let outcome = match stopping.run_until_cancelled(permits.drive(&mut connection, &is_bulk)).await {
        Some(outcome) => outcome,
        None => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    if !outcome.is_err_and(|error| error.is_timeout()) {
        ConnectionState::Finished
    } else if !connection.into_parts().read_buf.is_empty() {
        ConnectionState::SlowHeaders
    } else if was_used.load(Ordering::Relaxed) {
        ConnectionState::Idle
    } else {
        ConnectionState::Finished
    }
}

/// Builds the 408 for a request whose headers never end, which hyper does not answer itself.
fn too_slow() -> Vec<u8> {
    let message = format!("the request's headers did not arrive within {}", Span(limits::HEADER_TIME));
    let body = Failure::from(Error::new(Kind::TooSlow, "too_slow", message)).to_json();
    let headers =
        format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    format!("HTTP/1.1 408 Request Timeout\r\n{headers}\r\n\r\n{body}").into()
}
