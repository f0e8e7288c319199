//! How a worker learns which paths to hide from its commands.
//!
//! A server lists its private paths in a file in its data folder, and keeps that file open. A worker finds
//! it among the open files of this user's processes, however the server was started and is reached.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::DataFolder;

/// The file that lists the private paths. Each path in it ends with a zero byte.
const LIST: &str = "hidden-from-workers";

impl DataFolder {
    /// Records what the server keeps outside this folder. Workers find the folder while the file is open.
    pub fn note_private_paths(&self, paths: impl IntoIterator<Item = PathBuf>) -> Result<File> {
        let mut list = Vec::new();
        for path in paths {
            list.extend(std::path::absolute(path)?.as_os_str().as_bytes());
            list.push(0);
        }
        super::write_bytes(&self.path().join(LIST), &list)
    }

    /// Lists this folder, the paths that its server keeps elsewhere, and the symbolic links directly in any
    /// of them.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        let list = Some(self.path().join(LIST)).filter(|list| list.is_file());
        let list = list.and_then(|list| fs::read(list).ok()).unwrap_or_default();
        let listed = list.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        let paths = listed.map(|path| Path::new(OsStr::from_bytes(path))).chain([self.path()]);
        paths.flat_map(|path| entries(path).filter(|it| it.is_symlink()).chain([path.into()])).collect()
    }

    /// Finds the data folders of the running servers whose open files Linux shows to this process.
    pub fn all_in_use() -> impl Iterator<Item = Self> {
        // Only the start of the name counts: Linux appends ` (deleted)` once another node replaces the file.
        let is_list =
            |file: &PathBuf| file.file_name().is_some_and(|it| it.as_bytes().starts_with(LIST.as_bytes()));
        entries(Path::new("/proc")).filter_map(move |process| {
            let list = entries(&process.join("fd")).filter_map(|link| link.read_link().ok()).find(is_list)?;
            list.parent().map(Self::new)
        })
    }
}

/// Lists a folder. The list is empty if the path is not a folder, has gone or cannot be read.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().map_while(Result::ok).map(|entry| entry.path())
}
