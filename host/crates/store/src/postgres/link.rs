//! A node's tie to the database: the connections that it has made since it was last cut off.

use std::time::Duration;

use parking_lot::Mutex;
use rustls_tokio_postgres::MakeRustlsConnect;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_util::sync::CancellationToken;
use wakeline_base::error::Result;

use super::{DatabaseUrl, describe};
use crate::unreachable;

/// How every node's `application_name` starts.
pub(crate) const NODE: &str = "wakeline node";
/// For each of the URL's hosts.
const CONNECT_TIME: Duration = Duration::from_secs(3);

pub(crate) type Wire =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

pub(super) struct Link {
    url: DatabaseUrl,
    life: Mutex<Life>,
}

/// Connections that share a name, and end together. Once a node has lost one that may hold a lock, it goes
/// on under another name, and whatever is left of the old one is deposed as a dead node would be.
#[derive(Clone)]
pub(crate) struct Life {
    pub name: String,
    pub over: CancellationToken,
}

impl Life {
    fn new() -> Self {
        Self { name: format!("{NODE} {:016x}", rand::random::<u64>()), over: CancellationToken::new() }
    }
}

impl Link {
    pub(super) fn new(url: &DatabaseUrl) -> Result<Self> {
        // A file that cannot be used at the start is a mistake, and no outage to wait out.
        url.tls.connector()?;
        Ok(Self { url: url.clone(), life: Life::new().into() })
    }

    pub(crate) fn life(&self) -> Life {
        let mut life = self.life.lock();
        if life.over.is_cancelled() {
            *life = Life::new();
        }
        life.clone()
    }

    pub(super) async fn connect(&self, life: &Life) -> Result<(Client, Wire)> {
        let mut config = Config::clone(&self.url.config);
        let each = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIME);
        let all = each.saturating_mul(config.get_hosts().len().max(1) as u32);
        config.application_name(&life.name).connect_timeout(each);
        let tls = self.url.tls.connector().map_err(unreachable)?;
        match tokio::time::timeout(all, config.connect(tls)).await {
            Ok(connected) => connected.map_err(|cause| unreachable(describe(&cause))),
            Err(_) => Err(unreachable("it did not answer")),
        }
    }
}
