//! Says where the store is, and opens it.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wakeline_base::data_folder::DataFolder;
use wakeline_store::{DatabaseUrl, EmbeddedStore, PostgresStore, Store};

/// The place where a server keeps its store.
#[derive(Clone)]
pub enum StoreLocation {
    /// The store is embedded, in this folder.
    Folder(PathBuf),
    /// The store is in PostgreSQL, where several nodes can share it.
    Database(DatabaseUrl),
}

impl StoreLocation {
    /// Returns the path of the private key that identifies this node to the database.
    pub(super) fn key_file(&self) -> Option<PathBuf> {
        match self {
            Self::Folder(_) => None,
            Self::Database(url) => url.key_file(),
        }
    }

    /// Opens the store, and creates it if there is none. This blocks the thread.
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
