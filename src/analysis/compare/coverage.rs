//! How much of each changed file the analysis read.

use std::collections::BTreeSet;

use super::flaw::Analysis;
use crate::analysis::Analysed;
use crate::analysis::ir::GapKind;
use crate::analysis::lower::{Language, MAX_NESTING};
use crate::analysis::project::{Failure, Project, Version};
use crate::change::ChangedFile;

pub const FAULT: &str =
    "the analysis met an internal fault, which is past its limits; please report it with the file";

pub fn of(project: &Project<'_>, file: &ChangedFile, analysis: Option<&Analysis<'_>>) -> Analysed {
    if Language::of(&file.path).is_none() {
        return Analysed::Unsupported;
    }
    if file.head.is_none() {
        return Analysed::Whole;
    }
    let over = |reason: &str| Analysed::OverLimit(reason.to_owned());
    if let Some(reason) = analysis.and_then(|analysis| analysis.stopped.as_deref()) {
        return over(reason);
    }
    let unit = match project.side(Version::Head).load(&file.path) {
        Ok(unit) => unit,
        Err(Failure::TooSlow) => {
            return over(project.lateness().unwrap_or(
                "parsing passed its time limit; mend the file's syntax, split it or exclude it",
            ));
        }
        Err(Failure::Fault | Failure::Unreadable) => return over(FAULT),
    };
    let mut missed = BTreeSet::new();
    for &(span, kind) in &unit.module.gaps {
        let lines = unit.lines(span);
        let added = file
            .hunks
            .iter()
            .skip(
                file.hunks
                    .partition_point(|hunk| hunk.added.end <= *lines.start()),
            )
            .take_while(|hunk| hunk.added.start <= *lines.end());
        let changed: Vec<_> = added
            .flat_map(|hunk| {
                hunk.added.start.max(*lines.start())..hunk.added.end.min(lines.end() + 1)
            })
            .collect();
        if kind == GapKind::Nesting && !changed.is_empty() {
            return over(&format!(
                "the code is nested past the limit of {MAX_NESTING} levels; flatten it or exclude the file"
            ));
        }
        missed.extend(changed);
    }
    match missed.first() {
        Some(first) => Analysed::Partly {
            reason: format!("syntax error at line {first}"),
            missed_lines: missed.into_iter().collect(),
        },
        None => Analysed::Whole,
    }
}
