//! The ways in which a call to a provider can fail, and the API error for each.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind};
use wakeline_base::time::Span;

/// Why an attempt at an action or a reply did not succeed.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The adapter rejected the input.
    InvalidInput(String),
    /// The request was refused, and would be refused again.
    Refused(String),
    /// The provider's rate limit was reached.
    Throttled {
        /// How long the provider asks callers to wait.
        millis: u32,
    },
    /// The provider could not take the request, and nothing was changed.
    Unavailable(String),
    /// The adapter failed before it had sent anything that could make a change.
    AdapterFailed(String),
    /// The request may have taken effect, so it must not be sent again.
    OutcomeUnknown(String),
    /// A person refused to approve the action.
    Rejected,
    /// The action was held for approval, and was not sent for this other reason.
    Cancelled(String),
}

impl Failure {
    /// Makes the failure for a rate limit, with the pause rounded up to a whole millisecond.
    pub fn throttled(pause: Duration) -> Self {
        Self::Throttled { millis: pause.as_micros().div_ceil(1000).try_into().unwrap_or(u32::MAX) }
    }

    /// Makes the failure for an attempt that began and never ended.
    pub(crate) fn interrupted() -> Self {
        Self::OutcomeUnknown("the server stopped while sending it".into())
    }

    /// Returns the pause that the provider's rate limit asks for.
    pub fn pause(&self) -> Option<Duration> {
        if let Self::Throttled { millis } = *self { Some(Duration::from_millis(millis.into())) } else { None }
    }

    /// Whether nothing happened, and another attempt could go differently.
    pub fn allows_retry(&self) -> bool {
        matches!(self, Self::Throttled { .. } | Self::Unavailable(_) | Self::AdapterFailed(_))
    }
}

impl From<&Failure> for Error {
    fn from(failure: &Failure) -> Self {
        match failure {
            Failure::InvalidInput(why) => Self::invalid(why).code("invalid_input"),
            Failure::Refused(why) => Self::invalid(why).code("provider_refused"),
            Failure::Throttled { millis } => {
                let seconds = millis.div_ceil(1000);
                let pause = Span(Duration::from_secs(seconds.into()));
                Self::new(
                    Kind::Throttled { seconds },
                    "throttled",
                    format!("the provider asks for a pause of {pause}"),
                )
            }
            Failure::Unavailable(why) => Self::new(Kind::Unavailable, "provider_unavailable", why),
            Failure::AdapterFailed(why) => {
                Self::new(Kind::Unavailable, "adapter_failed", format!("the adapter failed: {why}"))
            }
            Failure::Rejected => {
                Self::forbidden("a person rejected it, so nothing was sent").code("not_approved")
            }
            Failure::Cancelled(why) => {
                Self::forbidden(format!("{why}, so nothing was sent")).code("not_approved")
            }
            // This is not a 5xx, because clients and proxies repeat those automatically.
            Failure::OutcomeUnknown(why) => Self::conflict(
                "outcome_unknown",
                format!("{why}; it may have happened, so it is not sent again"),
            ),
        }
    }
}
