//! Checks the headers that an adapter sets, in an answer or in an outgoing request.

use http::{HeaderMap, HeaderName, HeaderValue};
use wakeline_base::error::{Error, Result};
use wakeline_base::text::excerpt;

use crate::bindings::types::Header;

pub(crate) fn append_all(map: &mut HeaderMap, headers: Vec<Header>, reserved: &[&str]) -> Result<()> {
    for Header { name, value } in headers {
        let (name, value) = check(&name, &value, reserved)?;
        map.try_append(name, value).map_err(|_| Error::invalid("there are too many headers"))?;
    }
    Ok(())
}

/// Parses a header, and refuses one that is malformed or `reserved` for the host.
pub(crate) fn check(name: &str, value: &str, reserved: &[&str]) -> Result<(HeaderName, HeaderValue)> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let refuse =
        || Error::invalid(format!("the header `{}` is malformed, or the host's to set", excerpt(name)));
    header.filter(|(name, _)| !reserved.contains(&name.as_str())).ok_or_else(refuse)
}
