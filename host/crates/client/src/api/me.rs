//! Who the client is.

use anyhow::Result;
use serde::Deserialize;

use super::Client;

#[derive(Deserialize)]
pub(crate) struct Me {
    pub id: String,
    pub handle: String,
    /// Only a run's token has this and the next.
    pub(crate) run_id: Option<String>,
    pub session_id: Option<String>,
}

impl Client {
    pub(crate) async fn me(&self) -> Result<Me> {
        self.get(&["me"]).send().await?.read()
    }
}
