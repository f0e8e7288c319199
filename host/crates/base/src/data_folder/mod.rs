//! The files of a server's data folder.

mod private;

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::crypto::Secret;

const CACHE_NOTE: &str = "cache-folder";

/// The folder where a server keeps its keys, its cache and its embedded store. The command line reads it to
/// find a local server.
pub struct DataFolder(PathBuf);

impl DataFolder {
    /// Refers to a folder without touching the disk. [`Self::create`] makes it.
    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    /// The `wakeline` folder in the platform's folder for this user's data.
    pub fn default_path() -> PathBuf {
        dirs::data_dir().unwrap_or_default().join("wakeline")
    }

    fn path(&self) -> &Path {
        &self.0
    }

    /// The file for an administrator's key that the server generated.
    pub fn admin_key_path(&self) -> PathBuf {
        self.0.join("admin.key")
    }

    /// Reads the administrator's key, if its file exists.
    pub fn admin_key(&self) -> Result<Option<Secret>> {
        Ok(read(&self.admin_key_path())?.map(Secret::from))
    }

    /// The URL at which the last server to use this folder listened.
    pub fn url(&self) -> Result<Option<String>> {
        Ok(read(&self.url_path())?.map(|url| url.trim().to_owned()))
    }

    /// Makes the folder and its parents if they are missing, with access for this user only.
    pub fn create(&self) -> Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        made.with_context(|| format!("cannot make the data folder {}", self.0.display()))
    }

    /// Records where the server listens, so that the command line can find it.
    pub fn note_url(&self, url: &str) -> Result<()> {
        write(&self.url_path(), url)
    }

    /// The file for a master key that the server generated.
    pub fn master_key_path(&self) -> PathBuf {
        self.0.join("master.key")
    }

    /// Gives another folder the keys that were generated in this one.
    pub fn copy_keys_to(&self, other: &Self) -> Result<()> {
        for path_in in [Self::admin_key_path, Self::master_key_path] {
            read(&path_in(self))?.map_or(Ok(()), |key| write(&path_in(other), key.trim_end()))?;
        }
        Ok(())
    }

    /// The folder for compiled adapters, which can all be compiled again.
    pub fn cache_path(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// Records where the server keeps compiled adapters, so that `plugin dev` can compile one there for it.
    pub fn note_cache(&self, cache: &Path) -> Result<()> {
        write(&self.0.join(CACHE_NOTE), &std::path::absolute(cache)?.to_string_lossy())
    }

    /// Where the last server to use this folder kept compiled adapters.
    pub fn cache_in_use(&self) -> Result<Option<PathBuf>> {
        Ok(read(&self.0.join(CACHE_NOTE))?.map(|path| path.trim_end_matches('\n').into()))
    }

    fn url_path(&self) -> PathBuf {
        self.0.join("url")
    }
}

/// Returns the key that was given, or else the one in the file. Failing both, it calls `generate`, if there
/// is one, and saves the new key to the file.
pub fn key(
    given: Option<Secret>,
    path: &Path,
    generate: Option<impl FnOnce() -> Secret>,
) -> Result<Option<Secret>> {
    if given.is_some() {
        return Ok(given);
    }
    if let Some(text) = read(path)? {
        return Ok(Some(text.into()));
    }
    generate.map(|generate| generate()).map(|key| write(path, key.expose()).map(|()| key)).transpose()
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn write(path: &Path, line: &str) -> Result<()> {
    write_bytes(path, format!("{line}\n").as_bytes()).map(drop)
}

/// Writes a file atomically and durably, with access for this user only.
fn write_bytes(path: &Path, bytes: &[u8]) -> Result<File> {
    let write = || {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        let file = file.persist(&path)?;
        File::open(folder)?.sync_all().map(|()| file)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
