//! A header that an adapter sets, in an answer or in a request.

use http::{HeaderMap, HeaderName, HeaderValue};
use wakeline_base::error::{Error, Result};
use wakeline_base::text::excerpt;

use crate::bindings::types::Header;

pub(crate) fn append_all(map: &mut HeaderMap, headers: Vec<Header>, hosts_own: &[&str]) -> Result<()> {
    for Header { name, value } in headers {
        let (name, value) = check(&name, &value, hosts_own)?;
        map.try_append(name, value).map_err(|_| Error::invalid("there are too many headers"))?;
    }
    Ok(())
}

pub(crate) fn check(name: &str, value: &str, hosts_own: &[&str]) -> Result<(HeaderName, HeaderValue)> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let refuse =
        || Error::invalid(format!("the header `{}` is malformed, or the host's to set", excerpt(name)));
    header.filter(|(name, _)| !hosts_own.contains(&name.as_str())).ok_or_else(refuse)
}
