//! Says what the MCP client's errors mean for an action: above all, whether the tool may have run.

use std::time::Duration;

use rmcp::model::ErrorCode;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::{ErrorData, ServiceError};
use wakeline_base::error::Error;
use wakeline_base::{limits, text};
use wakeline_core::work::actions::Failure;

use super::http::HttpError;
use super::redactor::Redactor;

/// The pause after a 429 that asks for none in seconds.
const DEFAULT_PAUSE: Duration = Duration::from_secs(2);
const CLOSED: &str = "the connection to the MCP server ended before it answered";
const NOT_MCP: &str = "the answer is not one that an MCP server should give";

pub(super) fn of_request(error: ServiceError, redactor: &Redactor) -> Failure {
    match error {
        ServiceError::McpError(error) => of_answer(error, redactor),
        ServiceError::TransportSend(error) => of_transport(error, redactor),
        ServiceError::ResponseTooLarge { .. } => too_large(),
        ServiceError::TransportClosed | ServiceError::Cancelled { .. } => {
            Failure::OutcomeUnknown(CLOSED.into())
        }
        _ => Failure::OutcomeUnknown(NOT_MCP.into()),
    }
}

pub(super) fn of_handshake(error: ClientInitializeError, redactor: &Redactor) -> Failure {
    match error {
        ClientInitializeError::JsonRpcError(error) => of_answer(error, redactor),
        ClientInitializeError::TransportError { error, .. } => of_transport(error, redactor),
        ClientInitializeError::ConnectionClosed(_) => Failure::Unavailable(CLOSED.into()),
        ClientInitializeError::NoCompatibleProtocolVersion { .. } => {
            Failure::Unavailable("the MCP server speaks no revision of MCP that this release does".into())
        }
        _ => Failure::Unavailable(NOT_MCP.into()),
    }
}

/// Returns a failure's cause, without what it would mean for an action.
pub(super) fn cause(failure: Failure) -> String {
    match failure {
        Failure::OutcomeUnknown(why) => why,
        other => Error::from(&other).message,
    }
}

/// Quotes a server. Redacting comes first, since a cut could leave part of a secret.
pub(super) fn quote(words: String, redactor: &Redactor) -> String {
    text::cut(redactor.text(words).trim(), limits::MCP_ERROR_BYTES)
}

fn of_answer(error: ErrorData, redactor: &Redactor) -> Failure {
    let why = format!("the MCP server answered: {}", quote(error.message.into_owned(), redactor));
    match error.code {
        ErrorCode::INVALID_PARAMS => Failure::InvalidInput(why),
        // The tool may have broken half-way. Bridges give the other two for a lost connection and a time-out.
        ErrorCode::INTERNAL_ERROR | ErrorCode(-32001..=-32000) => Failure::OutcomeUnknown(why),
        _ => Failure::Refused(why),
    }
}

fn of_transport(error: DynamicTransportError, redactor: &Redactor) -> Failure {
    let Ok(error) = error.error.downcast::<HttpError>() else {
        // The only other transport is a pipe, and a server cannot act on a line that was not written whole.
        return Failure::Unavailable("the MCP server's process no longer reads its input".into());
    };
    match *error {
        HttpError::Client(cause) => {
            let is_unsent = cause.is_connect() || cause.is_builder();
            // The URL is left out, since it may hold a secret.
            let cause = quote(format!("{:#}", anyhow::Error::from(cause.without_url())), redactor);
            match is_unsent {
                true => Failure::Unavailable(format!("the MCP server cannot be reached: {cause}")),
                false => Failure::OutcomeUnknown(format!("{CLOSED}: {cause}")),
            }
        }
        HttpError::HttpStatus(answer) if answer.status == 429 => {
            let pause = answer.retry_after.and_then(|seconds| seconds.trim().parse().ok());
            Failure::throttled(pause.map_or(DEFAULT_PAUSE, Duration::from_secs).min(limits::PROVIDER_PAUSE))
        }
        HttpError::HttpStatus(answer) => of_status(answer.status),
        HttpError::AuthRequired(_) => of_status(401),
        HttpError::InsufficientScope(_) => of_status(403),
        // The rest of the text is not quoted, since it is a page that may have been cut within a secret.
        HttpError::UnexpectedServerResponse(text) => {
            let status = text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok());
            status.map_or_else(|| Failure::OutcomeUnknown(NOT_MCP.into()), of_status)
        }
        HttpError::SessionExpired | HttpError::ReinitializationFailed(_) => {
            Failure::Unavailable("the MCP server has ended its session".into())
        }
        HttpError::ReservedHeaderConflict(name) => {
            Failure::Unavailable(format!("the header `{name}` is MCP's own, and cannot be set"))
        }
        HttpError::ResponseBodyTooLarge { .. } => too_large(),
        HttpError::UnexpectedContentType(_) | HttpError::Deserialize(_) => {
            Failure::OutcomeUnknown(NOT_MCP.into())
        }
        _ => Failure::OutcomeUnknown(CLOSED.into()),
    }
}

fn of_status(status: u16) -> Failure {
    let answered = format!("the MCP server answered with HTTP {status}");
    match status {
        401 | 403 => Failure::Refused(format!("{answered}; check its token")),
        300..400 => {
            Failure::Unavailable(format!("{answered}; redirects are not followed, so give the final URL"))
        }
        404 | 405 => {
            Failure::Unavailable(format!("{answered}; check that the URL is its Streamable HTTP endpoint"))
        }
        400..500 => Failure::Refused(answered),
        _ => Failure::OutcomeUnknown(answered),
    }
}

fn too_large() -> Failure {
    let most = limits::OUTBOUND_BODY_BYTES >> 20;
    Failure::OutcomeUnknown(format!("the MCP server's answer is larger than {most} MiB"))
}
