//! Two snapshots to a list of changed files. Folders with equal ids are never opened.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::attributes::Attributes;
use super::content::{Content, Loader, MAX_LOADED_BYTES};
use super::file::hunks_between;
use super::node::{Entries, File, MAX_DEPTH, Node};
use super::snapshot::join;
use super::{ChangeKind, ChangedFile, Filter, Snapshot, Treatment, classify, renames};

/// A few crafted trees can name each other so as to hold billions of paths.
const MAX_CHANGED_FILES: usize = 500_000;
/// With fewer files than this, starting threads costs more than it saves.
const FILES_WORTH_THREADS: usize = 64;

struct Difference {
    path: String,
    base: Option<Node>,
    head: Option<Node>,
}

pub(super) fn changed_files(
    base: &Snapshot,
    head: &Snapshot,
    filter: &Filter,
) -> Result<Vec<ChangedFile>> {
    let mut walk = Walk::default();
    walk.folder("", base.root.entries()?, head.root.entries()?)?;

    // A file that was moved into the named paths must still meet its old self.
    let wanted = |d: &Difference| filter.selects(&d.path) || d.head.is_none();
    let mut attributes = Attributes::of(base);
    let planned: Vec<(Difference, Treatment)> = (walk.found.into_iter().filter(wanted))
        .map(|difference| {
            let treatment = treatment_by_path(&difference.path, filter, &mut attributes);
            (difference, treatment)
        })
        .collect();
    let loader = Loader::default();
    let load = |(difference, treatment)| load(&loader, difference, treatment);
    let files: Result<Vec<Option<ChangedFile>>> = match planned.len() {
        ..FILES_WORTH_THREADS => planned.into_iter().map(load).collect(),
        _ => planned.into_par_iter().map(load).collect(),
    };

    let mut files: Vec<ChangedFile> = files?.into_iter().flatten().collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    renames::pair_up(&mut files)?;
    files.retain(|file| filter.selects(&file.path) || filter.selects(file.base_path()));
    Ok(files)
}

#[derive(Default)]
struct Walk {
    found: Vec<Difference>,
    folders: usize,
}

impl Walk {
    fn folder(&mut self, folder: &str, base: &Entries, head: &Entries) -> Result<()> {
        self.folders += 1;
        ensure!(
            self.found.len().max(self.folders) <= MAX_CHANGED_FILES,
            "the change holds more than {MAX_CHANGED_FILES} files or folders, which is the limit"
        );
        ensure!(
            folder.matches('/').count() < MAX_DEPTH,
            "the change nests folders more than {MAX_DEPTH} deep, which is the limit"
        );
        let names: BTreeSet<&String> = base.keys().chain(head.keys()).collect();
        for name in names {
            let (old, new) = (base.get(name), head.get(name));
            if old
                .zip(new)
                .is_some_and(|(old, new)| old.is_known_same(new))
            {
                continue;
            }
            let path = join(folder, name);
            let (inner_base, inner_head) = (entries_of(old)?, entries_of(new)?);
            if !inner_base.is_empty() || !inner_head.is_empty() {
                self.folder(&path, inner_base, inner_head)?;
            }
            let leaf =
                |node: Option<&Node>| node.filter(|n| !matches!(n, Node::Folder(_))).cloned();
            let (base, head) = (leaf(old), leaf(new));
            if base.is_some() || head.is_some() {
                self.found.push(Difference { path, base, head });
            }
        }
        Ok(())
    }
}

fn entries_of(node: Option<&Node>) -> Result<&Entries> {
    static NONE: Entries = Entries::new();
    match node {
        Some(Node::Folder(folder)) => folder.entries(),
        _ => Ok(&NONE),
    }
}

fn treatment_by_path(path: &str, filter: &Filter, attributes: &mut Attributes<'_>) -> Treatment {
    if let Some(reason) = filter.reason_to_skip(path) {
        Treatment::Skip(reason)
    } else if let Some(what) = classify::tool_written(path) {
        Treatment::LocalOnly(format!("{what}: local checks only"))
    } else if let Some(kind) = attributes.declared(path) {
        Treatment::LocalOnly(format!("the base declares it {kind}: local checks only"))
    } else {
        Treatment::Review
    }
}

/// None when the two versions turn out to be the same.
fn load(
    loader: &Loader,
    difference: Difference,
    treatment: Treatment,
) -> Result<Option<ChangedFile>> {
    let Difference { path, base, head } = difference;
    if let (Some(Node::File(old)), Some(Node::File(new))) = (&base, &head)
        && has_same_bytes(old, new)
    {
        return Ok(None);
    }
    let executable = |node: &Option<Node>| matches!(node, Some(Node::File(f)) if f.executable);
    let mut file = ChangedFile {
        kind: match (&base, &head) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        },
        made_executable: base.is_some() && !executable(&base) && executable(&head),
        path,
        old_path: None,
        base: None,
        head: None,
        hunks: Vec::new(),
        treatment,
    };
    if matches!(file.treatment, Treatment::Skip(_)) {
        return Ok(Some(file));
    }

    let content = |node: &Option<Node>| {
        node.as_ref()
            .map(|n| loader.content(&file.path, n))
            .transpose()
    };
    let (old, new) = (content(&base)?, content(&head)?);
    // The version that stays decides. An old version that is not text just counts as absent.
    match new.as_ref().or(old.as_ref()) {
        Some(Content::NotText(what)) => {
            file.treatment = Treatment::Skip(what.clone());
            return Ok(Some(file));
        }
        Some(Content::Beyond(why, _)) if file.treatment == Treatment::Review => {
            file.treatment = match new {
                Some(_) => Treatment::Unreviewable(why.clone()),
                None => Treatment::Skip("deleted, and too large to read".to_owned()),
            };
        }
        Some(Content::Beyond(why, None)) => file.treatment = Treatment::Skip(why.clone()),
        _ => {}
    }
    // Without its head there is nothing to compare, and it must not look deleted.
    if matches!(new, Some(Content::Beyond(_, None))) {
        return Ok(Some(file));
    }
    (file.base, file.head) = (old.and_then(Content::text), new.and_then(Content::text));
    file.hunks = hunks_between(file.base.as_deref(), file.head.as_deref())?;
    Ok(Some(file))
}

/// A file outside git's objects has no id to compare.
fn has_same_bytes(old: &File, new: &File) -> bool {
    let size = |file: &File| file.size().ok().filter(|size| *size <= MAX_LOADED_BYTES);
    (old.id().is_none() || new.id().is_none())
        && old.executable == new.executable
        && size(old).is_some_and(|bytes| Some(bytes) == size(new))
        && matches!((old.bytes(), new.bytes()), (Ok(old), Ok(new)) if old == new)
}
