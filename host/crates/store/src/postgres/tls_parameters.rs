//! libpq's TLS parameters, which come from the URL or else from the `PG…` variables.

use std::collections::HashMap;
use std::path::PathBuf;

use rustls_tokio_postgres::rustls::{SupportedProtocolVersion, version};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use wakeline_base::error::{Error, Result};

use super::tls::{Authorities, ClientCertificate, Tls, Trust};

/// Each parameter's name, with the environment variable that gives its default.
const PARAMETERS: [(&str, &str); 15] = [
    ("channel_binding", "PGCHANNELBINDING"),
    ("requiressl", "PGREQUIRESSL"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", "PGSSLCOMPRESSION"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", "PGSSLPASSWORD"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
];

/// The values of `sslmode`, from the least strict to the most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The parameters as they were typed. They are checked when they are applied.
pub(super) struct TlsParameters {
    values: HashMap<&'static str, String>,
    /// `~/.postgresql`, where libpq looks for the files that are not named.
    folder: Option<PathBuf>,
}

impl TlsParameters {
    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let mut parameters = Self {
            values: HashMap::new(),
            folder: variable("HOME").map(|home| PathBuf::from(home).join(".postgresql")),
        };
        for (name, variable_name) in PARAMETERS {
            parameters.set(name, &variable(variable_name).unwrap_or_default());
        }
        parameters
    }

    /// Sets a parameter, and returns whether it is a TLS parameter. A blank value changes nothing.
    pub(super) fn set(&mut self, name: &str, value: &str) -> bool {
        let Some((name, _)) = PARAMETERS.iter().find(|(known, _)| *known == name) else { return false };
        if !value.trim().is_empty() {
            self.values.insert(name, value.trim().into());
        }
        true
    }

    /// Sets the options that the driver negotiates in `config`, and returns the rest.
    pub(super) fn apply(&self, config: &mut Config) -> Result<Tls> {
        let mode = self.mode()?;
        let trust = self.trust(mode)?;
        config.ssl_mode(match (mode, &trust) {
            (Mode::Disable, _) => SslMode::Disable,
            (Mode::Prefer, Trust::Anyone) => SslMode::Prefer,
            _ => SslMode::Require,
        });
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        config.channel_binding(self.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer));
        let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
        config.ssl_negotiation(self.choice("sslnegotiation", &negotiations)?.unwrap_or_default());

        Ok(Tls {
            trust,
            client_certificate: self.client_certificate()?.filter(|_| mode != Mode::Disable),
            versions: self.versions()?,
            sends_name: self.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true),
        })
    }

    fn mode(&self) -> Result<Mode> {
        let modes = [
            ("disable", Mode::Disable),
            ("allow", Mode::Prefer),
            ("prefer", Mode::Prefer),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ];
        let default = match self.choice("requiressl", &[("0", Mode::Prefer), ("1", Mode::Require)])? {
            _ if self.values.contains_key("sslrootcert") => Mode::VerifyFull,
            mode => mode.unwrap_or(Mode::Prefer),
        };
        Ok(self.choice("sslmode", &modes)?.unwrap_or(default))
    }

    fn trust(&self, mode: Mode) -> Result<Trust> {
        let is_system = self.values.get("sslrootcert").is_some_and(|it| it == "system");
        let file = match mode {
            Mode::Disable => return Ok(Trust::Anyone),
            _ if is_system => None,
            // The default file is ignored here, since libpq falls back to plain text if the server fails it.
            Mode::Prefer => self.path("sslrootcert"),
            _ => self.path("sslrootcert").or_else(|| self.default_file("root.crt")),
        };
        let (list, list_folder) = (self.path("sslcrl"), self.path("sslcrldir"));
        let checks_revocation = list.is_some() || list_folder.is_some();
        match (file, mode) {
            (Some(file), _) => Ok(Trust::Authorities(Authorities {
                file,
                revocation_list: if checks_revocation { list } else { self.default_file("root.crl") },
                revocation_folder: list_folder,
                checks_name: mode == Mode::VerifyFull,
            })),
            _ if checks_revocation => {
                Err(Error::invalid("`sslcrl` and `sslcrldir` need a file as `sslrootcert`"))
            }
            (None, Mode::VerifyFull) => Ok(Trust::System),
            _ if is_system || mode == Mode::VerifyCa => Err(Error::invalid(
                "anyone can get a certificate from the system's authorities, so use `sslmode=verify-full`, \
                 or give the database's own authority as `sslrootcert`",
            )),
            _ => Ok(Trust::Anyone),
        }
    }

    fn client_certificate(&self) -> Result<Option<ClientCertificate>> {
        if self.choice("sslcertmode", &[("disable", false), ("allow", true)])? == Some(false) {
            return Ok(None);
        }
        let certificate = self.path("sslcert").or_else(|| self.default_file("postgresql.crt"));
        match (certificate, self.path("sslkey").or_else(|| self.default_file("postgresql.key"))) {
            (Some(certificate), Some(key)) => Ok(Some(ClientCertificate { certificate, key })),
            (Some(certificate), None) => Err(Error::invalid(format!(
                "the certificate {} needs its private key as `sslkey`",
                certificate.display()
            ))),
            (None, _) => Ok(None),
        }
    }

    fn versions(&self) -> Result<Vec<&'static SupportedProtocolVersion>> {
        let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
        let least = self.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2);
        let most = self.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
        let known = [(3, &version::TLS13), (2, &version::TLS12)].into_iter();
        let versions: Vec<_> =
            known.filter(|(minor, _)| (least..=most).contains(minor)).map(|it| it.1).collect();
        if versions.is_empty() {
            return Err(Error::invalid(
                "`ssl_min_protocol_version` and `ssl_max_protocol_version` must allow TLSv1.2 or TLSv1.3",
            ));
        }
        Ok(versions)
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.values.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
        chosen.map(|(_, choice)| Some(*choice)).ok_or_else(|| {
            let variable = PARAMETERS.iter().find(|(known, _)| *known == name).map_or("", |it| it.1);
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            Error::invalid(format!("`{name}`, or {variable}, must be one of: {}", words.join(", ")))
        })
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.values.get(name).map(PathBuf::from)
    }

    fn default_file(&self, name: &str) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(name)).filter(|file| file.exists())
    }
}
