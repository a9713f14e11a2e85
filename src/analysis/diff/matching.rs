//! When a flaw of the head is the same as one of the base, through edits, moves and renames.

use super::findings::flagged_lines;
use super::flaw::{Analyses, Analysis, Flaw};
use super::identity::Identity;
use crate::analysis::index::{Project, Version};
use crate::analysis::rules::Verdict;
use crate::analysis::specs::SourceKind;
use crate::analysis::subtract::{Comparable, are_old};
use crate::change::ChangedFile;

/// Ever looser likenesses, each a way of forgetting part of an identity.
const LIKENESSES: [fn(&mut Identity<'_>); 6] = [
    |_| {},
    // The flagged code was edited, and is still flawed.
    |id| id.code.clear(),
    // It moved, or its function was renamed.
    |id| (id.path, id.function, id.source_function) = Default::default(),
    // Its parameter was renamed.
    |id| (id.source_key, id.source_function) = Default::default(),
    // Its sink moved into a helper, or out of one.
    |id| (id.path, id.function, id.code) = Default::default(),
    // It was edited, and its function was renamed.
    |id| (id.function, id.code, id.source_function) = Default::default(),
];

/// Without input, only the code tells one misuse in a file from another, so only these apply.
const LIKENESSES_WITHOUT_INPUT: usize = 3;

impl<'a> Comparable for &Flaw<'a> {
    type Key = (&'static str, Option<SourceKind>, Identity<'a>);
    const KEYS: usize = LIKENESSES.len();

    fn key(&self, looseness: usize) -> Option<Self::Key> {
        let applies = looseness < LIKENESSES_WITHOUT_INPUT || self.input.is_some();
        (applies && self.verdict != Verdict::Harmless).then(|| {
            let mut identity = self.identity.clone();
            LIKENESSES[looseness](&mut identity);
            (self.rule, self.kind(), identity)
        })
    }

    /// What was only doubtful, and is now certain, has lost a check.
    fn was_as_bad_as(&self, now: &Self) -> bool {
        self.verdict.is_certain()
            || !now.verdict.is_certain()
                && (self.verdict.is_reported() || !now.verdict.is_reported())
    }
}

/// Each flaw once, however many files' analyses met it, with its worst verdict.
pub fn distinct<'f, 'a>(analyses: &'f Analyses<'a>) -> Vec<&'f Flaw<'a>> {
    let key = |flaw: &'f Flaw<'a>| {
        let source = flaw
            .input
            .as_ref()
            .map(|input| (&input.source.unit.path, input.kind));
        (
            &flaw.site.unit.path,
            flaw.site.span,
            flaw.rule,
            source,
            &flaw.identity.source_function,
            &flaw.identity.source_key,
        )
    };
    let mut flaws: Vec<_> = analyses.values().flat_map(Analysis::all_flaws).collect();
    flaws.sort_by_key(|flaw| (key(flaw), flaw.verdict));
    flaws.dedup_by_key(|flaw| key(flaw));
    flaws
}

/// The head's flaws that can be shown, each with whether it is old. `old_flaws` are those of `base`.
pub fn with_age<'f, 'a>(
    project: &'a Project<'a>,
    mut flaws: Vec<&'f Flaw<'a>>,
    old_flaws: &[&'f Flaw<'a>],
    base: &Analyses<'a>,
) -> Vec<(&'f Flaw<'a>, bool)> {
    flaws.retain(|flaw| flaw.can_be_shown(project.options));
    let changed = |flaw: &'f Flaw<'a>| {
        flaw.sites()
            .filter_map(|site| Some((site, project.change.file(&site.unit.path)?)))
    };
    let is_touched = |flaw| changed(flaw).any(|(site, file)| file.adds(flagged_lines(site)));
    // Where the base could not be read, a flaw's absence from it proves nothing.
    let is_unsure = |flaw| changed(flaw).any(|(_, file)| is_unread_in_base(project, file, base));
    let ages = are_old(&flaws, old_flaws, |flaw| (flaw.verdict, is_touched(flaw)));
    let aged = flaws.into_iter().zip(ages);
    aged.map(|(flaw, is_old)| (flaw, is_old || !is_touched(flaw) && is_unsure(flaw)))
        .collect()
}

fn is_unread_in_base<'a>(
    project: &'a Project<'a>,
    file: &ChangedFile,
    base: &Analyses<'a>,
) -> bool {
    let gaps = |version, path| Some(project.side(version).unit(path)?.module.gaps.len());
    let is_damaged = || {
        gaps(Version::Base, file.base_path())
            .is_none_or(|old| old > gaps(Version::Head, &file.path).unwrap_or(0))
    };
    let has_stopped = base
        .get(&file.path)
        .is_some_and(|analysis| analysis.stopped.is_some());
    file.base.is_some() && (has_stopped || is_damaged())
}
