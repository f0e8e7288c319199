//! TLS to the database, with `psql` as the witness of what libpq does.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

struct Site {
    postgres: Postgres,
    certificates: TempDir,
}

/// A host, the URL's query and the variables. In the last two, `@` stands for the folder of certificates.
type Attempt<'a> = (&'a str, &'a str, &'a [(&'static str, &'a str)]);

impl Site {
    fn without_tls() -> Self {
        let certificates = TempDir::new().unwrap();
        let make =
            Command::new(repository().join("tests/postgres/certificates")).arg(certificates.path()).output();
        assert!(make.as_ref().unwrap().status.success(), "{make:?}");
        Self { postgres: Postgres::start(), certificates }
    }

    /// The database shows this certificate, takes only TLS, and authenticates by this method.
    fn serving(certificate: &str, method: &str) -> Self {
        let site = Self::without_tls();
        let rules = format!("hostssl all all 127.0.0.1/32 {method}");
        fs::write(site.postgres.data_folder().join("pg_hba.conf"), rules).unwrap();
        let settings = format!(
            "ssl=on ssl_ca_file=@ca.crt ssl_cert_file=@{certificate}.crt ssl_key_file=@{certificate}.key"
        );
        site.postgres.stop("fast");
        site.postgres.start_again(&site.expand(&settings).split(' ').collect::<Vec<_>>());
        site
    }

    fn expand(&self, text: &str) -> String {
        text.replace('@', &format!("{}/", self.certificates.path().display()))
    }

    fn url(&self, (host, query, _): Attempt) -> String {
        format!("{}?{}", self.postgres.url().replace("127.0.0.1", host), self.expand(query))
    }

    fn node(&self, attempt: Attempt) -> Setup {
        let node = node_at(self.url(attempt)).with("HOME", &self.expand("@"));
        attempt.2.iter().fold(node, |node, (name, value)| node.with(name, &self.expand(value)))
    }

    fn libpq_connects(&self, attempt: Attempt) -> bool {
        let mut psql = Command::new("psql");
        psql.env("HOME", self.certificates.path());
        psql.envs(attempt.2.iter().map(|(name, value)| (name, self.expand(value))));
        psql.args(["--no-password", "--command", "SELECT", &self.url(attempt)])
            .output()
            .unwrap()
            .status
            .success()
    }

    async fn assert_connects(&self, attempt: Attempt<'_>) {
        assert!(self.libpq_connects(attempt), "libpq refuses {attempt:?}");
        self.node(attempt).start().await.admin.signal("go", json!({})).await;
    }

    async fn assert_explains(&self, attempt: Attempt<'_>, words: &str) {
        let refusal = self.node(attempt).refusal_to_start().await;
        assert!(refusal.contains(words), "{attempt:?}: {refusal}");
    }

    async fn assert_refuses(&self, attempt: Attempt<'_>, words: &str) {
        assert!(!self.libpq_connects(attempt), "libpq takes {attempt:?}");
        self.assert_explains(attempt, words).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_variable_that_asks_for_tls_is_never_answered_with_plain_text() {
    let site = Site::without_tls();

    for variable in [("PGSSLMODE", "verify-full"), ("PGSSLMODE", "require"), ("PGREQUIRESSL", "1")] {
        site.assert_refuses(("localhost", "", &[variable]), "TLS").await;
    }
    site.assert_refuses(("localhost", "", &[("PGCHANNELBINDING", "require")]), "channel binding").await;
    site.assert_refuses(("localhost", "", &[("PGSSLMODE", "sure")]), "PGSSLMODE").await;
    site.assert_connects(("localhost", "sslmode=prefer", &[("PGSSLMODE", "verify-full")])).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_verify_full_checks_the_name_and_every_mode_checks_a_given_authority() {
    let site = Site::serving("server", "trust");
    let ours = &[("PGSSLROOTCERT", "@ca.crt")];

    site.assert_connects(("127.0.0.1", "sslmode=verify-ca&sslrootcert=@ca.crt", &[])).await;
    site.assert_connects(("127.0.0.1", "sslmode=require", ours)).await;
    site.assert_connects(("localhost", "sslmode=verify-full&ssl_min_protocol_version=TLSv1.3", ours)).await;
    site.assert_refuses(("127.0.0.1", "sslmode=verify-full", ours), "subjectAltName").await;
    for mode in ["require", "verify-ca", "verify-full"] {
        let attempt: Attempt = ("127.0.0.1", "sslrootcert=@other.crt", &[("PGSSLMODE", mode)]);
        site.assert_refuses(attempt, "not signed by a trusted authority").await;
    }
    site.assert_refuses(("localhost", "sslmode=verify-ca&sslrootcert=@absent", &[]), "absent").await;
    site.assert_refuses(("localhost", "sslmode=verify-ca&sslrootcert=@ca.key", &[]), "PEM").await;

    site.assert_connects(("localhost", "sslmode=verify-ca&sslcrl=@empty.crl", ours)).await;
    site.assert_refuses(("localhost", "sslmode=verify-ca&sslcrl=@revoked.crl", ours), "revoked").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_signs_in_with_its_certificate() {
    let site = Site::serving("server", "cert");
    let certificate = &[("PGSSLCERT", "@client.crt")];

    site.assert_connects(("localhost", "sslcert=@client.crt&sslkey=@client.key", &[])).await;
    site.assert_connects(("localhost", "", &[certificate[0], ("PGSSLKEY", "@client.key")])).await;
    site.assert_refuses(("localhost", "", &[]), "certificate").await;
    site.assert_refuses(("localhost", "", certificate), "`sslkey`").await;
    site.assert_refuses(("localhost", "sslkey=@other.key", certificate), "does not go with").await;
    site.assert_refuses(("localhost", "sslkey=@shared.key", certificate), "chmod 600").await;
    site.assert_explains(
        ("localhost", "sslkey=@encrypted.key&sslpassword=secret", certificate),
        "encrypted;",
    )
    .await;

    fs::create_dir(site.expand("@.postgresql")).unwrap();
    for (from, to) in
        [("ca.crt", "root.crt"), ("client.crt", "postgresql.crt"), ("client.key", "postgresql.key")]
    {
        fs::copy(site.expand(&format!("@{from}")), site.expand(&format!("@.postgresql/{to}"))).unwrap();
    }
    site.assert_connects(("localhost", "sslmode=verify-full", &[])).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_servers_certificate_that_cannot_be_used_is_explained() {
    Site::serving("old", "trust").assert_explains(("localhost", "", &[]), "version 1").await;
    let attempt: Attempt = ("localhost", "sslmode=verify-ca&sslrootcert=@ca.crt", &[]);
    Site::serving("ca", "trust").assert_explains(attempt, "CA:FALSE").await;
}
