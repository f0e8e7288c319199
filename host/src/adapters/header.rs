//! A header that an adapter sets, in an answer or in a request.

use axum::http::{HeaderName, HeaderValue};

use crate::error::{Error, Result};
use crate::text::excerpt;

pub fn check(name: &str, value: &str, hosts_own: &[&str]) -> Result<(HeaderName, HeaderValue)> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let refuse =
        || Error::invalid(format!("the header `{}` is malformed, or the host's to set", excerpt(name)));
    header.filter(|(name, _)| !hosts_own.contains(&name.as_str())).ok_or_else(refuse)
}
