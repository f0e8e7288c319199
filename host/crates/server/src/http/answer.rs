//! Charges each answer to the pool of answers, for as long as any of its bytes are unsent.

use std::convert::Infallible;
use std::marker::PhantomData;

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use bytes::Bytes;
use futures_util::stream;
use http_body_util::BodyExt;
use serde::Serialize;
use wakeline_base::json::{self, Piece};

use crate::pool::Pool;

/// An answer of up to this size is not charged, because the socket takes it at once.
const SMALL_BYTES: u64 = 16 << 10;

/// The response extension that says that a body is already charged.
#[derive(Clone)]
pub(super) struct Charged;

/// A `T` as JSON that is charged to the pool. Its large documents are borrowed, and not copied.
pub(super) struct Encoded<T> {
    status: StatusCode,
    chunks: Vec<Bytes>,
    encodes: PhantomData<fn() -> T>,
}

impl<T: Serialize> Encoded<T> {
    /// Encodes a value. Call this within the read that made the value, whose reservation covers the work.
    pub(super) fn new(value: &T, pool: &Pool) -> Self {
        let charge = |piece| match piece {
            Piece::Owned(bytes) => pool.charge(bytes.into()),
            Piece::Shared(bytes) => pool.charge_shared(bytes),
        };
        let chunks = json::to_pieces(value).into_iter().map(charge).collect();
        Self { status: StatusCode::OK, chunks, encodes: PhantomData }
    }
}

impl<T> Encoded<T> {
    /// Makes the answer a 201.
    pub(super) fn created(self) -> Self {
        Self { status: StatusCode::CREATED, ..self }
    }

    pub(super) fn into_chunks(self) -> Vec<Bytes> {
        self.chunks
    }
}

impl<T> IntoResponse for Encoded<T> {
    fn into_response(self) -> Response {
        let headers = [
            (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
            (header::CONTENT_LENGTH, self.chunks.iter().map(Bytes::len).sum::<usize>().into()),
        ];
        let body = Body::from_stream(stream::iter(self.chunks.into_iter().map(Ok::<_, Infallible>)));
        (self.status, headers, Extension(Charged), body).into_response()
    }
}

/// A 201 with a small JSON body.
pub(super) struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

/// Charges an answer that no route has charged.
pub(super) async fn charge(State(pool): State<Pool>, mut response: Response) -> Response {
    let length = response.body().size_hint().exact();
    if length.is_some_and(|length| length <= SMALL_BYTES) || response.extensions().get::<Charged>().is_some()
    {
        return response;
    }
    // The mapped body no longer knows its length.
    if let Some(length) = length {
        response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
    }
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(|bytes| pool.charge(bytes)))))
}
