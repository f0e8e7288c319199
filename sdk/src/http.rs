//! Calls to the provider. The host makes them, and puts the credential in.

use serde_json::{Value, json};

use crate::request::find_header;
use crate::wit::http as host;
pub use crate::wit::http::{HttpError, OutgoingRequest};
use crate::{ActionError, HINTS_FIELD, Header, Response, parse_json};

const DEFAULT_RETRY_MS: u32 = 1000;

/// Makes text safe as one segment of a path or one value of a query.
///
/// ```
/// assert_eq!(wakeline_sdk::http::encode("19:a b/c"), "19%3Aa%20b%2Fc");
/// ```
pub fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

pub fn get(url: impl Into<String>) -> OutgoingRequest {
    OutgoingRequest {
        method: "GET".into(),
        url: url.into(),
        headers: Vec::new(),
        body: Vec::new(),
        credential: None,
    }
}

pub fn post(url: impl Into<String>, body: &Value) -> OutgoingRequest {
    OutgoingRequest { method: "POST".into(), body: body.to_string().into_bytes(), ..get(url) }
        .header("content-type", "application/json; charset=utf-8")
}

/// Like [`post`], with the method `PUT`.
pub fn put(url: impl Into<String>, body: &Value) -> OutgoingRequest {
    OutgoingRequest { method: "PUT".into(), ..post(url, body) }
}

impl OutgoingRequest {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(Header { name: name.into(), value: value.into() });
        self
    }

    /// Has the host put in the manifest's credential of this name.
    pub fn credential(self, name: &str) -> Self {
        Self { credential: Some(name.into()), ..self }
    }

    /// Has the host follow a GET's redirects to any public origin, without the credential or any header.
    pub fn follow_redirects(self) -> Self {
        self.hint("follow_redirects", json!(true))
    }

    /// Asks for at most `length` bytes of a GET's answer, which may then be of any size. A success has the status
    /// 200, and [`Response::total_bytes`].
    pub fn part(self, offset: u64, length: u64) -> Self {
        self.hint("part", json!({ "offset": offset, "length": length }))
    }

    fn hint(mut self, name: &str, value: Value) -> Self {
        let mut hints = hints_in(&self.headers);
        hints[name] = value;
        self.headers.retain(|header| header.name != HINTS_FIELD);
        self.header(HINTS_FIELD, &hints.to_string())
    }

    pub fn send(&self) -> Result<Response, HttpError> {
        host::send(self)
    }

    /// Sends it for an action, and turns the failures that mean the same everywhere into errors:
    /// no answer, a 429 and a 5xx. Any other answer is the adapter's to read.
    pub fn perform(&self) -> Result<Response, ActionError> {
        self.judge(self.send())
    }

    /// The second half of [`perform`](Self::perform), for an adapter that looks at the answer first.
    pub fn judge(&self, sent: Result<Response, HttpError>) -> Result<Response, ActionError> {
        let unclear =
            if self.method == "GET" { ActionError::Unavailable } else { ActionError::OutcomeUnknown };
        match sent {
            Ok(response) if response.status == 429 => Err(response.throttled()),
            Ok(Response { status: status @ 500.., .. }) => {
                Err(unclear(format!("the provider answered {status}")))
            }
            Ok(response) => Ok(response),
            Err(HttpError::Denied(reason)) => Err(ActionError::Refused(reason)),
            Err(HttpError::Unreachable(reason)) => Err(ActionError::Unavailable(reason)),
            Err(HttpError::Unanswered(reason)) => Err(unclear(reason)),
        }
    }
}

fn hints_in(headers: &[Header]) -> Value {
    find_header(headers, HINTS_FIELD).and_then(|hints| hints.parse().ok()).unwrap_or_default()
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        find_header(&self.headers, name)
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The length of the whole answer, of which the body may be only a [part](OutgoingRequest::part).
    pub fn total_bytes(&self) -> u64 {
        hints_in(&self.headers)["total_bytes"].as_u64().unwrap_or(self.body.len() as u64)
    }

    /// The body as JSON, or null if it is none.
    pub fn json(&self) -> Value {
        parse_json(&self.body).unwrap_or_default()
    }

    /// The error for a rate limit, with the pause that `Retry-After` asks for.
    pub fn throttled(&self) -> ActionError {
        let seconds = self.header("retry-after").and_then(|seconds| seconds.trim().parse::<u32>().ok());
        ActionError::Throttled(seconds.map_or(DEFAULT_RETRY_MS, |seconds| seconds.saturating_mul(1000)))
    }
}
