use anyhow::Result;
use clap::Subcommand;

use crate::console::Console;
use crate::input;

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
    pub async fn run(self, console: &Console) -> Result<()> {
        let Self::Send { name, payload, source_id } = self;
        let request = console.client.post(&["signals", &name]).query(&[("source_id", source_id)]);
        let envelope = request.json_text(input::text(&payload)?).send().await?;
        console.show(&if console.json { envelope } else { envelope.field("meta") })
    }
}
