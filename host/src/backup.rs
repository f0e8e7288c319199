//! `wakeline backup` and `restore`, which copy a store to a file and back.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use tempfile::NamedTempFile;
use wakeline_api as api;
use wakeline_client::context::CommandContext;
use wakeline_client::http::Json;
use wakeline_client::output::{note, print_json, print_line};
use wakeline_server::StoreLocation;
use wakeline_store::backup;

use crate::progress::{Progress, ProgressReader, megabytes};
use crate::serve::Database;

#[derive(Args)]
pub struct Backup {
    /// Where to write it. A file that is there is replaced only by a back-up that is whole
    file: PathBuf,
}

impl Backup {
    pub async fn run(self, cx: &CommandContext) -> Result<()> {
        let (path, unwritable) =
            (std::path::absolute(&self.file)?, || format!("cannot write {}", self.file.display()));
        ensure!(!path.is_dir(), "{} is a folder; name a file", self.file.display());
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path)).with_context(unwritable)?;

        let mut response = cx.client.call(api::take_backup()).open().await?;
        let mut progress = Progress::new("Received", None);
        while let Some(chunk) = response.chunk().await.context("the back-up was cut off")? {
            file.write_all(&chunk).with_context(unwritable)?;
            progress.advance(chunk.len());
        }
        let (taken_at, rows) =
            verify(file.path()).context("the back-up failed, and the server's log says more")?;
        file.as_file().sync_all().with_context(unwritable)?;
        file.persist(&path).with_context(unwritable)?;

        if cx.json {
            return print_json(&Json::of(
                &json!({ "taken_at": taken_at, "rows": rows, "bytes": progress.done }),
            ));
        }
        print_line(format_args!(
            "Wrote {} with {rows} rows, in {}.",
            self.file.display(),
            megabytes(progress.done)
        ))?;
        note("Restoring it needs the master key, which is not in it.");
        Ok(())
    }
}

#[derive(Args)]
pub struct Restore {
    /// A back-up, from a store of either kind
    file: PathBuf,

    #[command(flatten)]
    database: Database,
}

impl Restore {
    pub async fn run(self, data: PathBuf) -> Result<()> {
        let (location, file) = (self.database.store_location(&data)?, self.file);
        tokio::task::spawn_blocking(move || restore(&file, &location)).await?
    }
}

fn restore(file: &Path, location: &StoreLocation) -> Result<()> {
    let (taken_at, rows) = verify(file).with_context(|| format!("cannot restore {}", file.display()))?;
    note(format_args!("Restoring into {location}…"));
    read(file, "Restored")?
        .restore(&*location.open()?)
        .with_context(|| format!("cannot restore into {location}"))?;
    print_line(format_args!("Restored {rows} rows, as of {taken_at}, into {location}."))?;
    note("Serve it with the master key of the server that it came from.");
    Ok(())
}

/// Checks a back-up, and returns when it was taken and how many rows it has.
fn verify(path: &Path) -> Result<(String, u64)> {
    let backup = read(path, "Checked")?;
    Ok((backup.taken_at.clone(), backup.verify()?))
}

fn read(path: &Path, verb: &'static str) -> Result<backup::Backup<impl Read>> {
    let file = File::open(path)?;
    let progress = Progress::new(verb, Some(file.metadata()?.len()));
    Ok(backup::Backup::open(ProgressReader(file, progress))?)
}
