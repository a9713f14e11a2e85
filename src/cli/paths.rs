//! From paths as people type them to paths in a snapshot, and back to files on disk.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::change::Sides;

/// A typed path starts from the current folder or, failing that, from the root.
pub(super) fn from_root(
    typed: &[PathBuf],
    root: Option<&Path>,
    sides: &Sides,
) -> Result<Vec<String>> {
    let exists = |path: &String| sides.head.kind(path).or(sides.base.kind(path)).is_some();
    let resolve = |path: &PathBuf| {
        let from_here = root.and_then(|root| inside(root, path));
        let readings = from_here.into_iter().chain(names(path));
        if let Some(found) = readings.into_iter().find(exists) {
            return Ok(found);
        }
        let name = path.display().to_string();
        if name.contains(['*', '?', '[']) {
            bail!("there is no path {name}; for a pattern, use --include '{name}'");
        }
        bail!(
            "{name} is not a file or folder of {}; check its spelling, or see `vetdiff --help`",
            sides.subject.description
        )
    };
    typed.iter().map(resolve).collect()
}

/// The file to edit. A link could lead out of the root, so none may lie on the way.
pub(super) fn on_disk(root: &Path, path: &str) -> Result<PathBuf> {
    let mut file = root.to_owned();
    let plain = names(Path::new(path)).with_context(|| format!("{path} is not a plain path"))?;
    for name in plain.split('/') {
        file.push(name);
        ensure!(
            !file.is_symlink(),
            "{} is a link, and vetdiff edits no file through one",
            file.display()
        );
    }
    let is_read_only = file
        .metadata()
        .is_ok_and(|found| found.permissions().readonly());
    ensure!(!is_read_only, "{path} is read-only; make it writable first");
    Ok(file)
}

/// The path need not exist: it may be deleted, or only in a commit.
fn inside(root: &Path, path: &Path) -> Option<String> {
    let (root, path) = (root.canonicalize().ok()?, std::path::absolute(path).ok()?);
    let from = |ancestor: &Path| {
        let real = ancestor.canonicalize().ok()?;
        names(
            &real
                .strip_prefix(&root)
                .ok()?
                .join(path.strip_prefix(ancestor).ok()?),
        )
    };
    // The outermost way in resolves the fewest links.
    path.ancestors().filter_map(from).last()
}

/// None for a path that is absolute or climbs out.
fn names(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_string_lossy()),
            Component::ParentDir => drop(names.pop()?),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(names.join("/"))
}
