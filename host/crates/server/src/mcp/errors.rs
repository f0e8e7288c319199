//! Turns our errors into JSON-RPC errors, with the codes that the Events extension adds.

use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::json;
use wakeline_base::error::{Error, Kind};
use wakeline_core::consumers::subscriptions::{DeliveryError, UNKNOWN_EVENT};

use crate::http::Problem;

const NOT_FOUND: ErrorCode = ErrorCode(-32023);
const FORBIDDEN: ErrorCode = ErrorCode(-32024);
const RESOURCE_EXHAUSTED: ErrorCode = ErrorCode(-32025);
const UNSUPPORTED: ErrorCode = ErrorCode(-32026);
const CALLBACK_ENDPOINT_ERROR: ErrorCode = ErrorCode(-32027);

pub(crate) type RpcResult<T> = Result<T, RpcError>;

/// An error on its way to an MCP client.
pub(crate) struct RpcError(pub ErrorData);

/// Converts an error, and puts the API's code for it in `data.code`.
pub(crate) fn rpc_error(error: Error) -> ErrorData {
    let (code, mut data) = match error.kind {
        Kind::NotFound if error.code == UNKNOWN_EVENT => (NOT_FOUND, json!({ "kind": "event" })),
        // An integration or a session that is not found may exist and be hidden from the caller.
        Kind::NotFound | Kind::Forbidden | Kind::Unauthenticated => (FORBIDDEN, json!({})),
        Kind::OverQuota | Kind::Throttled { .. } => (RESOURCE_EXHAUSTED, json!({ "limit": error.code })),
        Kind::Unavailable | Kind::Internal => (ErrorCode::INTERNAL_ERROR, json!({})),
        Kind::Unreadable
        | Kind::WrongMethod
        | Kind::TooSlow
        | Kind::Conflict
        | Kind::TooLarge
        | Kind::Invalid => (ErrorCode::INVALID_PARAMS, json!({})),
    };
    let problem = Problem::from(error);
    data["code"] = problem.code.into();
    ErrorData::new(code, problem.message, Some(data))
}

impl From<Error> for RpcError {
    fn from(error: Error) -> Self {
        Self(rpc_error(error))
    }
}

impl From<ErrorData> for RpcError {
    fn from(error: ErrorData) -> Self {
        Self(error)
    }
}

impl From<RpcError> for ErrorData {
    fn from(RpcError(error): RpcError) -> Self {
        error
    }
}

pub(crate) fn no_method(method: &str) -> ErrorData {
    let message = format!(
        "there is no method `{}` in this revision of the protocol",
        wakeline_base::text::excerpt(method)
    );
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None)
}

pub(crate) fn no_subscription() -> ErrorData {
    let message = "no subscription has that name, those arguments and that address";
    ErrorData::new(NOT_FOUND, message, Some(json!({ "kind": "subscription" })))
}

pub(crate) fn unsupported_mode(mode: &str, why: &'static str) -> ErrorData {
    ErrorData::new(
        UNSUPPORTED,
        why,
        Some(json!({ "feature": "deliveryMode", "value": wakeline_base::text::excerpt(mode) })),
    )
}

pub(crate) fn unverified(failure: DeliveryError) -> ErrorData {
    let message = "the address must answer a `verification` with 2xx and its `challenge`";
    ErrorData::new(CALLBACK_ENDPOINT_ERROR, message, Some(json!({ "reason": failure })))
}
