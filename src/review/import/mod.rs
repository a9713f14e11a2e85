//! Takes other scanners' results into the review, from SARIF files.
//!
//! Such a file only says where to look and what to say. Its paths are looked up in the head, the
//! excerpt is cut from the blob, and its text is as untrusted as the repository's.

mod locate;
mod repeats;
mod sarif;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use locate::{Placed, Unplaced};
use sarif::{Run, ScanResult};

use super::Review;
use super::local::Local;
use crate::report::{Confidence, Finding, Origin, Reviewer, Rule};
use crate::secrets;
use crate::words::{first_few, shortened, single_spaced};

const MAX_TITLE_CHARS: usize = 120;
const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_PATH_CHARS: usize = 200;

impl Review {
    pub(super) fn import_results(&self, local: &mut Local) {
        let mut imported = Vec::new();
        for path in &self.settings.import_sarif {
            match sarif::read(path) {
                Ok(runs) => {
                    for run in runs {
                        imported.extend(self.import_run(path, &run, local));
                    }
                }
                Err(error) => local.problems.push(format!(
                    "cannot import {}: {error:#}; check that the scanner ran and wrote SARIF there",
                    path.display()
                )),
            }
        }
        // Policy for a tool's rule comes first, since a merged result goes by another name.
        let rules = &self.settings.rules;
        imported.retain(|finding| rules.is_on(&finding.rule, &finding.path));
        for finding in &mut imported {
            finding.severity = rules.severity_of(finding);
        }
        repeats::add(&mut local.findings, imported);
    }

    fn import_run(&self, file: &Path, run: &Run, local: &mut Local) -> Vec<Finding> {
        let (tool, file) = (&run.tool, file.display());
        match &run.failure {
            Some(cause) => local.problems.push(format!(
                "{file} says that {tool} failed ({}), so its results may be partial; run it again",
                sentence(cause, MAX_TITLE_CHARS)
            )),
            None => local.tools.push(Reviewer::tool(tool)),
        }
        let mut findings = Vec::new();
        let mut left_out: HashMap<Unplaced, BTreeSet<&str>> = HashMap::new();
        let mut suppressed = BTreeSet::new();
        for result in &run.results {
            let placed = match locate::place(result, &self.change, &self.root) {
                Ok(placed) if self.filter.admits(&placed.path) => placed,
                Ok(_) => continue,
                Err(why) => {
                    left_out.entry(why).or_default().insert(&result.uri);
                    continue;
                }
            };
            // A change may add the tool's own ignore comment, which policy treats as it does ours.
            let is_new = placed.origin == Origin::Introduced && !self.has_no_base;
            if !result.is_suppressed || is_new && !self.settings.change_may_dismiss {
                findings.push(finding(tool, result, placed));
            } else if is_new {
                suppressed.insert(format!("{}:{}", placed.path, placed.lines.start()));
            }
        }
        if !suppressed.is_empty() {
            let places = examples(suppressed.iter().map(String::as_str));
            (local.warnings).push(format!(
                "{tool} suppressed results on changed lines: {places}"
            ));
        }
        for why in Unplaced::ALL {
            let Some(uris) = left_out.get(&why) else {
                continue;
            };
            let uris = examples(uris.iter().copied());
            let which = match why {
                Unplaced::NoLocation => "that name no file were left out".to_owned(),
                Unplaced::Outside => {
                    format!("for paths outside the repository were refused: {uris}")
                }
                Unplaced::NoSuchFile => {
                    format!("for files that the head lacks were left out: {uris}")
                }
                Unplaced::OtherVersion => format!(
                    "name lines that the head lacks, in {uris}; run it on the commit under review"
                ),
            };
            let list = match why {
                Unplaced::OtherVersion => &mut local.problems,
                _ => &mut local.warnings,
            };
            list.push(format!("results of {tool} {which}"));
        }
        findings
    }
}

fn finding(tool: &str, result: &ScanResult, placed: Placed) -> Finding {
    let found_by = Reviewer::tool(tool);
    let id = format!("{}/{}", found_by.rule_prefix(), result.rule);
    let mut message = sentence(&result.message, MAX_MESSAGE_CHARS);
    if let Some(link) = &result.link {
        message = format!("{message} See {}", sentence(link, MAX_PATH_CHARS));
    }
    let rule = Rule {
        title: sentence(&result.title, MAX_TITLE_CHARS),
        ..Rule::imported(&id, result.cwe)
    };
    // Such a message may quote a secret of a form that only that tool knows. As our own kind of
    // finding, the line's value is masked wherever it stands.
    let secret = Rule::named("hardcoded-secret").filter(|_| result.is_about_secret);
    if secret.is_some() {
        message = format!("{tool} finds a secret here, by its rule `{}`.", result.rule);
    }
    let doubt = placed.doubt.or(result
        .is_unsure
        .then_some("Whether the scanner is right: it rates its own confidence as low."));
    Finding {
        severity: result.severity,
        confidence: doubt.map_or(Confidence::High, |_| Confidence::Medium),
        depends_on: doubt.map(str::to_owned),
        end_line: *placed.lines.end(),
        origin: placed.origin,
        // Stored ids are digests of this, so its form must not change.
        identity: format!("{}\n{}", placed.path, placed.subject),
        ..Finding::new(
            secret.unwrap_or(&rule),
            found_by,
            &placed.path,
            *placed.lines.start(),
            message,
        )
    }
}

/// On one line, and cut between words once masked, since a part of a secret is not known for one.
fn sentence(text: &str, limit: usize) -> String {
    let text = single_spaced(&secrets::mask("", text));
    match shortened(&text, limit) {
        whole if whole == text => whole,
        cut => format!("{}…", cut.rsplit_once(' ').map_or("", |(start, _)| start)),
    }
}

fn examples<'a>(all: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    first_few(all.map(|text| sentence(text, MAX_PATH_CHARS)), SHOWN)
}
