use anyhow::Result;
use clap::Subcommand;

use crate::input;
use crate::terminal::Terminal;

#[derive(Subcommand)]
pub enum Verb {
    /// Record the event `signal.NAME`
    Send {
        name: String,
        /// A JSON object, or @PATH for a file, or - for standard input
        #[arg(value_name = "JSON", default_value = "{}")]
        payload: String,
        /// What it is about, for waits to pick by [default: the name]
        #[arg(long, visible_alias = "source", value_name = "SOURCE")]
        source_id: Option<String>,
    },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        let Self::Send { name, payload, source_id } = self;
        let request = terminal.client.post(&["signals", &name]).query(&[("source_id", source_id)]);
        let envelope = request.json_text(input::text(&payload)?).send().await?;
        terminal.show(&if terminal.json { envelope } else { envelope.field("meta") })
    }
}
