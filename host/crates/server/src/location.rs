use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wakeline_base::data_folder::DataFolder;
use wakeline_store::{DatabaseUrl, EmbeddedStore, PostgresStore, Store};

/// Where the store is.
#[derive(Clone)]
pub enum StoreLocation {
    Folder(PathBuf),
    Database(DatabaseUrl),
}

impl StoreLocation {
    /// The private key that the database knows this node by.
    pub(super) fn key_file(&self) -> Option<PathBuf> {
        match self {
            Self::Folder(_) => None,
            Self::Database(url) => url.key_file(),
        }
    }

    /// It blocks.
    pub fn open(&self) -> Result<Box<dyn Store>> {
        Ok(match self {
            Self::Folder(path) => {
                DataFolder::new(path).create()?;
                Box::new(EmbeddedStore::open(path)?)
            }
            Self::Database(url) => {
                Box::new(PostgresStore::open(url).with_context(|| format!("cannot open {url}"))?)
            }
        })
    }
}

impl fmt::Display for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => std::path::absolute(path).as_ref().unwrap_or(path).display().fmt(f),
            Self::Database(url) => url.fmt(f),
        }
    }
}
