//! Turns an error into an HTTP answer.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::error::{Error, Kind};
use wakeline_base::json::Document;

const RETRY_AFTER_SECONDS: u16 = 1;

#[derive(Serialize, ToSchema)]
pub(crate) struct Failure {
    error: Problem,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Problem {
    /// Stable, for programs to branch on.
    pub code: &'static str,
    pub message: String,
    /// The input that is at fault, as a dotted path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error: error.into() }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let message = if error.kind == Kind::Internal && error.code != wakeline_store::DAMAGED {
            tracing::error!(%error, "a request failed");
            "the server failed; its log says why".into()
        } else {
            error.located()
        };
        Self { code: error.code, message, field: error.field }
    }
}

impl Failure {
    pub(crate) fn to_json(&self) -> String {
        Document::of(self).text().to_owned()
    }
}

/// Returns the HTTP status that an error is answered with.
pub fn status_of(error: &Error) -> StatusCode {
    match error.kind {
        Kind::Unreadable => StatusCode::BAD_REQUEST,
        Kind::Unauthenticated => StatusCode::UNAUTHORIZED,
        Kind::Forbidden => StatusCode::FORBIDDEN,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
        Kind::TooSlow => StatusCode::REQUEST_TIMEOUT,
        Kind::Conflict => StatusCode::CONFLICT,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::OverQuota | Kind::Throttled { .. } => StatusCode::TOO_MANY_REQUESTS,
        Kind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// The result of a route or an extractor.
pub(crate) type ApiResult<T> = Result<T, ApiError>;

/// An error on its way to an HTTP caller.
pub(crate) struct ApiError(pub Error);

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let header = match error.kind {
            Kind::Unavailable => Some([(header::RETRY_AFTER, RETRY_AFTER_SECONDS.into())]),
            Kind::Throttled { seconds } => Some([(header::RETRY_AFTER, seconds.into())]),
            Kind::Unauthenticated => Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            _ => None,
        };
        (status_of(&error), header, Json(Failure::from(error))).into_response()
    }
}
