//! What a route behind a key is given: who is calling, what they sent, and the engine in their name.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, RequestExt};
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{At, Error, Kind, Result};
use wakeline_base::ids::{Id, RunId};
use wakeline_base::json::{
    Document, {self},
};
use wakeline_base::{limits, text};
use wakeline_core::access::{Caller, Credential, Directory};
use wakeline_core::engine::{CallerCommand, Change, Idempotency, Snapshot};

use super::App;
use super::body::Received;
use super::policy::Bearer;
use crate::http::{ApiError, ApiResult};

pub(crate) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Call<C = Caller> {
    pub(crate) app: Arc<App>,
    pub token: Secret,
    pub(crate) credential: Credential,
    /// As of when the request came.
    pub(crate) caller: C,
    pub headers: HeaderMap,
    body: Received,
    idempotency: Option<Idempotency>,
}

impl FromRequest<Arc<App>> for Call {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> ApiResult<Self> {
        Ok(Self::receive(request, app, limits::API_BODY_BYTES).await?)
    }
}

/// A call whose body is a component.
pub(crate) struct Upload(pub Call, pub Bytes);

impl FromRequest<Arc<App>> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> ApiResult<Self> {
        let mut call = Call::receive(request, app, limits::COMPONENT_BYTES).await?;
        let component = call.take_bytes();
        Ok(Self(call, component))
    }
}

/// A worker's call about the run in the path. Only the engine says whether its lease still holds, so that
/// repeating the call that ended the lease can get the same answer.
pub(crate) struct Report(pub Call<()>);

impl FromRequest<Arc<App>> for Report {
    type Rejection = ApiError;

    async fn from_request(mut request: Request, app: &Arc<App>) -> ApiResult<Self> {
        let Target::<RunId>(run) = request.extract_parts().await?;
        let call = Call::receive(request, app, limits::API_BODY_BYTES).await?;
        match call.credential {
            Credential::Lease(lease) if lease.run == run => Ok(Self(call)),
            _ => Err(Error::forbidden("the token is another run's").into()),
        }
    }
}

impl<C: Send + Sync + 'static> Call<C> {
    async fn receive(request: Request, app: &Arc<App>, most_bytes: usize) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let bearer =
            parts.extensions.remove().ok_or_else(|| Error::internal("an open route wants a caller"))?;
        let Bearer { token, credential, caller } = bearer;
        let mut received = Received::default();
        app.bodies.read(body, most_bytes, &mut received).await?;
        let body = received.without_room();
        let line = format!("{} {}", parts.method, parts.uri);
        let idempotency = idempotency(&parts, &[line.as_bytes(), &body.bytes], app)?;
        Ok(Self { app: app.clone(), token, credential, caller, headers: parts.headers, body, idempotency })
    }
}

/// `request` is all that a repeat must have in common with the first.
pub(crate) fn idempotency(parts: &Parts, request: &[&[u8]], app: &App) -> Result<Option<Idempotency>> {
    let Some(key) = parts.headers.get(IDEMPOTENCY_KEY).filter(|_| !parts.method.is_safe()) else {
        return Ok(None);
    };
    Ok(Some(Idempotency {
        key: text::label(&String::from_utf8_lossy(key.as_bytes())).at(IDEMPOTENCY_KEY)?,
        fingerprint: app.master_key.fingerprint(request),
    }))
}

impl<C> Call<C> {
    pub(crate) fn take_bytes(&mut self) -> Bytes {
        std::mem::take(&mut self.body.bytes).into()
    }

    /// No body at all is an empty object.
    pub(crate) fn document(&self) -> Result<Document> {
        let json = self.body.bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.body.bytes);
        Document::parse(if json.trim_ascii().is_empty() { b"{}" } else { json })
    }

    pub(crate) fn object(&self) -> Result<Document> {
        let document = self.document()?;
        if !document.root().is_object() {
            return Err(Error::invalid("the body must be a JSON object"));
        }
        Ok(document)
    }

    pub(super) fn body<T: DeserializeOwned>(&self) -> Result<T> {
        json::decode(&self.object()?)
    }

    pub(crate) fn directory(&self) -> Arc<Directory> {
        self.app.engine.directory()
    }

    pub(crate) async fn ask<T: Change>(&self, change: T) -> Result<T::Output> {
        self.app
            .engine
            .submit(CallerCommand {
                credential: self.credential,
                idempotency: self.idempotency.clone(),
                change,
            })
            .await
    }

    /// Reads with the permissions that the caller has in that same snapshot.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Snapshot, &Caller) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.app.engine.read_as(self.credential, read).await
    }
}

/// The variable part of a route's path, or a tuple of several.
pub(crate) struct Segment<T = String>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let unreadable = |_| Error::new(Kind::Unreadable, "unreadable_path", "the path is not UTF-8");
        Ok(Path::from_request_parts(parts, state)
            .await
            .map(|Path(segment)| Self(segment))
            .map_err(unreadable)?)
    }
}

/// The id in a route's path. One that is malformed names nothing, so it is not found.
pub(crate) struct Target<I>(pub I);

impl<I: Id, S: Send + Sync> FromRequestParts<S> for Target<I> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let Segment::<String>(id) = Segment::from_request_parts(parts, state).await?;
        Ok(Self(parse_target(&id)?))
    }
}

pub(crate) fn parse_target<I: Id>(id: &str) -> Result<I> {
    id.parse().map_err(|error: Error| Error::new(Kind::NotFound, "not_found", error.message))
}

pub(super) struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}
