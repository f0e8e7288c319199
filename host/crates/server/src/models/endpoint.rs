//! Sends one request to a model, and classifies its failure.

use std::collections::HashSet;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, Request, StatusCode};
use serde_json::Value;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};
use wakeline_base::json::{
    Document, {self},
};
use wakeline_base::{address, limits, text};
use wakeline_core::access::runtime::{Model, ModelApi};
use wakeline_core::work::runs::transcript::{Answer, Step};
use wakeline_sandbox::outbound::{
    Outbound, Reach, {self},
};

use super::prompt::Prompt;
use super::stop::{ModelResponse, Unfinished};
use super::{anthropic, openai};
use crate::tools::Prefix;

/// OpenAI, Anthropic, llama.cpp and vLLM use these words when a prompt does not fit. No status says so.
const OVERFLOW_PHRASES: [&str; 6] = [
    "context_length",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
];

pub(super) struct Endpoint<'a> {
    pub(crate) model: &'a Model,
    pub key: Option<Secret>,
    pub outbound: &'a Outbound,
}

pub(crate) enum EndpointError {
    Transient { why: String, asked_pause: Option<Duration> },
    ContextOverflow(String),
    Permanent(String),
}

/// A request in the form of one model API.
pub(crate) struct ModelRequest {
    pub route: &'static str,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

impl Endpoint<'_> {
    pub(crate) async fn ask(
        &self,
        prompt: &Prompt,
        earlier: &[Step],
    ) -> Result<ModelResponse, EndpointError> {
        let unanswered = |error: Error| EndpointError::Transient {
            why: format!("the model's endpoint did not answer: {error}"),
            asked_pause: None,
        };
        let request = self.request(prompt).map_err(|error| EndpointError::Permanent(error.message))?;
        let response =
            self.outbound.send(Reach::Anywhere, request).await.map_err(Error::from).map_err(unanswered)?;
        let (status, asked_pause) = (response.status(), outbound::retry_after(&response));
        let body = outbound::read_body(response).await.map_err(unanswered)?;
        if !status.is_success() {
            return Err(self.classify(status, &String::from_utf8_lossy(&body), asked_pause));
        }
        let read = Document::parse(body.to_vec()).and_then(|reply| match self.model.api {
            ModelApi::OpenAi => openai::read(json::decode(&reply)?),
            ModelApi::Anthropic => Ok(anthropic::read(json::decode(&reply)?)),
        });
        let mut reply = read.map_err(|error| {
            let why = self.without_key(&error.located());
            EndpointError::Permanent(format!(
                "the endpoint's answer is not in the form of the agent's `api`: {why}"
            ))
        })?;
        match &mut reply.answer {
            Ok(answer) => repair_ids(answer, earlier),
            Err(Unfinished::Other(word)) => *word = self.without_key(word),
            Err(_) => {}
        }
        Ok(reply)
    }

    fn request(&self, prompt: &Prompt) -> Result<Request> {
        let key = self.key.as_ref().map(Secret::expose);
        let ModelRequest { route, headers, body } = match self.model.api {
            ModelApi::OpenAi => openai::request(self.model, key, prompt),
            ModelApi::Anthropic => anthropic::request(self.model, key, prompt),
        };
        let mut request =
            Request::new(Method::POST, address::parse(&format!("{}{route}", self.model.base_url))?);
        for (name, value) in headers.into_iter().chain([("content-type", "application/json".into())]) {
            let mut value = HeaderValue::try_from(value).map_err(Error::internal)?;
            value.set_sensitive(true);
            request.headers_mut().insert(HeaderName::from_static(name), value);
        }
        *request.timeout_mut() = Some(limits::MODEL_TIME);
        *request.body_mut() = Some(body.to_string().into());
        Ok(request)
    }

    fn classify(&self, status: StatusCode, body: &str, asked_pause: Option<Duration>) -> EndpointError {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said =
            [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
        let why =
            format!("the model's endpoint answered {status}: {}", self.without_key(said.unwrap_or(body)));
        let body = body.to_lowercase();
        match status.as_u16() {
            408 | 409 | 429 => EndpointError::Transient { why, asked_pause },
            413 => EndpointError::ContextOverflow(why),
            _ if OVERFLOW_PHRASES.iter().any(|sign| body.contains(sign)) => {
                EndpointError::ContextOverflow(why)
            }
            500.. => EndpointError::Transient { why, asked_pause },
            _ => EndpointError::Permanent(why),
        }
    }

    /// Removes the key from an endpoint's message, since some quote the key that they refuse.
    fn without_key(&self, said: &str) -> String {
        text::excerpt(self.key.as_ref().map_or(said.into(), |key| said.replace(key.expose(), "[key]")).trim())
    }
}

/// Gives each call a unique id. Local servers omit or repeat ids, and then refuse such a history.
fn repair_ids(answer: &mut Answer, earlier: &[Step]) {
    let mut taken: HashSet<_> =
        earlier.iter().flat_map(|step| &step.answer.calls).map(|it| it.id.clone()).collect();
    for call in &mut answer.calls {
        if call.id.is_empty() || call.id != Prefix::sanitize(&call.id) || !taken.insert(call.id.clone()) {
            call.id = format!("call_{:016x}", rand::random::<u64>());
        }
        if call.name.is_empty() {
            call.name = "unnamed".into();
        }
    }
}
