//! Hides paths by mounting over them, in a user and a mount namespace of the command's own.
//!
//! A process in a user namespace also cannot read the memory, variables or open files of one outside it.

use std::{env, fs};

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount, mount_bind, mount_bind_recursive};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::HiddenPaths;

pub(crate) fn hide(hidden: &HiddenPaths) -> Result<()> {
    let working = env::current_dir()?;
    enter()?;
    // A mount point cannot be renamed, so no command can move a hidden path to where the next would see it.
    for folder in hidden.ancestors().into_iter().filter(|folder| folder.parent().is_some()) {
        unless_gone(mount_bind_recursive(folder, folder))
            .with_context(|| format!("cannot mount {}", folder.display()))?;
    }
    for path in hidden.paths() {
        let covered = if path.is_dir() {
            mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=555")
        } else {
            mount_bind("/dev/null", path)
        };
        unless_gone(covered).with_context(|| format!("cannot mount over {}", path.display()))?;
    }
    // The working folder still refers to the tree as it was before these mounts.
    Ok(env::set_current_dir(working)?)
}

/// Enters new namespaces, in which the user and the group keep their ids.
fn enter() -> Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    #[expect(deprecated, reason = "it is unsound only with `UnshareFlags::FILES`")]
    rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    Ok(fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?)
}

/// A path that has been deleted since it was found needs no hiding.
fn unless_gone(mounted: Result<(), Errno>) -> Result<(), Errno> {
    mounted.or_else(|error| if error == Errno::NOENT { Ok(()) } else { Err(error) })
}
