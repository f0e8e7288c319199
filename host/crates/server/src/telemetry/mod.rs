//! What an operator's own tools are told. None of it holds a payload, or a sign of a private chat's run.

mod metrics;
mod traces;

pub(crate) use self::metrics::Metrics;
pub use self::traces::Traces;
