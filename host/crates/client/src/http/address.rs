//! Parses a server's URL, in any of the forms that people type.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use url::{Host, Url};

/// Where a server listens, and a client calls, unless they are told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";

/// A server's base URL. It may have a path, for a server behind a proxy.
#[derive(Clone, Debug)]
pub struct Address(Url);

impl Address {
    /// Returns whether the server is on this machine.
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(crate) fn is_plain_http(&self) -> bool {
        self.0.scheme() == "http"
    }

    /// Returns the URL of a route under `/v1`. Each segment stays one segment, whatever it holds.
    pub(crate) fn route(&self, segments: &[impl AsRef<str>]) -> Result<Url> {
        for segment in segments.iter().map(AsRef::as_ref) {
            ensure!(!matches!(segment.trim(), "" | "." | ".."), "`{segment}` is not an id or a name");
        }
        let mut url = self.0.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("v1").extend(segments);
        Ok(url)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let typed = typed.trim();
        if !typed.contains("://") {
            // A bare remote name stands for a site, and a key should not travel there in the clear.
            let plain: Self = format!("http://{typed}").parse()?;
            let is_plain = plain.is_loopback() || plain.0.port().is_some_and(|port| port != 443);
            return if is_plain { Ok(plain) } else { format!("https://{typed}").parse() };
        }

        let mut url = Url::parse(typed).context("the server's URL cannot be read")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "the server's URL must be http or https");
        ensure!(
            url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none(),
            "the server's URL takes no user, password, query or fragment; a key goes in WAKELINE_KEY"
        );
        // A server that listens everywhere is reached on loopback.
        match url.host() {
            Some(Host::Ipv4(Ipv4Addr::UNSPECIFIED)) => url.set_host(Some("127.0.0.1"))?,
            Some(Host::Ipv6(Ipv6Addr::UNSPECIFIED)) => url.set_host(Some("[::1]"))?,
            _ => {}
        }
        Ok(Self(url))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_people_type_them() {
        for (typed, meant, is_loopback) in [
            ("localhost:7420", "http://localhost:7420", true),
            (" http://127.0.0.1:7420/\n", "http://127.0.0.1:7420", true),
            ("http://0.0.0.0:7420", "http://127.0.0.1:7420", true),
            ("[::]:7420", "http://[::1]:7420", true),
            ("wakeline:7420", "http://wakeline:7420", false),
            ("events.example/wakeline/", "https://events.example/wakeline", false),
            ("localhost.example", "https://localhost.example", false),
        ] {
            let address: Address = typed.parse().unwrap();
            assert_eq!(
                (address.to_string().as_str(), address.is_loopback()),
                (meant, is_loopback),
                "{typed}"
            );
        }
        for typed in ["", "ftp://localhost", "http://localhost@events.example", "localhost:7420?key=1"] {
            assert!(typed.parse::<Address>().is_err(), "{typed}");
        }
    }

    #[test]
    fn a_name_cannot_leave_its_segment() {
        let address: Address = "https://events.example/wakeline/".parse().unwrap();
        assert_eq!(
            address.route(&["keys", "../a?b#%"]).unwrap().path(),
            "/wakeline/v1/keys/..%2Fa%3Fb%23%25"
        );
        assert!(address.route(&["keys", ".."]).is_err());
    }
}
