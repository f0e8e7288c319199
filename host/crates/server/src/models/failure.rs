//! Classifies an endpoint's errors. Vendors agree on neither statuses nor codes, so their words count too.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;
use wakeline_core::access::endpoint_failure::EndpointProblem;

/// Endpoints use these words when a prompt does not fit. No status says so.
const OVERFLOW_PHRASES: [&str; 13] = [
    // OpenAI, Anthropic, Mistral, DeepSeek, llama.cpp and vLLM
    "context_length",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    // Gemini
    "input token count",
    // Amazon Bedrock
    "input is too long",
    // xAI
    "maximum prompt length",
    // Groq
    "reduce the length of the messages",
    // Moonshot
    "model token limit",
    // Alibaba
    "range of input length",
    // Ollama
    "prompt too long",
];
/// OpenAI says the first with a 429, and Anthropic the second with a 400.
const CREDIT_PHRASES: [&str; 2] = ["insufficient_quota", "credit balance"];
/// The status that a word in an error's `code` or `type` stands for. The first that fits counts.
const STATUS_BY_WORD: [(&str, StatusCode); 8] = [
    ("rate_limit", StatusCode::TOO_MANY_REQUESTS),
    ("quota", StatusCode::TOO_MANY_REQUESTS),
    ("api_key", StatusCode::UNAUTHORIZED),
    ("authentication", StatusCode::UNAUTHORIZED),
    ("billing", StatusCode::PAYMENT_REQUIRED),
    ("permission", StatusCode::FORBIDDEN),
    ("not_found", StatusCode::NOT_FOUND),
    ("invalid", StatusCode::BAD_REQUEST),
];

/// Why a request gave no response.
pub(super) enum EndpointError {
    /// The prompt does not fit. The text is as in [`Failure::why`].
    ContextOverflow(String),
    Failed(Failure),
}

pub(super) struct Failure {
    pub problem: EndpointProblem,
    pub status: Option<u16>,
    /// This quotes the endpoint, so it is only for those who may see the run.
    pub why: String,
    /// Whether the same request may succeed later.
    pub is_transient: bool,
    pub asked_pause: Option<Duration>,
}

impl Failure {
    /// Makes a failure that has no status, and that asking again would not mend.
    pub(super) fn new(problem: EndpointProblem, why: String) -> Self {
        Self { problem, status: None, why, is_transient: false, asked_pause: None }
    }
}

/// Returns the error in a body, if it has one. Gateways send one with a 200, since their status has gone out
/// before the model fails.
pub(super) fn error_in(body: &Value) -> Option<&Value> {
    let is_filled = |error: &&Value| match error {
        Value::String(text) => !text.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    };
    // Gemini puts its error in a list, and OpenRouter may put one beside a partial answer.
    [&body["error"], &body[0]["error"], &body["choices"][0]["error"]].into_iter().find(is_filled)
}

/// Returns the parts of an error that the endpoint wrote. The rest may quote the model, or what the model has read.
pub(super) fn own_words(error: &Value) -> String {
    let parts = [error, &error["message"], &error["code"], &error["type"], &error["metadata"]["raw"]];
    Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join(" ")
}

/// Returns the endpoint's own description of its error.
pub(super) fn message_in(body: &Value) -> Option<&str> {
    let error = error_in(body).unwrap_or(body);
    error["message"].as_str().or(error.as_str())
}

/// Returns the status that an error within a 200 stands for. One that gives no hint counts as a gateway's.
pub(super) fn status_of(error: &Value) -> StatusCode {
    let code = error["code"].to_string();
    let numbered = code.trim_matches('"').parse::<StatusCode>().ok();
    let words = format!("{code} {}", error["type"]);
    let named =
        || STATUS_BY_WORD.into_iter().find(|(word, _)| words.contains(word)).map(|(_, status)| status);
    let numbered = numbered.filter(|status| status.is_client_error() || status.is_server_error());
    numbered.or_else(named).unwrap_or(StatusCode::BAD_GATEWAY)
}

/// Classifies an error by its status and its text.
pub(super) fn classify(
    status: StatusCode,
    text: &str,
    why: String,
    asked_pause: Option<Duration>,
) -> EndpointError {
    let (status, text) = (status.as_u16(), text.to_lowercase());
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let problem = match status {
        402 => EndpointProblem::OutOfCredit,
        _ if says(&CREDIT_PHRASES) => EndpointProblem::OutOfCredit,
        401 | 403 => EndpointProblem::KeyRefused,
        408 | 409 => EndpointProblem::Unavailable,
        429 => EndpointProblem::RateLimited,
        _ if status == 413 || says(&OVERFLOW_PHRASES) => return EndpointError::ContextOverflow(why),
        500.. => EndpointProblem::Unavailable,
        // Gemini and xAI refuse a key with a 400.
        _ if says(&["api key"]) => EndpointProblem::KeyRefused,
        400 | 404 if says(&["use /v1/responses", "only supported in v1/responses"]) => {
            EndpointProblem::WrongApi
        }
        404 => EndpointProblem::NotFound,
        _ => EndpointProblem::RequestRefused,
    };
    let why =
        if problem == EndpointProblem::WrongApi { format!("{why} ({})", problem.message()) } else { why };
    let is_transient = matches!(status, 408 | 409 | 429 | 500..) && problem != EndpointProblem::OutOfCredit;
    EndpointError::Failed(Failure { problem, status: Some(status), why, is_transient, asked_pause })
}
