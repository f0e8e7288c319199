//! `wakeline plugin new`: writes the project of a new adapter.

mod templates;

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use wakeline_client::environment::quote_path;
use wakeline_client::output::print_line;
use wakeline_core::intake::plugins::manifest::{Role, check_provider};

use self::templates::{File, Language};

#[derive(Args)]
pub struct New {
    /// The provider, which starts the name of each of its events
    name: String,

    /// The language to write it in
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    lang: Language,

    /// A folder that is new or empty [default: NAME]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl New {
    pub fn run(self, program: &str) -> Result<()> {
        let provider = self.name.trim().to_ascii_lowercase();
        check_provider(&provider, Role::Events).context("that cannot name a provider")?;
        let folder = self.dir.unwrap_or_else(|| provider.clone().into());
        let shown = quote_path(&folder);
        let is_empty_or_absent =
            is_empty_or_absent(&folder).with_context(|| format!("cannot use {shown} as a folder"))?;
        ensure!(is_empty_or_absent, "{shown} is not empty; name another folder with --dir");

        for file in self.lang.project(&provider) {
            let path = folder.join(&file.path);
            write(&path, &file).with_context(|| format!("cannot write {}", quote_path(&path)))?;
        }
        // The program may have been called by a relative path, so none of these changes folder.
        let [build, component, fixtures] =
            ["build", "adapter.wasm", "fixtures"].map(|name| quote_path(&folder.join(name)));
        print_line(format_args!(
            "\
Made the `{provider}` adapter. Its source is {source}.

Build it, test it with no server, and load it into a running one:
  {build}
  {program} plugin test {component} {fixtures}
  {program} plugin load {component}",
            source = quote_path(&folder.join(self.lang.source())),
        ))
    }
}

fn is_empty_or_absent(folder: &Path) -> io::Result<bool> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
        entries => Ok(entries?.next().is_none()),
    }
}

fn write(path: &Path, file: &File) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mode = if file.is_script() { 0o777 } else { 0o666 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(file.text.as_bytes())
}
