//! Adds `Connection: close` to the answer to a request whose body was not read.
//!
//! Hyper closes such a connection. Without the header, the client might send its next request on it.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use hyper::body::{Frame, SizeHint};

pub(crate) async fn announce_close(request: Request, next: Next) -> Response {
    let has_ended = Arc::new(AtomicBool::new(request.body().is_end_stream()));
    let mut response =
        next.run(request.map(|body| Body::new(WatchedBody { body, has_ended: has_ended.clone() }))).await;
    if !has_ended.load(Ordering::Relaxed) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

struct WatchedBody {
    body: Body,
    has_ended: Arc<AtomicBool>,
}

impl HttpBody for WatchedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        self.has_ended.fetch_or(frame.is_none(), Ordering::Relaxed);
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
