//! Turns a `report_finding` call into a finding, if its quote is in the code.

use super::read_tools::ReadTools;
use super::tool_call::ToolCall;
use crate::analysis::Outline;
use crate::change::{ChangedFile, Text};
use crate::evidence::{self, Match};
use crate::report::{
    Confidence, Finding, Fix, Origin, Rejected, Removed, Reviewer, Rule, Severity,
};
use crate::scope::{Scope, Version};
use crate::words::{shortened, single_spaced, without_spaces};

/// Past this, a minified line is no use as an excerpt, and the quoted part stands for it.
const LONG_LINE_BYTES: usize = 1000;

pub(super) enum Refused {
    /// The call cannot be understood, so a flaw may be lost unless it is sent again.
    Malformed(String),
    /// The call is well formed, but its file or quote does not exist.
    Unfounded(Rejected),
}

pub(super) fn check(read_tools: &mut ReadTools<'_>, call: &ToolCall) -> Result<Finding, Refused> {
    let claim = Claim::parse(call).map_err(Refused::Malformed)?;
    let unfounded = |reason: String| {
        let path = shortened(claim.path, 300);
        Refused::Unfounded(Rejected::new(&path, None, &claim.title, reason))
    };
    let path = read_tools.resolve(call).map_err(unfounded)?;
    let scope = read_tools.scope;
    let Some((version, found)) = claim.locate_in_either_version(scope, &path) else {
        return Err(unfounded("the quote was not found in the file".to_owned()));
    };
    Ok(claim.into_finding(read_tools, &path, version, &found))
}

/// The same finding at one of its `other_locations`. With no quote to check, that must be a line of
/// code that the change added.
pub(super) fn at_location(
    read_tools: &ReadTools<'_>,
    finding: &Finding,
    path: &str,
    line: u32,
) -> Option<Finding> {
    let scope = read_tools.scope;
    let path = scope.resolve(path).ok()?;
    let file = scope
        .change()
        .file(&path)
        .filter(|file| file.adds(line..=line))?;
    let text = scope.text(&path, Version::Head)?;
    let outline = read_tools.outlines.of(scope, &path, Version::Head);
    let other = Finding {
        identity: identity(&path, &text, outline.as_deref(), line, line),
        path,
        line,
        end_line: line,
        excerpt: String::new(),
        origin: Origin::Introduced,
        fix: None,
        removed: None,
        ..finding.clone()
    };
    let is_code = text.line(line).contains(char::is_alphanumeric);
    (is_code && is_caused(scope, file, outline.as_deref(), &other)).then_some(other)
}

struct Claim<'c> {
    path: &'c str,
    line: Option<u32>,
    quote: &'c str,
    cwe: u32,
    severity: Severity,
    title: String,
    explanation: &'c str,
    version: Option<Version>,
    replacement: Option<&'c str>,
    depends_on: Option<&'c str>,
}

impl<'c> Claim<'c> {
    fn parse(call: &'c ToolCall) -> Result<Self, String> {
        let (path, quote) = (call.required_text("path")?, call.required_text("quote")?);
        let cwe = call.number("cwe").filter(|cwe| (1..10_000).contains(cwe));
        let named = call.text("severity").unwrap_or_default().trim();
        let is_named = |severity: &Severity| severity.name().eq_ignore_ascii_case(named);
        let severity = Severity::ALL.into_iter().find(is_named);
        let title = single_spaced(call.required_text("title")?);
        Ok(Self {
            path,
            line: call.number("line"),
            quote,
            cwe: cwe.ok_or_else(|| call.invalid("cwe", "a CWE number, such as 89"))?,
            severity: severity
                .ok_or_else(|| call.invalid("severity", "critical, high, medium or low"))?,
            title: shortened(&title, 160),
            explanation: call.required_text("explanation")?,
            version: call.version()?,
            replacement: call.text("replacement"),
            depends_on: call.sentence("depends_on"),
        })
    }

    /// Models often leave out `version` or get it wrong, so the quote decides.
    fn locate_in_either_version(&self, scope: &Scope<'_>, path: &str) -> Option<(Version, Match)> {
        let locate = |version| Some((version, self.locate(scope, path, version)?));
        let head = locate(Version::Head);
        let Some(file) = scope.change().file(path) else {
            return head;
        };
        let base = locate(Version::Base);
        let is_changed =
            |(version, found): &(Version, Match)| version.is_changed(file, found.lines.clone());
        let is_at_line = |(_, found): &(Version, Match)| {
            self.line.is_some_and(|line| found.lines.contains(&line))
        };
        // A guard that was removed from one handler often remains on the others.
        let means_removed_line = base.as_ref().is_some_and(is_changed)
            && !head
                .as_ref()
                .is_some_and(|head| is_changed(head) || is_at_line(head));
        match self.version == Some(Version::Base) || means_removed_line {
            true => base.or(head),
            false => head.or(base),
        }
    }

