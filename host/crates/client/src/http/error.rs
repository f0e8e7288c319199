//! The error of a request that the server refused, or did not answer.

use std::error::Error;
use std::fmt;

use reqwest::{Response, StatusCode, header};
use wakeline_api::{Failure, Problem};

use super::Json;

#[derive(Debug)]
pub(crate) struct RequestError {
    message: String,
    /// This is `None` if no whole response came.
    status: Option<StatusCode>,
}

impl RequestError {
    pub(crate) fn unreachable(server: impl fmt::Display, error: &(dyn Error + 'static)) -> Self {
        // The outer layers only say that a request failed.
        let cause = anyhow::Chain::new(error).last().unwrap_or(error);
        Self { message: format!("no answer from {server}: {cause}"), status: None }
    }

    pub(crate) async fn refused(server: impl fmt::Display, response: Response) -> Self {
        let status = response.status();
        let message = match response.headers().get(header::LOCATION).and_then(|target| target.to_str().ok()) {
            Some(target) => {
                format!("{server} redirects to {target}; keys follow no redirect, so give that server's URL")
            }
            None => Self::message_in(&response.bytes().await.unwrap_or_default())
                .unwrap_or_else(|| format!("{server} answered {status}")),
        };
        Self { message, status: Some(status) }
    }

    /// Returns the message of the API's error object, if `body` is one.
    pub(crate) fn message_in(body: &[u8]) -> Option<String> {
        let failure: Json<Failure> = serde_json::from_slice(body).ok()?;
        failure.field(Failure::ERROR).optional_text(Problem::MESSAGE)
    }

    /// Returns whether another try may succeed. A proxy answers 502 or 504 for a server that is down.
    pub(crate) fn is_transient(&self) -> bool {
        self.status.is_none_or(|status| matches!(status.as_u16(), 408 | 502..=504))
    }
}

/// Returns the HTTP status behind an error, if the server refused the request.
pub(crate) fn status(error: &anyhow::Error) -> Option<u16> {
    Some(error.downcast_ref::<RequestError>()?.status?.as_u16())
}

impl fmt::Display for RequestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for RequestError {}
