//! The proxy through which the server's requests leave, if the operator names one.

use url::Url;
use wakeline_base::error::{Error, Result};

/// An HTTP proxy, with the hosts that are reached without it. It is neither `Debug` nor `Display`, since its
/// address may hold a password.
#[derive(Clone)]
pub struct Proxy {
    rule: reqwest::Proxy,
    host: String,
    has_password: bool,
}

impl Proxy {
    /// Parses a proxy's address, in which `http://` may be left out. `bypassed` is a list as in `NO_PROXY`. An error
    /// quotes nothing of the address.
    pub fn new(typed: &str, bypassed: &str) -> Result<Self> {
        let refuse = |why: &str| Error::invalid(format!("the proxy's address cannot be used: {why}"));
        let typed = typed.trim();
        let url =
            if typed.contains("://") { Url::parse(typed) } else { Url::parse(&format!("http://{typed}")) };
        let url = url.map_err(|cause| refuse(&format!("{cause}; a password must be percent-encoded")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refuse("it must start with `http://` or `https://`"));
        }
        if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
            return Err(refuse("it must end with its host or port; a password must be percent-encoded"));
        }
        let (host, has_password) = (url.host_str().unwrap_or_default().to_owned(), url.password().is_some());
        let rule = reqwest::Proxy::all(url).map_err(|_| refuse("it is not a proxy's"))?;
        Ok(Self { rule: rule.no_proxy(reqwest::NoProxy::from_string(bypassed)), host, has_password })
    }

    /// Says whether the address holds a password.
    pub fn has_password(&self) -> bool {
        self.has_password
    }

    /// Returns the setting that makes a client use this proxy.
    pub fn rule(&self) -> reqwest::Proxy {
        self.rule.clone()
    }

    pub(crate) fn host(&self) -> &str {
        &self.host
    }
}
