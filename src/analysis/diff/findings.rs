//! From flaws to findings and leads, anchored where the change caused it.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::flaw::Flaw;
use super::grouping::{self, Shown};
use crate::analysis::domain::trace::Note;
use crate::analysis::entries::role::is_test;
use crate::analysis::index::{Project, Site, Version, has_name};
use crate::analysis::rules::Verdict;
use crate::analysis::specs::SourceKind;
use crate::analysis::{Lead, Outcome};
use crate::change::{ChangedFile, Hunk};
use crate::report::{Finding, Fix, Origin, Removed, Reviewer, Rule, Severity, Step};
use crate::syntax::{Language, Sharing, folder_of};
use crate::words::quoted;

/// A call that holds a whole callback is flagged by its first lines.
const MAX_FLAGGED_LINES: u32 = 8;

pub struct Writer<'w, 'a> {
    project: &'a Project<'a>,
    /// The base's flows that a guard or a sanitizer stopped, by rule, file and function.
    stopped: FxHashMap<(&'static str, &'a str, &'w str), Vec<&'w Flaw<'a>>>,
    outcome: &'w mut Outcome,
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(
        project: &'a Project<'a>,
        old_flaws: &[&'w Flaw<'a>],
        outcome: &'w mut Outcome,
    ) -> Self {
        let mut stopped = FxHashMap::<_, Vec<_>>::default();
        for &flaw in old_flaws.iter().filter(|flaw| !flaw.verdict.is_certain()) {
            let key = (
                flaw.rule,
                flaw.identity.path,
                flaw.identity.function.as_str(),
            );
            stopped.entry(key).or_default().push(flaw);
        }
        Self {
            project,
            stopped,
            outcome,
        }
    }

    /// `flaws` come with whether each is old.
    pub fn add_flaws(&mut self, flaws: &[(&Flaw<'a>, bool)]) {
        let mut copies = FxHashMap::<String, u32>::default();
        let mut shown = grouping::shown(flaws);
        // Old flaws are numbered first, so that a new twin of a dismissed one does not take its id.
        shown.sort_by_key(|shown| !shown.is_old);
        for Shown { flaw, is_old, site } in shown {
            // A setting in code that the change neither touches nor feeds was there before.
            let is_old = is_old
                || flaw.input.is_none()
                    && !self.is_added(site)
                    && self.nearest_code(flaw).is_none();
            // The author of the base thought that the value needed a protection.
            let is_exposed = !is_old
                && flaw.verdict != Verdict::Flaw
                && (flaw.verdict.is_certain()
                    || flaw.kind() == Some(SourceKind::Api) && flaw.verdict == Verdict::Likely)
                && !is_test(self.project.side(Version::Head), flaw.site.unit)
                && self.lost_protection(flaw, false).is_some();
            if is_exposed || flaw.verdict.is_reported() {
                let mut finding = self.finding(flaw, site, is_old);
                // One value that is misused in several places is one question.
                let id = &flaw.identity;
                let input = flaw.input.as_ref();
                let path = input.map_or(id.path, |input| &input.source.unit.path);
                finding.group =
                    (flaw.verdict == Verdict::Likely && flaw.input.is_some() && !is_old)
                        .then(|| [flaw.rule, path, &id.source_function, &id.source_key].join("\n"));
                // The loss of a protection is seen whole, though not who chooses the value.
                let is_lost = is_exposed && flaw.kind() != Some(SourceKind::Unseen);
                if is_lost || flaw.written_to_table().is_some() {
                    finding.severity = finding.severity.one_lower().min(Severity::Medium);
                }
                if let Some(link) = flaw
                    .depends_on
                    .clone()
                    .filter(|_| !is_lost && flaw.verdict != Verdict::Flaw)
                {
                    finding.depend_on(link);
                }
                let copy = copies
                    .entry(finding.identity.clone())
                    .and_modify(|count| *count += 1)
                    .or_default();
                finding.identity += &format!("\n{copy}");
                if self.project.change.file(&finding.path).is_some() || !is_old {
                    self.outcome.findings.push(finding);
                }
            } else if let (Verdict::Doubtful(doubt), false) = (flaw.verdict, is_old) {
                self.add_lead(flaw, doubt.reason());
            }
        }
    }

    fn add_lead(&mut self, flaw: &Flaw<'a>, reason: &str) {
        let site = flaw
            .sites()
            .rev()
            .find(|site| self.is_added(*site))
            .unwrap_or(flaw.site);
        let note = format!("{} It is not certain: {reason}.", flaw.message);
        self.outcome.leads.push(Lead {
            rule: flaw.rule.to_owned(),
            path: site.unit.path.clone(),
            line: site.line(),
            note,
            trace: trace(flaw),
        });
    }

    pub fn is_added(&self, site: Site<'_>) -> bool {
        self.project
            .change
            .file(&site.unit.path)
            .is_some_and(|file| file.adds(flagged_lines(site)))
    }

    fn finding(&self, flaw: &Flaw<'a>, own: Site<'a>, is_old: bool) -> Finding {
        // Where the change wrote no part of the flow, it took something away.
        let written = std::iter::once(own)
            .chain(flaw.sites().rev())
            .find(|site| self.is_added(*site));
        let taken = (!is_old && !self.is_added(own))
            .then(|| self.lost_protection(flaw, true))
            .flatten();
        let site = if is_old { own } else { written.unwrap_or(own) };
        let mut finding = new_finding(
            self.project,
            flaw.rule,
            &site.unit.path,
            flagged_lines(site),
            flaw.message.clone(),
        );
        if let Some((file, lines)) = taken
            .or_else(|| {
                (!is_old && written.is_none())
                    .then(|| self.nearest_change(flaw))
                    .flatten()
            })
            .filter(|(file, lines)| {
                written.is_none()
                    || !file
                        .adds(file.head_line_of(*lines.start())..=file.head_line_of(*lines.start()))
            })
        {
            place_at_removal(&mut finding, file, lines);
        }
        if (&finding.path, finding.line) != (&flaw.site.unit.path, flaw.site.line()) {
            let file = if finding.path == flaw.site.unit.path {
                String::new()
            } else {
                format!(" of {}", quoted(&flaw.site.unit.path))
            };
            let (statement, question) = finding.message.split_once(". Can ").map_or(
                (finding.message.trim_end_matches('.'), String::new()),
                |(statement, rest)| (statement, format!(" Can {rest}")),
            );
            finding.message = format!("{statement}, on line {}{file}.{question}", flaw.site.line());
        }
        if finding.removed.is_some() {
            finding.message += " The code that this change removes prevented that.";
        } else if site == flaw.site && finding.line == site.line() {
            finding.fix = fix(flaw);
        }
        if let Some((check, gets_past)) = flaw.near_miss {
            finding.message += &format!(
                " The check on line {} does not stop it. {gets_past}",
                check.line()
            );
        }
        let id = &flaw.identity;
        finding.identity = [id.path, &id.function, &id.code, &id.source_function].join("\n");
        finding.origin = if is_old {
            Origin::Preexisting
        } else {
            Origin::Introduced
        };
        finding.trace = trace(flaw);
        finding
    }

    /// The lines of the base that made this flow harmless, if the change removed them.
    /// With `or_later`, a later removal in the same function will do.
    fn lost_protection(
        &self,
        flaw: &Flaw<'a>,
        or_later: bool,
    ) -> Option<(&'a ChangedFile, RangeInclusive<u32>)> {
        let is_same =
            |old: &&&Flaw<'a>| or_later || old.identity.source_key == flaw.identity.source_key;
        let mut protections = self
            .stopped
            .get(&(flaw.rule, flaw.identity.path, &flaw.identity.function))?
            .iter()
            .filter(is_same)
            .filter_map(|old| old.input.as_ref()?.protection);
        protections.find_map(|site| {
            let file = self
                .project
                .change
                .file(self.project.renames.get(site.unit.path.as_str())?)?;
            let function = site
                .unit
                .function_at(site.span)
                .map(|id| site.unit.lines(site.unit.module[id].span));
            // The test may survive, and lose the statement that left.
            let later = file.hunks.iter().find(|hunk| {
                or_later
                    && !hunk.removed.is_empty()
                    && hunk.removed.start > site.line()
                    && function
                        .as_ref()
                        .is_some_and(|lines| lines.contains(&hunk.removed.start))
            });
            let lines = Some(flagged_lines(site))
                .filter(|lines| file.removes(lines.clone()))
                .or(later.map(|hunk| hunk.removed.start..=hunk.removed.start))?;
            file.head.is_some().then_some((file, lines))
        })
    }

    /// The change nearest to the flow: in a function that it passes, in one of its files, or failing
    /// that in a file that one of those uses.
    fn nearest_code(&self, flaw: &Flaw<'a>) -> Option<(&'a ChangedFile, &'a Hunk)> {
        let candidates = flaw
            .sites()
            .filter_map(|site| Some((site, self.project.change.file(&site.unit.path)?)))
            .flat_map(|(site, file)| {
                let function = site
                    .unit
                    .function_at(site.span)
                    .map(|id| site.unit.lines(site.unit.module[id].span));
                file.hunks.iter().map(move |hunk| {
                    let is_inside = function
                        .as_ref()
                        .is_some_and(|lines| lines.contains(&hunk.added.start));
                    (
                        (
                            !is_inside,
                            hunk.added.start > site.line(),
                            hunk.added.start.abs_diff(site.line()),
                        ),
                        file,
                        hunk,
                    )
                })
            });
        let nearest = candidates
            .min_by_key(|(distance, ..)| *distance)
            .map(|(_, file, hunk)| (file, hunk));
        let is_used = |file: &&ChangedFile| {
            let stem = file.path.rsplit(['/', '.']).nth(1).unwrap_or_default();
            file.head.is_some()
                && !stem.is_empty()
                && flaw
                    .sites()
                    .any(|site| has_name(site.unit.text.as_str(), stem))
        };
        // The files of one package need not name each other.
        let is_beside = |file: &&ChangedFile| {
            let unit = flaw.site.unit;
            unit.traits().sharing != Sharing::File
                && file.head.is_some()
                && folder_of(&file.path) == folder_of(&unit.path)
                && Language::of(&file.path).is_some()
        };
        nearest.or_else(|| {
            self.project
                .change
                .files
                .iter()
                .filter(is_used)
                .chain(self.project.change.files.iter().filter(is_beside))
                .find_map(|file| Some((file, file.hunks.first()?)))
        })
    }

    /// The lines of the base that that change removed.
    fn nearest_change(&self, flaw: &Flaw<'a>) -> Option<(&'a ChangedFile, RangeInclusive<u32>)> {
        let (file, hunk) = self.nearest_code(flaw)?;
        let last = hunk.removed.end.min(hunk.removed.start + MAX_FLAGGED_LINES) - 1;
        (!hunk.removed.is_empty()).then_some((file, hunk.removed.start..=last))
    }
}

pub fn flagged_lines(site: Site<'_>) -> RangeInclusive<u32> {
    let lines = site.lines();
    *lines.start()..=*lines.end().min(&(lines.start() + 4 * MAX_FLAGGED_LINES))
}

pub fn new_finding(
    project: &Project<'_>,
    rule: &str,
    path: &str,
    lines: RangeInclusive<u32>,
    message: String,
) -> Finding {
    let custom = project
        .options
        .custom_rules
        .iter()
        .find(|own| own.id == rule);
    let rule = (custom.map(|own| own.to_rule())).or_else(|| Rule::named(rule).cloned());
    let rule =
        &rule.expect("the analysis reports only rules of the catalogue and of checked specs");
    let message = if message.is_empty() {
        format!("{}.", rule.title.trim_end_matches('.'))
    } else {
        message
    };
    let end_line = *lines.end().min(&(lines.start() + MAX_FLAGGED_LINES - 1));
    Finding {
        end_line,
        custom_rule: custom.cloned().map(Box::new),
        ..Finding::new(rule, Reviewer::Analysis, path, *lines.start(), message)
    }
}

/// Moves the finding to where these lines of the base stood. A line that was rewritten is flagged as it is now.
pub fn place_at_removal(finding: &mut Finding, file: &ChangedFile, lines: RangeInclusive<u32>) {
    let passed = file
        .hunks
        .partition_point(|hunk| hunk.removed.end <= *lines.start());
    let hunk = file.hunks[passed..]
        .iter()
        .find(|hunk| !hunk.removed.is_empty());
    let rewritten = hunk.filter(|hunk| {
        hunk.removed.len() == hunk.added.len() && hunk.removed.contains(lines.start())
    });
    finding.path.clone_from(&file.path);
    finding.line = rewritten.map_or_else(
        || file.head_line_of(*lines.start()),
        |hunk| hunk.added.start + lines.start() - hunk.removed.start,
    );
    finding.end_line = finding.line;
    finding.removed = rewritten.is_none().then(|| Removed {
        path: file.base_path().to_owned(),
        line: *lines.start(),
        end_line: *lines.end(),
    });
}

fn trace(flaw: &Flaw<'_>) -> Vec<Step> {
    let Some(input) = &flaw.input else {
        return Vec::new();
    };
    let step = |site: Site<'_>, note| Step {
        path: site.unit.path.clone(),
        line: site.line(),
        note,
        excerpt: None,
    };
    let mut steps: Vec<Step> = Vec::new();
    for &(site, note) in &input.steps {
        let text = match note {
            Note::Source if input.kind == SourceKind::Error => {
                "the error is caught or read".to_owned()
            }
            Note::Source if input.kind.is_of_unknown_origin() && site == input.source => {
                format!("the value comes from {}", quoted(site.code()))
            }
            _ => note.describe(site),
        };
        let is_on = |other: Site<'_>| other.unit == site.unit && other.line() == site.line();
        // A plain assignment tells nothing, unless it is the only step in its function.
        let function = |site: Site<'_>| (site.unit.id, site.unit.function_at(site.span));
        let is_filler = matches!(note, Note::Assigned(_))
            && input.steps.iter().any(|&(other, note)| {
                !matches!(note, Note::Assigned(_)) && function(other) == function(site)
            });
        let repeats = steps
            .last()
            .is_some_and(|last| last.path == site.unit.path && last.line == site.line());
        if matches!(note, Note::Source | Note::Stored(_) | Note::ReadBack)
            || !is_on(flaw.site) && (!repeats || matches!(note, Note::Passed(_))) && !is_filler
        {
            steps.push(step(site, text));
        }
    }
    let sink = if flaw.identity.sink.starts_with(char::is_alphabetic) {
        format!("it reaches {}", quoted(&flaw.identity.sink))
    } else {
        "it is used".to_owned()
    };
    steps.push(step(flaw.site, sink));
    steps
}

/// The first of the row's edits that applies to the flagged code.
fn fix(flaw: &Flaw<'_>) -> Option<Fix> {
    let (site, text) = (flaw.site, &flaw.site.unit.text);
    let lines = site.lines();
    let whole = text.byte_range(lines.clone());
    let old = text.lines(lines.clone());
    let (start, code) = (site.span.start as usize - whole.start, site.code());
    flaw.fix.iter().find_map(|fix| {
        let found = code
            .find(&fix.from)
            .map(|at| start + at)
            .or_else(|| old.find(&fix.from))?;
        let text = [&old[..found], &fix.to, old.get(found + fix.from.len()..)?].concat();
        Some(Fix {
            line: *lines.start(),
            end_line: *lines.end(),
            text,
            ..Fix::default()
        })
    })
}
