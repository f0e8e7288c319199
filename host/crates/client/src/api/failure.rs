//! Why a call got no good answer.

use std::error::Error;
use std::fmt;

use reqwest::{Response, StatusCode, header};
use serde::Deserialize;

#[derive(Debug)]
pub(crate) struct Failure {
    message: String,
    /// None if no whole answer came.
    pub status: Option<StatusCode>,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: Refusal,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Failure {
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
            None => Self::explanation(&response.bytes().await.unwrap_or_default())
                .unwrap_or_else(|| format!("{server} answered {status}")),
        };
        Self { message, status: Some(status) }
    }

    /// The words of the API's error object, if that is what this is.
    pub(crate) fn explanation(body: &[u8]) -> Option<String> {
        Some(serde_json::from_slice::<ErrorBody>(body).ok()?.error.message)
    }

    /// A proxy answers 502 or 504 for a server that is down.
    pub(crate) fn may_pass(&self) -> bool {
        self.status.is_none_or(|status| matches!(status.as_u16(), 408 | 502..=504))
    }
}

/// The HTTP status behind an error, if the server refused.
pub fn status(error: &anyhow::Error) -> Option<u16> {
    Some(error.downcast_ref::<Failure>()?.status?.as_u16())
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
