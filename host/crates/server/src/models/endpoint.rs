//! Sends one request to a model, and reads its response or its error.

use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, Request, Response, StatusCode};
use serde_json::Value;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};
use wakeline_base::json::{self, Document};
use wakeline_base::{address, limits, text};
use wakeline_core::access::endpoint_failure::EndpointProblem;
use wakeline_core::access::runtime::{Model, ModelApi};
use wakeline_core::work::runs::transcript::{RawAnswer, Step};
use wakeline_sandbox::outbound::{self, Outbound, Reach};

use super::adjustments::Adjustments;
use super::calls::CallReader;
use super::failure::{self, EndpointError, Failure};
use super::prompt::Prompt;
use super::request::ModelRequest;
use super::stop::{ModelResponse, Unfinished};
use super::{anthropic, openai, openai_responses};

pub(super) struct Endpoint<'a> {
    pub model: &'a Model,
    pub key: Option<Secret>,
    pub adjustments: Adjustments,
    pub outbound: &'a Outbound,
}

impl Endpoint<'_> {
    pub(super) async fn ask(
        &self,
        prompt: &Prompt,
        earlier: &[Step],
    ) -> Result<ModelResponse, EndpointError> {
        let (model, key) = (self.model, self.key.as_ref().map(Secret::expose));
        let request = match model.api {
            ModelApi::OpenAi => openai::request(model, key, prompt, self.adjustments),
            ModelApi::OpenAiResponses => openai_responses::request(model, key, prompt, self.adjustments),
            ModelApi::Anthropic => anthropic::request(model, key, prompt),
        };
        let prompt_digest = request.prompt_digest;
        let body = self.send(request).await?;
        let (mut response, items) = self.read(body, CallReader::after(earlier)).map_err(|error| {
            let why = self.without_key(&error.located());
            let why = format!("the endpoint's answer is not in the form of the agent's `api`: {why}");
            EndpointError::Failed(Failure::new(EndpointProblem::WrongApi, why))
        })?;
        match &mut response.unfinished {
            // An answer with no call ends the run, so it is never sent back.
            None if !response.answer.calls.is_empty() => {
                response.answer.raw =
                    Some(RawAnswer { items, model: model.identity_digest(), prompt_digest });
            }
            Some(Unfinished::Other(word)) => *word = self.without_key(word),
            _ => {}
        }
        Ok(response)
    }

    /// Returns the body of a response that is no error.
    async fn send(&self, request: ModelRequest) -> Result<Vec<u8>, EndpointError> {
        let unanswered = |cause: &str| {
            let why = format!("the model's endpoint did not answer: {cause}");
            let failure = Failure::new(EndpointProblem::Unavailable, why);
            EndpointError::Failed(Failure { is_transient: true, ..failure })
        };
        let request = self.to_http(request).map_err(|error| {
            EndpointError::Failed(Failure::new(EndpointProblem::Unavailable, error.message))
        })?;
        let response = self.outbound.send(Reach::Anywhere, request).await;
        let response = response.map_err(|error| unanswered(&Error::from(error).to_string()))?;
        let (status, asked_pause) = (response.status(), asked_pause(&response));
        let body = outbound::read_body(response).await.map_err(|error| unanswered(&error.to_string()))?;
        // A gateway keeps a slow answer's connection open with white space, and then may have nothing to add.
        if status.is_success() && body.trim_ascii().is_empty() {
            return Err(unanswered("its response was empty"));
        }
        self.error_of(status, &String::from_utf8_lossy(&body), asked_pause).map_or(Ok(body.into()), Err)
    }

    fn to_http(&self, request: ModelRequest) -> Result<Request> {
        let url = address::parse(&format!("{}{}", self.model.base_url, request.route))?;
        let mut http = Request::new(Method::POST, url);
        *http.body_mut() = Some(request.body(self.model.options.as_ref()).bytes().into());
        *http.timeout_mut() = Some(limits::MODEL_TIME);
        for (name, value) in request.headers.into_iter().chain([("content-type", "application/json".into())])
        {
            let mut value = HeaderValue::try_from(value).map_err(Error::internal)?;
            value.set_sensitive(true);
            http.headers_mut().insert(HeaderName::from_static(name), value);
        }
        Ok(http)
    }

    fn error_of(&self, status: StatusCode, body: &str, pause: Option<Duration>) -> Option<EndpointError> {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = failure::error_in(&json);
        let status = if status.is_success() { failure::status_of(error?) } else { status };
        let text = error.map_or_else(|| body.to_owned(), failure::own_words);
        let said = self.without_key(failure::message_in(&json).unwrap_or(&text));
        Some(failure::classify(
            status,
            &text,
            format!("the model's endpoint answered {status}: {said}"),
            pause,
        ))
    }

    /// Returns the response, and the answer's items in the API's own form.
    fn read(&self, body: Vec<u8>, calls: CallReader) -> Result<(ModelResponse, Vec<Document>)> {
        let body = Document::parse(body)?;
        match self.model.api {
            ModelApi::OpenAi => openai::read(json::decode(&body)?, calls),
            ModelApi::OpenAiResponses => Ok(openai_responses::read(json::decode(&body)?, calls)),
            ModelApi::Anthropic => Ok(anthropic::read(json::decode(&body)?, calls)),
        }
    }

    /// Removes the key from an endpoint's message, since some quote the key that they refuse.
    fn without_key(&self, said: &str) -> String {
        text::excerpt(self.key.as_ref().map_or(said.into(), |key| said.replace(key.expose(), "[key]")).trim())
    }
}

/// Returns the pause that a response asks for. OpenAI and Azure give a finer one in `retry-after-ms`.
fn asked_pause(response: &Response) -> Option<Duration> {
    let millis =
        response.headers().get("retry-after-ms").and_then(|it| it.to_str().ok()?.parse::<f64>().ok());
    let fine = millis.and_then(|millis| Duration::try_from_secs_f64(millis.ceil() / 1000.0).ok());
    fine.or_else(|| outbound::retry_after(response))
}
