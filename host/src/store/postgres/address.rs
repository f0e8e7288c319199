//! Where the database is, and how far to trust it. The URL is read as by libpq, or more strictly.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use rustls_tokio_postgres::MakeRustlsConnect;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::describe;
use crate::error::{Error, Result};

/// Sooner than firewalls forget a quiet connection.
const KEEPALIVE_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Arc<Config>,
    trust: Trust,
}

#[derive(Clone)]
enum Trust {
    Anyone,
    SystemAuthorities,
    Authority(PathBuf),
}

impl FromStr for DatabaseUrl {
    type Err = Error;

    /// No error quotes the URL, which may hold a password.
    fn from_str(url: &str) -> Result<Self> {
        let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        if !["postgres://", "postgresql://"].iter().any(|scheme| base.starts_with(scheme)) {
            return Err(Error::invalid("the database's URL must start with `postgres://`"));
        }
        // The driver knows neither `verify-full` nor `sslrootcert`.
        let setting =
            |name| form_urlencoded::parse(query.as_bytes()).find(|(it, _)| it == name).map(|it| it.1);
        let is_ours = |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
        let rest = query.split('&').filter(|pair| !is_ours(pair)).join("&");
        let mut config: Config = format!("{base}?{rest}").parse().map_err(|cause| {
            Error::invalid(format!("the database's URL is no good: {}", describe(&cause)))
        })?;

        let authority = setting("sslrootcert").map(|it| match &*it {
            "system" => Trust::SystemAuthorities,
            path => Trust::Authority(path.into()),
        });
        let (mode, trust) = match (setting("sslmode").as_deref(), authority) {
            (Some("disable"), _) => (SslMode::Disable, Trust::Anyone),
            (None | Some("allow" | "prefer"), None) => (SslMode::Prefer, Trust::Anyone),
            (Some("require"), None) => (SslMode::Require, Trust::Anyone),
            (None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full"), authority) => {
                (SslMode::Require, authority.unwrap_or(Trust::SystemAuthorities))
            }
            _ => return Err(Error::invalid("`sslmode` is `disable`, `prefer`, `require` or `verify-full`")),
        };
        config.ssl_mode(mode).keepalives_idle(KEEPALIVE_TIME);
        // Of several hosts, only the primary will do.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        Ok(Self { config: config.into(), trust })
    }
}

impl DatabaseUrl {
    pub(super) fn tls(&self) -> Result<MakeRustlsConnect> {
        let config = match &self.trust {
            Trust::Anyone => rustls_tokio_postgres::config_no_verify(),
            Trust::SystemAuthorities => {
                rustls_tokio_postgres::config_platform_verifier().map_err(|cause| {
                    Error::invalid(format!("the system's certificates cannot be read: {cause}"))
                })?
            }
            Trust::Authority(path) => rustls_tokio_postgres::config_from_ca_cert(path)
                .map_err(|cause| Error::invalid(format!("`sslrootcert` cannot be read: {cause}")))?,
        };
        Ok(MakeRustlsConnect::new(config))
    }
}

/// With no password.
impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut hosts = self.config.get_hosts().iter().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        });
        let name = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        write!(f, "the database `{name}` at {}", hosts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_or_a_verifying_mode_never_falls_back_to_plain_text() {
        for (query, mode, is_verified) in [
            ("", SslMode::Prefer, false),
            ("?sslmode=disable", SslMode::Disable, false),
            ("?sslmode=require&connect_timeout=5", SslMode::Require, false),
            ("?sslmode=verify-full", SslMode::Require, true),
            ("?sslrootcert=%2Fetc%2Fca.pem", SslMode::Require, true),
        ] {
            let url: DatabaseUrl = format!(" postgresql://u:p@a:1,b:2/db{query}\n").parse().unwrap();
            assert_eq!(url.config.get_ssl_mode(), mode, "{query}");
            assert_eq!(!matches!(url.trust, Trust::Anyone), is_verified, "{query}");
            assert_eq!(url.to_string(), "the database `db` at a, b");
        }
    }

    #[test]
    fn a_refusal_names_the_cause_and_not_the_password() {
        for (url, cause) in [
            ("mysql://u:hunter2@a/db", "postgres://"),
            ("postgres://u:hunter2@a:port/db", "port"),
            ("postgres://u:hunter2@a/db?sslmode=sure", "sslmode"),
            ("postgres://u:hunter2@a/db?colour=red", "colour"),
        ] {
            let message = url.parse::<DatabaseUrl>().err().unwrap().message;
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
