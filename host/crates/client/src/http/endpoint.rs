//! Works out which server to call, and with which key.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use wakeline_base::crypto::Secret;
use wakeline_base::data_folder::DataFolder;

use super::{Address, DEFAULT_ADDRESS};
use crate::environment;

/// A server, with the key to call it with.
pub struct Endpoint {
    /// The server.
    pub address: Address,
    /// A person's or an agent's key, or a run's token.
    pub key: Secret,
}

impl Endpoint {
    /// Takes the URL and the key that were given, or else those that a server left in its data folder.
    pub fn find(url: Option<&str>, data: &Path) -> Result<Self> {
        let key = environment::secret("WAKELINE_KEY")?;
        ensure!(
            key.is_some() || std::env::var_os("WAKELINE_RUN_ID").is_none(),
            "within a run, WAKELINE_KEY must be set; the data folder's key is not for a worker's command"
        );
        let folder = DataFolder::new(data);
        let address: Address = match url {
            Some(url) => url.parse()?,
            None => folder.url()?.as_deref().unwrap_or(DEFAULT_ADDRESS).parse()?,
        };
        if let Some(key) = key {
            return Ok(Self { address, key });
        }

        // A script whose key did not come must not go on as the administrator.
        ensure!(
            std::env::var_os("WAKELINE_KEY").is_none(),
            "WAKELINE_KEY is empty; set it to a key, or unset it"
        );
        ensure!(
            address.is_loopback(),
            "set WAKELINE_KEY to call {address}; the data folder's key goes only to loopback"
        );
        let key = folder.admin_key()?.with_context(|| {
            format!(
                "there is no key in {}; set WAKELINE_KEY, give the server's folder with --data, or start \
                 one with `wakeline serve`",
                data.display()
            )
        })?;
        Ok(Self { address, key })
    }
}
