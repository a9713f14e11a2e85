//! From the issues of access control to findings and leads.

use rustc_hash::FxHashMap;

use super::coverage::FAULT;
use super::findings::{flagged_lines, new_finding, place_at_removal};
use super::flaw::Analyses;
use crate::analysis::access::{self, Certainty, Input, Issue, Place};
use crate::analysis::entries::role;
use crate::analysis::index::Project;
use crate::analysis::{Lead, Outcome};
use crate::change::ChangedFile;
use crate::report::{Finding, Origin, Step};
use crate::test_paths::is_left_out_of_builds;

pub fn report<'a>(
    project: &'a Project<'a>,
    code: &[&ChangedFile],
    head: &Analyses<'a>,
    outcome: &mut Outcome,
) {
    let inputs = code.iter().filter_map(|&file| {
        let analysis = head
            .get(&file.path)
            .filter(|analysis| analysis.stopped.is_none() && !analysis.is_test)?;
        let is_product = !is_left_out_of_builds(&file.path) && !role::is_foreign(&file.path);
        (is_product && !file.hunks.is_empty()).then_some(Input {
            file,
            handlers: &analysis.handlers,
        })
    });
    let reviewed = access::review(project, &inputs.collect::<Vec<_>>());
    reviewed.limits.hit();
    outcome.routes.extend(reviewed.routes);
    let fault = |path| format!("access control in {path} was not reviewed: {FAULT}");
    outcome.problems.extend(reviewed.failed.iter().map(fault));
    let mut copies = FxHashMap::<String, u32>::default();
    for issue in reviewed.issues {
        let Some(mut finding) = finding(project, &issue) else {
            continue;
        };
        match issue.certainty {
            Certainty::High => {}
            Certainty::Medium(link) => finding.depend_on(link.to_owned()),
            Certainty::Lead(reason) => {
                let note = format!("{} It is not certain: {reason}.", finding.message);
                let Finding {
                    rule,
                    path,
                    line,
                    trace,
                    ..
                } = finding;
                outcome.leads.push(Lead {
                    rule,
                    path,
                    line,
                    note,
                    trace,
                });
                continue;
            }
        }
        let identity = format!("{0}\n{1}\n{1}\n", finding.path, issue.subject);
        let copy = copies
            .entry(format!("{}{identity}", finding.rule))
            .and_modify(|count| *count += 1)
            .or_default();
        finding.identity = format!("{identity}\n{copy}");
        outcome.findings.push(finding);
    }
}

fn finding(project: &Project<'_>, issue: &Issue<'_>) -> Option<Finding> {
    let (Place::Head(site) | Place::Base(site)) = issue.place;
    let mut finding = new_finding(
        project,
        issue.rule,
        &site.unit.path,
        flagged_lines(site),
        issue.message.clone(),
    );
    if let Place::Base(_) = issue.place {
        let file = project
            .change
            .file(project.renames.get(site.unit.path.as_str())?)?;
        // The test may survive, and lose the statement that left.
        let later = file
            .hunks
            .iter()
            .find(|hunk| !hunk.removed.is_empty() && hunk.removed.start > site.line());
        match Some(flagged_lines(site)).filter(|lines| file.removes(lines.clone())) {
            Some(lines) => place_at_removal(&mut finding, file, lines),
            None => {
                let line = file.head_line_of(
                    later.map_or(site.line(), |hunk| hunk.removed.start.min(site.line() + 3)),
                );
                (finding.path, finding.line, finding.end_line) = (file.path.clone(), line, line);
            }
        }
    }
    if issue.is_old {
        finding.origin = Origin::Preexisting;
    }
    let steps = issue.related.iter().map(|(site, note)| Step {
        path: site.unit.path.clone(),
        line: site.line(),
        note: note.clone(),
        excerpt: None,
    });
    finding.trace = steps.collect();
    Some(finding)
}
