//! A subscriber that takes webhooks over TLS, on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use aws_lc_rs::hmac;
use axum::serve::Listener;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use rcgen::{CertifiedKey, KeyPair};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::server::TlsStream;

use super::{Mock, Reply, Seen, Setup, Value, eventually};

/// A certificate for `localhost` that signs itself.
pub struct Authority(pub CertifiedKey<KeyPair>);

/// Answers everything with its own body, and so passes a challenge, until it is told otherwise.
pub struct Receiver {
    pub mock: Mock,
    pub url: String,
}

struct Tls(TcpListener, TlsAcceptor);

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, address) = self.0.accept().await.unwrap();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl Authority {
    pub fn new() -> Self {
        Self(rcgen::generate_simple_self_signed(["localhost".into()]).unwrap())
    }

    pub async fn receiver(&self) -> Receiver {
        let key = self.0.signing_key.serialize_der().try_into().unwrap();
        let config = ServerConfig::builder_with_provider(default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![self.0.cert.der().clone()], key).unwrap();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let origin = format!("https://localhost:{}", listener.local_addr().unwrap().port());
        let mock = Mock::serving(origin, Tls(listener, Arc::new(config).into()));
        mock.on("/", [Reply::echo()]);
        Receiver { url: format!("{}/hook", mock.url), mock }
    }
}

impl Setup {
    pub fn trusting(self, authority: &Authority) -> Self {
        let file = self.home.path().join("authority.pem");
        std::fs::write(&file, authority.0.cert.pem()).unwrap();
        self.with("SSL_CERT_FILE", file.to_str().unwrap())
    }
}

impl Receiver {
    pub fn challenges(&self) -> Vec<Seen> {
        self.mock.seen("/").into_iter().filter(|seen| seen.json()["type"] == "verification").collect()
    }

    /// All but challenges.
    pub fn messages(&self) -> Vec<Seen> {
        self.mock.seen("/").into_iter().filter(|seen| seen.json()["type"] != "verification").collect()
    }

    pub async fn until_messages(&self, count: usize) -> Vec<Seen> {
        eventually("a webhook", async || Some(self.messages()).filter(|all| all.len() >= count)).await
    }

    pub async fn until_event_ids(&self, count: usize) -> Vec<Value> {
        self.until_messages(count).await.iter().map(|seen| seen.json()["eventId"].take()).collect()
    }
}

impl Seen {
    /// What `webhook-signature` is for one secret.
    pub fn signature_with(&self, secret: &str) -> String {
        let key =
            hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(&secret["whsec_".len()..]).unwrap());
        let signed = [self.header("webhook-id"), self.header("webhook-timestamp"), &self.body].join(".");
        format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
    }
}
