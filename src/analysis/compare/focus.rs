//! Which functions of a large changed file are worth running: those that the change touches, and
//! those that name what it touches. The two sides must agree, or an old flaw would look new.

use rustc_hash::FxHashSet;

use crate::analysis::ir::{Expr, FuncId, Symbol};
use crate::analysis::project::{Side, Unit, Version};
use crate::change::ChangedFile;

/// A smaller file is run whole.
const LEAST_BYTES: usize = 8000;

/// The outermost functions of `unit` that can be left out.
pub fn untouched(side: Side<'_>, file: &ChangedFile, unit: &Unit) -> FxHashSet<FuncId> {
    let head = side.project.side(Version::Head).unit(&file.path);
    let is_worth_it = |head: &&Unit| {
        head.text.as_str().len() >= LEAST_BYTES
            && file.base.is_some()
            && !side.project.options.preexisting
    };
    let Some(head) = head.filter(is_worth_it) else {
        return FxHashSet::default();
    };
    let names = touched_names(file, head);
    let names_any = |id: FuncId| {
        head.exprs_within(head.module[id].span).any(|expr| matches!(head.module[expr], Expr::Name(name) | Expr::Field(_, name) if names.contains(&name)))
    };
    let left_out: FxHashSet<_> = outermost(head)
        .filter(|&id| !overlaps(file, head, id) && !names_any(id))
        .collect();
    if side.version == Version::Head {
        return left_out;
    }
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
    let lines = unit.lines(unit.module[id].span);
    // A deletion just after a function's last line may have been its end.
    let first = file
        .hunks
        .partition_point(|hunk| hunk.added.end.max(hunk.added.start + 1) <= *lines.start());
    file.hunks
        .get(first)
        .is_some_and(|hunk| hunk.added.start <= lines.end() + u32::from(!hunk.removed.is_empty()))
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
