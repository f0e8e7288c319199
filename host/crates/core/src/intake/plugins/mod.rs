//! Which adapter serves each provider. Running one is the business of the sandbox.

mod changes;
pub mod manifest;
mod succession;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::text;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

pub use self::changes::{InstallBuiltin, Load, NoteWatchedFile, RollBack, Unload};
pub use self::manifest::Manifest;
pub use self::succession::Consent;
use crate::access::{Directory, DirectoryRecord, Records};
use crate::events::Compressed;

/// By digest.
const COMPONENTS: Table<String, Compressed> = Table::new("components");

#[derive(Clone, Serialize, Deserialize)]
pub struct Plugin {
    pub provider: String,
    /// Oldest first, so a built-in one is first. Never empty.
    pub versions: Vec<Version>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    /// The component's SHA-256, in hex.
    pub digest: String,
    pub manifest: Arc<Manifest>,
    pub builtin: bool,
    pub loaded_at: Option<Time>,
}

impl DirectoryRecord for Plugin {
    type Key = String;
    const TABLE: Table<String, Self> = Table::new("plugins");

    fn key(&self) -> String {
        self.provider.clone()
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.plugins
    }
}

impl Plugin {
    pub fn serving(&self) -> &Version {
        self.versions.last().expect("a plugin has a version")
    }

    /// The one that a rollback goes back to.
    pub fn previous(&self) -> Result<&Version> {
        let none =
            || Error::conflict("no_earlier_version", format!("`{}` has no earlier version", self.provider));
        self.versions.iter().nth_back(1).ok_or_else(none)
    }
}

impl Directory {
    pub fn plugin(&self, provider: &str) -> Result<&Plugin> {
        self.plugins.get(&provider.trim().to_lowercase()).map(|plugin| &**plugin).ok_or_else(|| {
            let known = text::list(self.plugins.keys());
            Error::not_found(
                "provider",
                format_args!("`{}`; this server has {known}", text::excerpt(provider)),
            )
        })
    }
}

/// The bytes of a version that was loaded.
pub fn component(rows: &dyn Rows, digest: &String) -> Result<Vec<u8>> {
    COMPONENTS.get(rows, digest)?.ok_or_else(|| Error::not_found("component", digest))?.unpack()
}
