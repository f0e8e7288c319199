//! The environment of the process: its variables, its signals and the shell that started it.

use std::ffi::OsStr;
use std::path::Path;
use std::{env, io};

use anyhow::{Result, anyhow};
use clap::{Arg, Command};
use tokio::signal::unix::{SignalKind, signal};
use wakeline_base::crypto::Secret;

/// Compose files and CI systems set a variable that has no value to the empty string.
fn is_blank(value: &OsStr) -> bool {
    value.as_encoded_bytes().trim_ascii().is_empty()
}

/// Makes every flag ignore its environment variable if that is blank.
pub fn without_blank_variables(command: Command) -> Command {
    let unset_blank = |arg: Arg| match arg.get_env().and_then(env::var_os) {
        Some(value) if is_blank(&value) => arg.env(None),
        _ => arg,
    };
    command.mut_args(unset_blank).mut_subcommands(without_blank_variables)
}

/// Reads a secret from a variable. Secrets have no flags, since those would show in the process list.
pub fn secret(variable: &str) -> Result<Option<Secret>> {
    let Some(value) = env::var_os(variable).filter(|value| !is_blank(value)) else { return Ok(None) };
    value.into_string().map(|text| Some(text.into())).map_err(|_| anyhow!("{variable} is not UTF-8"))
}

/// Returns a future that ends at SIGINT or SIGTERM. Both are caught from this call on, not from the first
/// poll.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Returns the start of a command to paste: this program as it was called, since it need not be on the
/// `PATH`.
pub fn program(data: Option<&Path>, url: Option<&str>) -> String {
    let name = env::args_os().next().unwrap_or_else(|| "wakeline".into());
    let mut words = vec![quote(&name.to_string_lossy())];
    words.extend(data.map(|data| format!("--data {}", quote_path(data))));
    words.extend(url.map(|url| format!("--url {}", quote(url))));
    words.join(" ")
}

/// Quotes a path for a shell. It is made absolute, since another terminal starts in another folder.
pub fn quote_path(path: &Path) -> String {
    quote(&std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy())
}

fn quote(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "/._-:@+,".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
