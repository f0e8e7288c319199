//! Opens a node's connections, and groups those made since the node was last cut off.

use std::time::Duration;

use parking_lot::Mutex;
use rustls_tokio_postgres::MakeRustlsConnect;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_util::sync::CancellationToken;
use wakeline_base::error::Result;

use super::{DatabaseUrl, describe};
use crate::unreachable;

/// The start of every node's `application_name`.
pub(super) const NODE_NAME_PREFIX: &str = "wakeline node";
/// How long connecting to each of the URL's hosts may take, unless the URL sets `connect_timeout`.
const CONNECT_TIME: Duration = Duration::from_secs(3);

/// The driver's half of a connection, which must be polled for its client to make progress.
pub(super) type RawConnection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// Connects to the database in the name of the node's current incarnation.
pub(super) struct Connector {
    url: DatabaseUrl,
    incarnation: Mutex<Incarnation>,
}

/// A group of connections that share an `application_name` and end together.
///
/// Once a node has lost a connection that may hold a lock, it starts a new incarnation. Whatever is left of
/// the old one is then deposed, as a dead node would be.
#[derive(Clone)]
pub(super) struct Incarnation {
    pub(super) name: String,
    pub(super) ended: CancellationToken,
}

impl Incarnation {
    fn new() -> Self {
        Self {
            name: format!("{NODE_NAME_PREFIX} {:016x}", rand::random::<u64>()),
            ended: CancellationToken::new(),
        }
    }
}

impl Connector {
    pub(super) fn new(url: &DatabaseUrl) -> Result<Self> {
        // A TLS file that cannot be used at the start is a mistake to report, and not an outage to wait out.
        url.tls.connector()?;
        Ok(Self { url: url.clone(), incarnation: Incarnation::new().into() })
    }

    /// The current incarnation. A new one starts if the last has ended.
    pub(super) fn incarnation(&self) -> Incarnation {
        let mut incarnation = self.incarnation.lock();
        if incarnation.ended.is_cancelled() {
            *incarnation = Incarnation::new();
        }
        incarnation.clone()
    }

    pub(super) async fn connect(&self, incarnation: &Incarnation) -> Result<(Client, RawConnection)> {
        let mut config = Config::clone(&self.url.config);
        let each = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME);
        let all = each.saturating_mul(config.get_hosts().len().max(1) as u32);
        config.application_name(&incarnation.name).connect_timeout(each);
        let tls = self.url.tls.connector().map_err(unreachable)?;
        match tokio::time::timeout(all, config.connect(tls)).await {
            Ok(connected) => connected.map_err(|cause| unreachable(describe(&cause))),
            Err(_) => Err(unreachable("it did not answer")),
        }
    }
}
