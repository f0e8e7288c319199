//! What a client command works with: a server to ask, and someone to tell.

use anyhow::Result;

use crate::api::{Answer, Client};
use crate::output::{layout, say, say_json};

pub struct Terminal {
    pub client: Client,
    /// A script is reading.
    pub json: bool,
    /// How a command that is suggested must start, to reach the same server.
    pub program: String,
}

impl Terminal {
    pub(crate) fn show(&self, answer: &Answer) -> Result<()> {
        if self.json {
            return say_json(answer);
        }
        let mut object = answer.to_value();
        if let Some(path) = object["ingest_path"].as_str() {
            object["ingest_url"] = format!("{}{path}", self.client.address).into();
        }
        say(layout::fields(&object))
    }
}
