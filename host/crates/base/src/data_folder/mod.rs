//! The files of a server's data folder.

mod private;

use std::fs::{
    DirBuilder, File, {self},
};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::crypto::Secret;

pub struct DataFolder(PathBuf);

impl DataFolder {
    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn default_path() -> PathBuf {
        dirs::data_dir().unwrap_or_default().join("wakeline")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn admin_key_path(&self) -> PathBuf {
        self.0.join("admin.key")
    }

    pub fn admin_key(&self) -> Result<Option<Secret>> {
        Ok(read(&self.admin_key_path())?.map(Secret::from))
    }

    /// Where the server that last used this folder listened.
    pub fn url(&self) -> Result<Option<String>> {
        Ok(read(&self.url_path())?.map(|url| url.trim().to_owned()))
    }

    pub fn create(&self) -> Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        made.with_context(|| format!("cannot make the data folder {}", self.0.display()))
    }

    pub fn note_url(&self, url: &str) -> Result<()> {
        write(&self.url_path(), url)
    }

    pub fn master_key_path(&self) -> PathBuf {
        self.0.join("master.key")
    }

    pub fn cache_path(&self) -> PathBuf {
        self.0.join("cache")
    }

    fn url_path(&self) -> PathBuf {
        self.0.join("url")
    }
}

/// The key that was given, else the one in the file, else a new one if there is a way to make it.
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

/// The file is written whole or not at all, is on disk when this returns, and is for this user alone.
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
