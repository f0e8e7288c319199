//! The tasks that send signed messages to subscribers.

pub(crate) mod callbacks;
mod post;
pub(crate) mod subscriptions;

use axum::http::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request};
use wakeline_base::error::{Error, Result};
use wakeline_base::limits;
use wakeline_core::work::outbox::Signed;

pub(crate) use self::post::{Challenges, challenge};

fn request(Signed { url, headers, body }: Signed) -> Result<Request> {
    let mut request = Request::new(Method::POST, url);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for (name, value) in headers {
        request.headers_mut().insert(name, HeaderValue::try_from(value).map_err(Error::internal)?);
    }
    *request.timeout_mut() = Some(limits::CALLBACK_TIME);
    *request.body_mut() = Some(body.into());
    Ok(request)
}
