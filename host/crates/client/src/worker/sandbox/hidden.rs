//! Finds the files and folders that a command must not reach.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rustix::process::geteuid;
use wakeline_base::data_folder::DataFolder;

/// Paths that exist and have no symbolic links in them. They are sorted, and none is within another.
pub(crate) struct HiddenPaths(Vec<PathBuf>);

impl HiddenPaths {
    /// Finds the private paths of these data folders and of every running server's, and the other paths
    /// given.
    pub(super) fn find(data_folders: &[PathBuf], other_paths: &[PathBuf]) -> Result<Self> {
        let folders = data_folders.iter().map(|path| DataFolder::new(path)).chain(DataFolder::all_in_use());
        let private: Vec<_> = folders.flat_map(|folder| folder.private_paths()).collect();
        let mut paths: Vec<_> = private.iter().chain(other_paths).filter_map(|path| resolve(path)).collect();
        paths.sort();
        paths.dedup_by(|later, earlier| later.starts_with(earlier));

        let working = env::current_dir().context("the working folder cannot be found")?;
        if let Some(path) = paths.iter().find(|path| working.starts_with(path)) {
            bail!("{} is hidden from commands, so start the worker in another folder", path.display());
        }
        Ok(Self(paths))
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// Returns the folders above the hidden paths, each before those within it.
    pub(crate) fn ancestors(&self) -> BTreeSet<&Path> {
        self.0.iter().flat_map(|path| path.ancestors().skip(1)).collect()
    }
}

/// Returns what to hide so that `path` cannot be reached. That is nothing if it is absent, or a device.
fn resolve(path: &Path) -> Option<PathBuf> {
    // A command could lock one of its user's folders, so that the path is missed, and unlock it next time.
    let is_locked = |folder: &&Path| {
        folder
            .metadata()
            .is_ok_and(|it| it.is_dir() && it.uid() == geteuid().as_raw() && it.mode() & 0o100 == 0)
    };
    let real = path.canonicalize().ok().or_else(|| path.ancestors().find(is_locked)?.canonicalize().ok());
    real.filter(|real| real.is_dir() || real.is_file())
}