    /// Of several matches: the one at the given line, else a changed one, else the nearest.
    fn locate(&self, scope: &Scope<'_>, path: &str, version: Version) -> Option<Match> {
        let file = scope.change().file(path);
        let is_changed = |m: &Match| file.is_some_and(|f| version.is_changed(f, m.lines.clone()));
        let line = self.line.unwrap_or(0);
        let matches = evidence::find_quote(&*scope.text(path, version)?, self.quote);
        matches.into_iter().min_by_key(|found| {
            let distance = found.lines.start().abs_diff(line);
            (!found.lines.contains(&line), !is_changed(found), distance)
        })
    }

    fn into_finding(
        self,
        read_tools: &ReadTools<'_>,
        path: &str,
        version: Version,
        found: &Match,
    ) -> Finding {
        let ReadTools {
            scope, outlines, ..
        } = *read_tools;
        let rule = Rule::for_cwe(self.cwe);
        let (first, last) = (*found.lines.start(), *found.lines.end());
        let message = shortened(self.explanation.trim(), 2000);
        let mut finding = Finding {
            cwe: self.cwe,
            severity: (self.severity).clamp(rule.severity.one_lower(), rule.severity.one_higher()),
            confidence: self
                .depends_on
                .map_or(Confidence::High, |_| Confidence::Medium),
            depends_on: self.depends_on.map(|link| shortened(link, 400)),
            title: self.title,
            end_line: last,
            ..Finding::new(&rule, Reviewer::Model, path, first, message)
        };

        let file = scope.change().file(path);
        let quoted = scope.text(path, version).unwrap_or_default();
        if quoted.lines(first..=last).len() > LONG_LINE_BYTES {
            finding.excerpt = quoted.as_str()[found.bytes.clone()].to_owned();
        }
        if let Some(file) = file.filter(|_| version == Version::Base) {
            if let Some(gone) = (first..=last).find(|line| file.removes(*line..=*line)) {
                finding.line = file.head_line_of(gone);
                finding.end_line = finding.line;
                finding.removed = Some(Removed {
                    path: file.base_path().to_owned(),
                    line: first,
                    end_line: last,
                });
                let outline = outlines.of(scope, path, Version::Base);
                finding.identity = identity(path, &quoted, outline.as_deref(), first, last);
                return finding;
            }
            // The quoted lines are in both versions.
            (finding.line, finding.end_line) = (file.head_line_of(first), file.head_line_of(last));
        }

        let head = scope.text(path, Version::Head).unwrap_or_default();
        let outline = outlines.of(scope, path, Version::Head);
        finding.identity = identity(
            path,
            &head,
            outline.as_deref(),
            finding.line,
            finding.end_line,
        );
        if !file.is_some_and(|file| is_caused(scope, file, outline.as_deref(), &finding)) {
            finding.origin = Origin::Preexisting;
        }
        finding.fix = self.replacement.map(|text| Fix {
            line: finding.line,
            end_line: finding.end_line,
            text: text.replace("\r\n", "\n").trim_end_matches('\n').to_owned(),
            ..Fix::default()
        });
        finding
    }
}

fn is_caused(
    scope: &Scope<'_>,
    file: &ChangedFile,
    outline: Option<&Outline>,
    finding: &Finding,
) -> bool {
    let lines = finding.line..=finding.end_line;
    let was_moved = |outline| evidence::was_only_moved(scope.change(), file, outline, finding.line);
    match file.adds(lines.clone()) {
        true => !outline.is_some_and(was_moved),
        false => evidence::change_may_cause(file, outline, lines),
    }
}

/// The flagged code, its function, and the number of identical lines above it in that function.
fn identity(path: &str, text: &Text, outline: Option<&Outline>, first: u32, last: u32) -> String {
    let function = outline.and_then(|outline| evidence::function_at(&outline.functions, first));
    let (name, start) = function.map_or(("", 1), |f| (f.name.as_str(), f.first_line));
    let is_twin = |line: &u32| text.line(*line).trim() == text.line(first).trim();
    let earlier = (start..first).filter(is_twin).count();
    let code = without_spaces(text.lines(first..=last));
    format!("{path}\0{name}\0{earlier}\0{code}")
}
