//! All that the suite knows about the kind of store that it runs on.

use std::path::PathBuf;
use std::{env, fs};

use tempfile::TempDir;
use tokio::process::Command;

use super::files_under;
use super::postgres::{Database, sql};

/// The URL of a server, with no database. If it is set, each test gets a database there.
const POSTGRES: &str = "WAKELINE_TEST_POSTGRES";

pub struct Store {
    folder: TempDir,
    url: Option<String>,
    _made: Option<Database>,
}

impl Store {
    pub fn empty() -> Self {
        let made = env::var(POSTGRES).ok().map(Database::create);
        Self { url: made.as_ref().map(Database::url), _made: made, ..Self::embedded() }
    }

    pub fn embedded() -> Self {
        Self { folder: TempDir::new().unwrap(), url: None, _made: None }
    }

    pub fn at(url: String) -> Self {
        Self { url: Some(url), ..Self::embedded() }
    }

    /// It is the server's to create.
    pub fn data_folder(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// The files of an embedded store, without the keys and notes beside them.
    pub fn files(&self) -> Vec<PathBuf> {
        ["segments", "store.redb", "store.sums"]
            .iter()
            .flat_map(|part| files_under(&self.data_folder().join(part)))
            .collect()
    }

    pub fn attach_to(&self, command: &mut Command) {
        command
            .arg("--data")
            .arg(self.data_folder())
            .args(self.url.iter().flat_map(|url| ["--database-url", url]));
    }

    /// In PostgreSQL, not counting the room that it will reuse.
    pub fn bytes_on_disk(&self) -> usize {
        match &self.url {
            Some(url) => {
                sql(url, "SELECT sum(length(key) + length(value)) FROM wakeline.rows").parse().unwrap()
            }
            None => self.files().iter().filter_map(|it| it.metadata().ok()).map(|it| it.len() as usize).sum(),
        }
    }

    /// Whether someone who holds the disk could read `text` from it.
    pub fn holds_in_the_clear(&self, text: &str) -> bool {
        let holds =
            |file| memchr::memmem::find(&fs::read(file).unwrap_or_default(), text.as_bytes()).is_some();
        let search = format!(
            r"SELECT 1 FROM wakeline.rows WHERE position('\x{}' IN key || value) > 0",
            hex::encode(text)
        );
        files_under(&self.data_folder()).into_iter().any(holds)
            || self.url.as_ref().is_some_and(|url| !sql(url, &search).is_empty())
    }
}
