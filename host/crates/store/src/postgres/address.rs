//! The database's URL, which says where it is and how to verify it. It is read as libpq reads it, or more
//! strictly.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, TargetSessionAttrs};
use wakeline_base::error::{Error, Result};

use super::describe;
use super::tls::Tls;
use super::tls_parameters::TlsParameters;

/// Keep-alives start sooner than firewalls forget an idle connection.
const KEEPALIVE_TIME: Duration = Duration::from_secs(30);

/// A parsed `postgres://` URL. TLS parameters that it leaves out are taken from libpq's `PG…` variables.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Arc<Config>,
    pub(super) tls: Arc<Tls>,
}

impl FromStr for DatabaseUrl {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        let variable = |name: &str| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        Self::new(url, TlsParameters::from_variables(variable))
    }
}

impl DatabaseUrl {
    /// Parses the URL over the given defaults. No error quotes the URL, which may hold a password.
    fn new(url: &str, mut parameters: TlsParameters) -> Result<Self> {
        let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        if !["postgres://", "postgresql://"].iter().any(|scheme| base.starts_with(scheme)) {
            return Err(Error::invalid("the database's URL must start with `postgres://`"));
        }
        // The driver knows few of the TLS parameters, so they are taken out before it sees the URL.
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let mut for_driver = query.split('&').filter(|pair| match pair.split_once('=') {
            Some(("ssl", "true")) => !parameters.set("sslmode", "require"),
            Some((name, value)) => !parameters.set(&decode(name), &decode(value)),
            None => !pair.is_empty(),
        });
        let mut config: Config = format!("{base}?{}", for_driver.join("&")).parse().map_err(|cause| {
            Error::invalid(format!("the database's URL is no good: {}", describe(&cause)))
        })?;

        // PostgreSQL offers no TLS on a Unix socket, and libpq asks for none.
        let is_socket = |host: &Host| matches!(host, Host::Unix(_));
        if config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_socket) {
            parameters.set("sslmode", "disable");
        }
        let tls = parameters.apply(&mut config)?;
        config.keepalives_idle(KEEPALIVE_TIME);
        // If the URL lists several hosts, only the primary will do.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        Ok(Self { config: config.into(), tls: tls.into() })
    }

    /// Whether the URL holds a password, and so must be kept off a command line.
    pub fn has_password(&self) -> bool {
        self.config.get_password().is_some()
    }

    /// The file with the private key of the client's certificate, which workers' commands must not read.
    pub fn key_file(&self) -> Option<PathBuf> {
        self.tls.client_certificate.as_ref().map(|certificate| certificate.key.clone())
    }
}

/// Names the database and its hosts, and leaves out the password.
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
    use tokio_postgres::config::SslMode;

    use super::*;
    use crate::postgres::tls::Trust;

    fn read(url: &str, mode_variable: &str) -> Result<DatabaseUrl> {
        DatabaseUrl::new(
            url,
            TlsParameters::from_variables(|name| (name == "PGSSLMODE").then(|| mode_variable.into())),
        )
    }

    #[test]
    fn an_authority_or_a_verifying_mode_never_falls_back_to_plain_text() {
        for (query, variable, mode, checks) in [
            ("", "", SslMode::Prefer, "nothing"),
            ("?sslmode=disable", "verify-full", SslMode::Disable, "nothing"),
            ("?sslmode=require&connect_timeout=5", "", SslMode::Require, "nothing"),
            ("?ssl=true", "", SslMode::Require, "nothing"),
            ("?requiressl=1", "", SslMode::Require, "nothing"),
            ("?sslmode=disable&sslmode=verify-full", "", SslMode::Require, "system"),
            ("", "verify-full", SslMode::Require, "system"),
            ("?sslmode=", "verify-full", SslMode::Require, "system"),
            ("?sslrootcert=system", "", SslMode::Require, "system"),
            ("?sslrootcert=%2Fetc%2Fc++.pem", "", SslMode::Require, "/etc/c++.pem and the name"),
            ("?sslrootcert=ca.pem", "verify-ca", SslMode::Require, "ca.pem"),
            ("?sslrootcert=ca.pem", "require", SslMode::Require, "ca.pem"),
            ("?sslrootcert=ca.pem", "prefer", SslMode::Require, "ca.pem"),
        ] {
            let url = read(&format!(" postgresql://u:p@a:1,b:2/db{query}\n"), variable).unwrap();
            let checked = match &url.tls.trust {
                Trust::Anyone => "nothing".into(),
                Trust::System => "system".into(),
                Trust::Authorities(it) if it.checks_name => format!("{} and the name", it.file.display()),
                Trust::Authorities(it) => it.file.display().to_string(),
            };
            assert_eq!((url.config.get_ssl_mode(), &*checked), (mode, checks), "{query} {variable}");
            assert_eq!(url.to_string(), "the database `db` at a, b");
        }
    }

    #[test]
    fn a_unix_socket_needs_no_tls() {
        let url = read("postgres:///db?host=/run/postgresql", "verify-full").unwrap();
        assert_eq!(url.config.get_ssl_mode(), SslMode::Disable);
    }

    #[test]
    fn a_refusal_names_the_cause_and_not_the_password() {
        for (url, cause) in [
            ("mysql://u:hunter2@a/db", "postgres://"),
            ("postgres://u:hunter2@a:port/db", "port"),
            ("postgres://u:hunter2@a/db?sslmode=sure", "sslmode"),
            ("postgres://u:hunter2@a/db?sslmode=verify-ca", "sslrootcert"),
            ("postgres://u:hunter2@a/db?sslmode=require&sslrootcert=system", "verify-full"),
            ("postgres://u:hunter2@a/db?sslcert=me.pem", "sslkey"),
            ("postgres://u:hunter2@a/db?sslcrl=list.pem", "sslrootcert"),
            ("postgres://u:hunter2@a/db?ssl_max_protocol_version=TLSv1.1", "TLSv1.2"),
            ("postgres://u:hunter2@a/db?colour=red", "colour"),
        ] {
            let message = read(url, "").err().unwrap().message;
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
