//! Restrictions by Landlock, which needs no privilege and no namespace.
//!
//! A process under Landlock also cannot read the memory, variables or open files of one outside it.

use std::fs::File;

use anyhow::Result;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};
use rustix::fs::{Mode, OFlags, open};

use super::HiddenPaths;

/// This is the first version that lets a file be moved between folders.
const NEEDED: ABI = ABI::V2;
/// This version adds control of truncation.
const WANTED: ABI = ABI::V3;

/// Keeps the command from signalling the server or the worker, on kernels that can.
pub(crate) fn confine_signals() -> Result<()> {
    Ruleset::default().scope(Scope::Signal)?.create()?.restrict_self()?;
    Ok(())
}

/// Allows everything that is beside a hidden path or beside a folder above one. Any folder can be listed.
pub(crate) fn hide(hidden: &HiddenPaths) -> Result<()> {
    let all = |abi| AccessFs::from_all(abi) & !AccessFs::ReadDir;
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all(NEEDED))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all(WANTED))?
        .scope(Scope::Signal)?
        .create()?;

    let ancestors = hidden.ancestors();
    let entries = ancestors.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let allowed = entries.map(|entry| entry.path()).chain(["/".into()]);
    for path in allowed.filter(|path| !ancestors.contains(&**path) && !hidden.paths().contains(path)) {
        // A symbolic link is not followed, since it could lead to a hidden path.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(file) = open(&path, flags, Mode::empty()).map(File::from) else { continue };
        let Ok(metadata) = file.metadata() else { continue };
        let access = if metadata.is_dir() { all(WANTED) } else { all(WANTED) & AccessFs::from_file(WANTED) };
        rules = rules.add_rule(PathBeneath::new(file, access))?;
    }
    rules.restrict_self()?;
    Ok(())
}
