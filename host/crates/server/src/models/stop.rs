//! Says why a model stopped writing. Only an answer that it finished is used.

use wakeline_core::work::runs::transcript::Answer;
use wakeline_core::work::runs::{Reason, Usage};

/// One response from the endpoint. Its tokens are paid for whether or not the answer is finished.
pub(super) struct ModelResponse {
    pub answer: Answer,
    /// If there is one, the answer is only kept for the transcript.
    pub unfinished: Option<Unfinished>,
    pub usage: Usage,
}

impl ModelResponse {
    /// Keeps the cached tokens within the input that they are a part of, whatever the endpoint has counted.
    pub(super) fn new(mut answer: Answer, ending: Result<(), Unfinished>, mut usage: Usage) -> Self {
        usage.cached_input_tokens = usage.cached_input_tokens.min(usage.input_tokens);
        usage.cache_write_tokens =
            usage.cache_write_tokens.min(usage.input_tokens - usage.cached_input_tokens);
        answer.is_cut_short = ending.is_err();
        Self { answer, unfinished: ending.err(), usage }
    }
}

pub(crate) enum Unfinished {
    TokenLimit,
    ContextWindow,
    Refusal,
    ContentFilter,
    /// The model stopped in order to call a tool, and the answer holds no call.
    MissingCall,
    NoReason,
    /// The endpoint gave a reason of its own, such as `error`.
    Other(String),
}

impl Unfinished {
    /// Returns the run's failure. It quotes none of the model's words, which not every reader of a run may
    /// see.
    pub(crate) fn failure(&self) -> (Reason, String) {
        let why = match self {
            Self::TokenLimit => "it reached its limit on tokens; raise `max_tokens`",
            Self::ContextWindow => "it filled its context window; lower `context_tokens`",
            Self::Refusal => "it refused",
            Self::ContentFilter => "the endpoint's content filter stopped it",
            Self::MissingCall => "it stopped to call a tool, but the endpoint gave no call",
            Self::NoReason => "the endpoint gave no reason for its stopping",
            Self::Other(word) => &format!("it stopped with `{word}`"),
        };
        let reason =
            if matches!(self, Self::ContextWindow) { Reason::ContextExceeded } else { Reason::ModelFailed };
        (reason, format!("the model did not finish its answer: {why}"))
    }
}
