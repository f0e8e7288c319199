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

use super::failure::Failure;

/// Accepting fails when there are no file descriptors left, which trying at once will not mend.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);
/// For a refused sender to finish sending and read the refusal.
const LINGER_TIME: Duration = Duration::from_secs(5);

pub(super) async fn serve(
    listener: TcpListener,
    router: Router,
    stopping: CancellationToken,
    shutdown: impl Future<Output = ()>,
) {
    let (mut connections, mut shutdown) = (JoinSet::new(), pin!(shutdown));
    loop {
        tokio::select! {
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => _ = connections.spawn(converse(stream, router.clone(), stopping.child_token())),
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

/// Why hyper let go of a connection.
enum Pause {
    Finished,
    /// Between requests.
    Idle,
    SlowHeaders,
}

async fn converse(mut stream: TcpStream, router: Router, stopping: CancellationToken) -> io::Result<()> {
    stream.set_nodelay(true)?;
    loop {
        match answer_requests(&mut stream, router.clone(), &stopping).await {
            Pause::Finished => break,
            Pause::SlowHeaders => break timeout(LINGER_TIME, stream.write_all(&too_slow())).await??,
            // Hyper has one time-out for both, and a proxy expects to keep an idle connection for longer.
            Pause::Idle => {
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

async fn answer_requests(stream: &mut TcpStream, router: Router, stopping: &CancellationToken) -> Pause {
    let was_used = Arc::new(AtomicBool::new(false));
    let (router, mark) = (TowerToHyperService::new(router), was_used.clone());
    let service = service_fn(move |request| {
        mark.store(true, Ordering::Relaxed);
        router.call(request)
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIME)
        .max_header_size(limits::HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);

    let outcome = match stopping.run_until_cancelled(&mut connection).await {
        Some(outcome) => outcome,
        None => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    if !outcome.is_err_and(|error| error.is_timeout()) {
        Pause::Finished
    } else if !connection.into_parts().read_buf.is_empty() {
        Pause::SlowHeaders
    } else if was_used.load(Ordering::Relaxed) {
        Pause::Idle
    } else {
        Pause::Finished
    }
}

/// Hyper gives no answer of its own to a request whose headers never end.
fn too_slow() -> Vec<u8> {
    let message = format!("the request's headers did not arrive within {}", Span(limits::HEADER_TIME));
    let body = Failure::from(Error::new(Kind::TooSlow, "too_slow", message)).to_json();
    let headers =
        format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    format!("HTTP/1.1 408 Request Timeout\r\n{headers}\r\n\r\n{body}").into()
}
