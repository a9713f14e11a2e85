//! Which functions of a large file are worth running: those that the change touches, and
//! those that name what it touches. The two sides must agree, or an old flaw would look new.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::index::{Side, Unit, Version};
use crate::change::ChangedFile;
use crate::syntax::ir::{FuncId, Symbol};

/// A changed file with fewer IR nodes is run whole.
const LARGE_NODES: usize = 800;

/// What must be run beyond the changed functions.
#[derive(Default)]
pub struct Focus {
    /// The functions and settings that got worse.
    pub names: FxHashSet<Symbol>,
    /// The files of which nothing is left out.
    pub whole: BTreeSet<String>,
}

/// The outermost functions of `unit`, which is at `path` in the head, that can be left out.
pub fn untouched(side: Side<'_>, path: &str, unit: &Unit, focus: &Focus) -> FxHashSet<FuncId> {
    let (project, file) = (side.project, side.project.change.file(path));
    let is_whole = project.options.preexisting
        || focus.whole.contains(path)
        || file.is_some_and(|file| file.base.is_none());
    let head = (!is_whole)
        .then(|| project.side(Version::Head).unit(path))
        .flatten();
    let Some(head) = head.filter(|head| file.is_none() || head.module.node_count() >= LARGE_NODES)
    else {
        return FxHashSet::default();
    };
    let mut names = file
        .map(|file| touched_names(file, head))
        .unwrap_or_default();
    names.extend(&focus.names);
    let is_meant = |name: &str| focus.names.contains(&Symbol::new(name));
    let aliases = head.module.imports.iter().filter(|import| {
        import.member.is_some_and(|member| is_meant(&member))
            || import.module.rsplit(['/', '.']).any(is_meant)
    });
    names.extend(aliases.filter_map(|import| import.local));
    let names_any = |id: FuncId| {
        let exprs = head.exprs_within(head.module[id].span);
        exprs
            .filter_map(|expr| head.module.name(expr))
            .any(|name| names.contains(&name))
    };
    let left_out: FxHashSet<_> = outermost(head)
        .filter(|&id| !file.is_some_and(|file| overlaps(file, head, id)) && !names_any(id))
        .collect();
    let Some(file) = file.filter(|_| side.version == Version::Base) else {
        return left_out;
    };
    let starts: FxHashSet<_> = left_out
        .iter()
        .map(|&id| head.lines(head.module[id].span))
        .collect();
    let is_left_out = |&id: &FuncId| {
        let lines = unit.lines(unit.module[id].span);
        !file.removes(lines.clone())
            && starts
                .contains(&(file.head_line_of(*lines.start())..=file.head_line_of(*lines.end())))
    };
    outermost(unit).filter(is_left_out).collect()
}

fn outermost(unit: &Unit) -> impl Iterator<Item = FuncId> {
    unit.module
        .functions()
        .filter(|(_, function)| function.parent.is_none())
        .map(|(id, _)| id)
}

/// Whether the change added or removed lines in a function of the head.
pub fn overlaps(file: &ChangedFile, unit: &Unit, id: FuncId) -> bool {
    file.edits(unit.lines(unit.module[id].span))
}

/// The same for a function of the base.
pub fn overlapped(file: &ChangedFile, unit: &Unit, id: FuncId) -> bool {
    let lines = unit.lines(unit.module[id].span);
    // What is added just before or after it may have become a part of it.
    let (start, end) = (lines.start().saturating_sub(1).max(1), lines.end() + 1);
    file.removes(lines) || file.edits(file.head_line_of(start)..=file.head_line_of(end))
}

/// The changed functions' names, and every word on the changed lines outside functions.
fn touched_names(file: &ChangedFile, head: &Unit) -> FxHashSet<Symbol> {
    let changed: Vec<_> = outermost(head)
        .filter(|&id| overlaps(file, head, id))
        .collect();
    let mut names: FxHashSet<_> = changed.iter().map(|&id| head.module[id].name).collect();
    let inside: FxHashSet<_> = changed
        .iter()
        .flat_map(|&id| head.lines(head.module[id].span))
        .collect();
    for hunk in file.hunks.iter().filter(|hunk| !hunk.removed.is_empty()) {
        let added = hunk
            .added
            .clone()
            .filter(|line| !inside.contains(line))
            .map(|line| head.text.line(line));
        let removed = hunk
            .removed
            .clone()
            .filter(|_| !inside.contains(&hunk.added.start))
            .filter_map(|line| Some(file.base.as_ref()?.line(line)));
        let words = added
            .chain(removed)
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$'));
        names.extend(words.map(Symbol::new));
    }
    names
}
