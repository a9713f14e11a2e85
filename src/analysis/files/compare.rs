//! Runs the checks on both sides of a change, and works out which flaws it added and where.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{CHECKS, Cache, Candidate, Checked, Covered, Document};
use crate::analysis::Analysed;
use crate::analysis::subtract::{Comparable, are_old};
use crate::change::{Change, ChangeKind, ChangedFile, Snapshot, Text, Treatment};
use crate::report::{Confidence, Finding, Origin, Removed, Reviewer, Rule};
use crate::threads;

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// For each file of a kind that a check stands for a review of.
    pub analysed: BTreeMap<String, Analysed>,
}

pub fn check(change: &Change) -> Outcome {
    let (base, head) = (Side::of(&change.base), Side::of(&change.head));
    let is_readable = |file: &&ChangedFile| !matches!(file.treatment, Treatment::Unreviewable(_));
    let changed: Vec<&ChangedFile> = change.files.iter().filter(is_readable).collect();
    let users = unchanged_users(change, &changed, &base, &head);
    let files: Vec<&ChangedFile> = changed.iter().copied().chain(&users).collect();

    let run_base =
        |file: &ChangedFile| Some(base.run(file.base_path(), file.base.as_deref()?, None));
    let checked = threads::map(&files, |&file| match file.head.as_deref() {
        Some(text) => head.run(&file.path, text, file.base.as_deref()),
        None => match run_base(file).map(|base| base.covered) {
            None | Some(Covered::Nothing) => Checked::nothing(),
            Some(_) => Checked::new(Vec::new(), Covered::Whole),
        },
    });
    let mut outcome = Outcome::default();
    let mut flaws = Vec::new();
    for (index, (&file, checked)) in files.iter().zip(checked).enumerate() {
        let how = analysed(file, checked.covered).filter(|_| index < changed.len());
        (outcome.analysed).extend(how.map(|how| (file.path.clone(), how)));
        let flaw = |candidate| Flaw::in_head(file, candidate);
        flaws.extend(checked.candidates.into_iter().map(flaw));
    }
    if flaws.is_empty() {
        return outcome;
    }

    // Every file's base is read, since a flaw may have moved from one to another.
    let old = threads::map(&files, |&file| {
        let candidates = run_base(file).into_iter().flat_map(|base| base.candidates);
        Vec::from_iter(candidates.map(|candidate| Flaw::in_base(file, candidate)))
    });
    let old: Vec<Flaw<'_>> = old.into_iter().flatten().collect();
    // Of two copies of one flaw, the one on an untouched line is the old one, and is numbered first.
    let rank = |flaw: &Flaw<'_>| (flaw.untouched_line.is_none(), flaw.candidate.line);
    flaws.sort_by_key(|flaw| (&flaw.file.path, rank(flaw)));
    let are_old = are_old(&flaws, &old, rank);
    outcome.findings = findings(change, flaws.into_iter().zip(are_old));
    outcome
}

struct Side<'a> {
    snapshot: &'a Snapshot,
    cache: Cache,
}

impl<'a> Side<'a> {
    fn of(snapshot: &'a Snapshot) -> Self {
        let cache = Cache::default();
        Self { snapshot, cache }
    }

    fn document(&'a self, path: &'a str, text: &'a Text, before: Option<&'a Text>) -> Document<'a> {
        Document {
            path,
            text,
            before,
            cache: &self.cache,
        }
    }

    fn run(&self, path: &str, text: &Text, before: Option<&Text>) -> Checked {
        const FAULT: &str = "a check met an internal fault; please report it with the file";
        let file = self.document(path, text, before);
        let mut all = Checked::nothing();
        for check in CHECKS.iter().filter(|check| check.applies(file)) {
            let checked = threads::contain(|| check.run(file, self.snapshot))
                .unwrap_or_else(|| Checked::new(Vec::new(), Covered::Stopped(FAULT.to_owned())));
            all.candidates.extend(checked.candidates);
            all.covered = std::cmp::max_by_key(all.covered, checked.covered, Covered::rank);
        }
        all
    }
}

/// The files that did not change, but whose flaws may turn on one that did.
fn unchanged_users(
    change: &Change,
    changed: &[&ChangedFile],
    base: &Side<'_>,
    head: &Side<'_>,
) -> Vec<ChangedFile> {
    let mut paths = BTreeSet::new();
    for file in changed {
        for (side, text) in [(base, &file.base), (head, &file.head)] {
            let Some(text) = text else { continue };
            let document = side.document(&file.path, text, None);
            let checks = CHECKS.iter().filter(|check| check.applies(document));
            paths.extend(checks.flat_map(|check| check.users(document, side.snapshot)));
        }
    }
    let unchanged = |path: String| {
        Some(ChangedFile {
            base: Some(change.base.read(&path)?),
            head: Some(change.head.read(&path)?),
            path,
            old_path: None,
            kind: ChangeKind::Modified,
            hunks: Vec::new(),
            treatment: Treatment::Review,
            made_executable: false,
        })
    };
    paths.retain(|path| change.file(path).is_none());
    paths.into_iter().filter_map(unchanged).collect()
}

