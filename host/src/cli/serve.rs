//! `wakeline serve`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;

use super::api::{Address, DEFAULT_ADDRESS};
use super::output::say;
use super::{environment, logging};
use crate::server::{DataFolder, Options, Server, StorePlace};
use crate::time::Clock;
use crate::tools::Prefix;

const VARIABLES: &str = "\
Variables without a flag:
  WAKELINE_ADMIN_KEY   The first administrator's key [default: generated into the data folder]
  WAKELINE_MASTER_KEY  64 hex digits that encrypt secrets [default: generated into the data folder]
  WAKELINE_LOG         What to log, such as `debug` or `wakeline=debug` [default: info]";

#[derive(Args)]
pub struct Database {
    /// Keep the store in PostgreSQL, where several nodes can share it [default: in the data folder]
    #[arg(long, env = "WAKELINE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    // Text, since an error of clap's would quote the password.
    database_url: Option<String>,
}

impl Database {
    pub fn or_folder(self, data: &Path) -> Result<StorePlace> {
        let url = self.database_url.map(|url| url.parse()).transpose()?;
        Ok(url.map_or_else(|| StorePlace::Folder(data.into()), StorePlace::Database))
    }
}

#[derive(Args)]
#[command(after_help = VARIABLES)]
pub struct Serve {
    /// Where to listen; port 0 takes any that is free
    #[arg(long, env = "WAKELINE_LISTEN", value_name = "IP:PORT", default_value = DEFAULT_ADDRESS)]
    listen: SocketAddr,

    #[command(flatten)]
    database: Database,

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
        let Self { listen, database, cache, plugins, allow_private_targets, tool_prefix, log_format } = self;
        logging::start(log_format)?;
        let stop = environment::stop_signal()?;
        let admin_key = environment::secret("WAKELINE_ADMIN_KEY")?;
        let master_key = environment::secret("WAKELINE_MASTER_KEY")?;
        let is_key_given = admin_key.is_some();

        let store = database.or_folder(&data)?;
        let options = Options {
            data: data.clone(),
            store: store.clone(),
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
        say(welcome(&server, &data, &store, is_key_given)?).ok();
        server.run_until(stop).await;
        Ok(())
    }
}

fn welcome(server: &Server, data: &Path, place: &StorePlace, is_key_given: bool) -> Result<String> {
    let url = server.url();
    let wakeline = environment::program(Some(data).filter(|data| *data != DataFolder::default_path()), None);
    let key_file = environment::quote_path(&DataFolder::new(data).admin_key_path());
    let store = if server.is_new() { "A new store was made in" } else { "Its store is in" };
    let key = if is_key_given {
        "Clients need the administrator's key:\n  export WAKELINE_KEY=\"$WAKELINE_ADMIN_KEY\"".to_owned()
    } else if !server.is_new() && matches!(place, StorePlace::Database(_)) {
        "Clients need a key, as WAKELINE_KEY. The first node to start was given the administrator's, or made it.".to_owned()
    } else if url.parse::<Address>()?.is_loopback() {
        format!("The administrator's key is in {key_file}, where the commands below find it.")
    } else {
        format!("Clients need the administrator's key:\n  export WAKELINE_KEY=\"$(cat {key_file})\"")
    };
    Ok(format!(
        "\
Wakeline is listening on {url}

{store} {place}.
{key}
That address is also the console, where the same key signs you in.

In another terminal, send an event and wait for it:
  {wakeline} signal send hello '{{\"from\": \"me\"}}'
  {wakeline} wait signal.hello --lookback 5m

Or connect GitHub, with a webhook secret of your own:
  {wakeline} integration create github my-repos --secret webhook_secret=CHANGE-ME",
    ))
}
