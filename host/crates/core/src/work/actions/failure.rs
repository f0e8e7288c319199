use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind};
use wakeline_base::time::Span;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    InvalidInput(String),
    Refused(String),
    Throttled {
        millis: u32,
    },
    Unavailable(String),
    /// Before it had sent anything that could change something.
    AdapterFailed(String),
    OutcomeUnknown(String),
}

impl Failure {
    pub fn throttled(pause: Duration) -> Self {
        Self::Throttled { millis: pause.as_micros().div_ceil(1000).try_into().unwrap_or(u32::MAX) }
    }

    /// For an attempt that began and never ended.
    pub(crate) fn interrupted() -> Self {
        Self::OutcomeUnknown("the server stopped while sending it".into())
    }

    /// What the provider's rate limit asks for.
    pub fn pause(&self) -> Option<Duration> {
        if let Self::Throttled { millis } = *self { Some(Duration::from_millis(millis.into())) } else { None }
    }

    /// Nothing happened, and another attempt could go differently.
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
            // Not a 5xx, which clients and proxies repeat unasked.
            Failure::OutcomeUnknown(why) => Self::conflict(
                "outcome_unknown",
                format!("{why}; it may have happened, so it is not sent again"),
            ),
        }
    }
}
