//! Calls the API from within the process. Such a call meets every check that a client's does.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use bytes::{Buf, BufMut};
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use wakeline_base::error::{Error, Result};

/// Decoding a larger answer than this would hold up the other requests on the same thread.
const INLINE_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct LocalClient {
    router: Router,
    /// Large answers are decoded one at a time, because that takes a copy which the pool does not count.
    decoder: Arc<Semaphore>,
}

/// Marks a request that is part of another, or of a model's run, and so is neither counted nor throttled.
#[derive(Clone)]
pub(super) struct LocalRequest;

impl LocalClient {
    pub(super) fn new(router: Router) -> Self {
        Self { router, decoder: Semaphore::new(1).into() }
    }

    /// Sends a request, and returns what `decode` makes of the answer's status and body.
    pub(crate) async fn send<T: Send + 'static>(
        &self,
        mut request: Request,
        decode: impl FnOnce(StatusCode, Vec<u8>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        request.extensions_mut().insert(LocalRequest);
        let Ok(response) = TowerToHyperService::new(self.router.clone()).call(request).await;
        let status = response.status();
        let chunks = response.into_body().collect().await.map_err(Error::internal)?.aggregate();
        let length = chunks.remaining();
        let decode = move || {
            let mut body = Vec::with_capacity(length);
            body.put(chunks);
            decode(status, body)
        };
        if length <= INLINE_BYTES {
            return decode();
        }
        let permit = self.decoder.clone().acquire_owned().await.map_err(Error::internal)?;
        let decode = move || {
            let _permit = permit;
            decode()
        };
        tokio::task::spawn_blocking(decode).await.map_err(Error::internal)?
    }
}