fn analysed(file: &ChangedFile, covered: Covered) -> Option<Analysed> {
    Some(match covered {
        Covered::Nothing => return None,
        Covered::Whole => Analysed::Whole,
        Covered::Except(errors) => {
            let missed = errors.into_iter().flatten();
            let missed: BTreeSet<u32> = missed.filter(|&line| file.adds(line..=line)).collect();
            match missed.first() {
                None => Analysed::Whole,
                Some(line) => Analysed::Unparsed {
                    reason: format!("syntax error at line {line}"),
                    missed_lines: missed.into_iter().collect(),
                },
            }
        }
        // A line before the error can change what those after it mean, so all count as missed.
        Covered::Unparsed { line, error } => Analysed::Unparsed {
            missed_lines: file.added_lines().map(|(line, _)| line).collect(),
            reason: format!("syntax error at line {line}: {error}"),
        },
        Covered::Stopped(why) => Analysed::OverLimit(why),
    })
}

struct Flaw<'a> {
    /// The file whose check found it.
    file: &'a ChangedFile,
    candidate: Candidate,
    /// Its line in the head, if the change left that line alone.
    untouched_line: Option<u32>,
}

impl<'a> Flaw<'a> {
    fn in_head(file: &'a ChangedFile, mut candidate: Candidate) -> Self {
        if let Some(line) = candidate.removed_line {
            candidate.line = file.head_line_of(line);
        }
        let line = candidate.line;
        Self {
            file,
            untouched_line: (!file.adds(line..=line)).then_some(line),
            candidate,
        }
    }

    fn in_base(file: &'a ChangedFile, candidate: Candidate) -> Self {
        let line = candidate.line;
        Self {
            file,
            untouched_line: (!file.removes(line..=line)).then(|| file.head_line_of(line)),
            candidate,
        }
    }
}

impl<'a> Comparable for Flaw<'a> {
    /// The rule, the file, the line, and what it is.
    type Key = (&'static str, &'a str, u32, String);
    const KEYS: usize = 3;

    fn key(&self, looseness: usize) -> Option<Self::Key> {
        let (candidate, path) = (&self.candidate, self.file.path.as_str());
        Some(match looseness {
            0 => (candidate.rule, path, 0, candidate.key.clone()),
            // The resource or the job around it was renamed.
            1 if candidate.path.is_none() && candidate.trace.is_empty() => {
                let message = candidate.message.clone();
                (candidate.rule, path, self.untouched_line?, message)
            }
            1 => {
                let notes = candidate.trace.iter().map(|step| step.note.as_str());
                let account = notes.chain([candidate.message.as_str()]).collect();
                (candidate.rule, path, self.untouched_line?, account)
            }
            // It moved to another file.
            _ => (candidate.rule, "", 0, candidate.key.clone()),
        })
    }

    fn was_as_bad_as(&self, now: &Self) -> bool {
        let (was, now) = (&self.candidate, &now.candidate);
        was.severity >= now.severity && (was.depends_on.is_none() || now.depends_on.is_some())
    }
}

fn findings<'a>(change: &Change, flaws: impl Iterator<Item = (Flaw<'a>, bool)>) -> Vec<Finding> {
    let mut copies: HashMap<(&str, String), u32> = HashMap::new();
    let mut traced = HashSet::new();
    let mut findings = Vec::new();
    for (flaw, is_old) in flaws {
        let (file, candidate) = (flaw.file, flaw.candidate);
        let copy = (copies.entry((&file.path, candidate.key.clone()))).or_default();
        *copy += 1;
        let is_wanted = !is_old || change.file(&file.path).is_some();
        let Some(rule) = Rule::named(candidate.rule).filter(|_| is_wanted) else {
            continue;
        };
        let (path, line) = place(change, file, &candidate);
        // Several callers may lead to one line.
        let identity = (
            candidate.rule,
            path.to_owned(),
            line,
            candidate.message.clone(),
        );
        if !candidate.trace.is_empty() && !traced.insert((identity, is_old)) {
            continue;
        }
        let removed_line = (candidate.removed_line).filter(|&line| file.removes(line..=line));
        let finding = Finding::new(rule, Reviewer::Analysis, path, line, String::new());
        findings.push(Finding {
            severity: candidate.severity,
            confidence: match candidate.depends_on {
                Some(_) => Confidence::Medium,
                None => Confidence::High,
            },
            origin: match is_old {
                true => Origin::Preexisting,
                false => Origin::Introduced,
            },
            // Stored ids are digests of this, so its form must not change.
            identity: format!("{}\n{}\n{copy}", file.path, candidate.key),
            removed: removed_line.map(|line| Removed {
                path: file.base_path().to_owned(),
                line,
                end_line: line,
            }),
            depends_on: candidate.depends_on,
            message: candidate.message,
            trace: candidate.trace,
            ..finding
        });
    }
    findings
}

/// The flaw's own line if the change wrote it, else the last step towards it that the change wrote.
fn place<'a>(change: &Change, file: &'a ChangedFile, candidate: &'a Candidate) -> (&'a str, u32) {
    let own = (
        candidate.path.as_deref().unwrap_or(&file.path),
        candidate.line,
    );
    let steps = candidate.trace.iter().rev();
    let mut places = std::iter::once(own).chain(steps.map(|step| (step.path.as_str(), step.line)));
    let is_new =
        |&(path, line): &(&str, u32)| change.file(path).is_some_and(|f| f.adds(line..=line));
    places.find(is_new).unwrap_or(own)
}
