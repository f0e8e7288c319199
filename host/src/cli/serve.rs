//! `wakeline serve`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;

use super::api::{Address, DEFAULT_ADDRESS};
use super::output::say;
use super::{environment, logging};
use crate::server::{DataFolder, Options, Server};
use crate::time::Clock;
use crate::tools::Prefix;

const VARIABLES: &str = "\
Variables without a flag:
  WAKELINE_ADMIN_KEY   The first administrator's key [default: generated into the data folder]
  WAKELINE_MASTER_KEY  64 hex digits that encrypt secrets [default: generated into the data folder]
  WAKELINE_LOG         What to log, such as `debug` or `wakeline=debug` [default: info]";

#[derive(Args)]
#[command(after_help = VARIABLES)]
pub struct Serve {
    /// Where to listen; port 0 takes any that is free
    #[arg(long, env = "WAKELINE_LISTEN", value_name = "IP:PORT", default_value = DEFAULT_ADDRESS)]
    listen: SocketAddr,

    /// Where to keep compiled adapters [default: `cache` in the data folder]
    #[arg(long, env = "WAKELINE_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,

    /// A folder whose .wasm files are loaded as adapters, as they appear and change
    #[arg(long, env = "WAKELINE_PLUGINS", value_name = "DIR")]
    plugins: Option<PathBuf>,

    /// Let the server call addresses that are not public
    #[arg(long, env = "WAKELINE_ALLOW_PRIVATE_TARGETS", value_parser = BoolishValueParser::new())]
    allow_private_targets: bool,

    /// Goes in front of the name of each of the agents' tools
    #[arg(long, env = "WAKELINE_TOOL_PREFIX", value_name = "PREFIX")]
    tool_prefix: Option<Prefix>,

    /// [default: text on a terminal, else json]
    #[arg(long, env = "WAKELINE_LOG_FORMAT", value_name = "FORMAT", ignore_case = true)]
    log_format: Option<logging::Format>,
}

impl Serve {
    pub async fn run(self, data: PathBuf) -> Result<()> {
        let Self { listen, cache, plugins, allow_private_targets, tool_prefix, log_format } = self;
        logging::start(log_format)?;
        let stop = environment::stop_signal()?;
        let admin_key = environment::secret("WAKELINE_ADMIN_KEY")?;
        let master_key = environment::secret("WAKELINE_MASTER_KEY")?;
        let is_key_given = admin_key.is_some();

        let options = Options {
            data: data.clone(),
            listen,
            cache,
            plugins,
            allow_private_targets,
            tool_prefix: tool_prefix.unwrap_or_default(),
            clock: Clock::system(),
            admin_key,
            master_key,
        };
        let server = Server::start(options).await?;
        // Whether anyone can read this is no reason not to serve.
        say(welcome(&server, &data, is_key_given)?).ok();
        server.run_until(stop).await;
        Ok(())
    }
}

fn welcome(server: &Server, data: &Path, is_key_given: bool) -> Result<String> {
    let url = server.url();
    let wakeline = environment::program(Some(data).filter(|data| *data != DataFolder::default_path()), None);
    let key_file = environment::quote_path(&DataFolder::new(data).admin_key_path());
    let store = if server.is_new() { "A new store was made in" } else { "Its store is in" };
    let key = if is_key_given {
        "Clients need the administrator's key:\n  export WAKELINE_KEY=\"$WAKELINE_ADMIN_KEY\"".to_owned()
    } else if url.parse::<Address>()?.is_loopback() {
        format!("The administrator's key is in {key_file}, where the commands below find it.")
    } else {
        format!("Clients need the administrator's key:\n  export WAKELINE_KEY=\"$(cat {key_file})\"")
    };
    Ok(format!(
        "\
Wakeline is listening on {url}

{store} {data}.
{key}
That address is also the console, where the same key signs you in.

In another terminal, send an event and wait for it:
  {wakeline} signal send hello '{{\"from\": \"me\"}}'
  {wakeline} wait signal.hello --lookback 5m

Or connect GitHub, with a webhook secret of your own:
  {wakeline} integration create github my-repos --secret webhook_secret=CHANGE-ME",
        data = environment::quote_path(data),
    ))
}
