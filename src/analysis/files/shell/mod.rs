//! Shell scripts, in files of their own and inside workflows, Dockerfiles and settings.

mod flow;
mod parse;
mod programs;

pub use flow::{Context, Written, follow, unchecked_download};
use parse::is_argument;
pub use parse::{Command, Script};

use super::tree::Node;
use super::{Candidate, Checked, Covered, Document, FileCheck};
use crate::change::{Snapshot, Text};
use crate::report::Severity;
use crate::syntax::{extension, interpreter};
use crate::words::{holds_any, is_among, is_listed, without_spaces};

/// Variables that CI services and web servers fill with what an outsider wrote.
const OUTSIDE_VARIABLES: &str = "CI_MERGE_REQUEST_TITLE CI_MERGE_REQUEST_DESCRIPTION \
    CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME \
    CI_COMMIT_MESSAGE CI_COMMIT_TITLE CI_COMMIT_DESCRIPTION CI_COMMIT_AUTHOR \
    CI_COMMIT_TAG_MESSAGE GITHUB_HEAD_REF CHANGE_TITLE CHANGE_BRANCH \
    BUILDKITE_MESSAGE TRAVIS_COMMIT_MESSAGE \
    TRAVIS_PULL_REQUEST_BRANCH BUILD_SOURCEVERSIONMESSAGE QUERY_STRING REQUEST_URI PATH_INFO \
    HTTP_USER_AGENT HTTP_COOKIE HTTP_REFERER SSH_ORIGINAL_COMMAND";
/// Whoever names the branch that is being built can mostly edit the script too.
const OWN_BRANCH_VARIABLES: &str =
    "CI_COMMIT_BRANCH CI_COMMIT_REF_NAME BUILDKITE_BRANCH CIRCLE_BRANCH";
/// Names that pipelines commonly give to such text.
const LIKELY_OUTSIDE_VARIABLES: &str = "PR_TITLE PR_BODY PR_BRANCH MR_TITLE PULL_REQUEST_TITLE \
    PULL_REQUEST_BODY ISSUE_TITLE ISSUE_BODY COMMENT_BODY COMMIT_MESSAGE COMMIT_MSG HEAD_REF";

pub(super) struct Scripts;

impl FileCheck for Scripts {
    fn applies(&self, file: Document<'_>) -> bool {
        match interpreter(file.text.as_str()) {
            Some(program) => is_listed("sh bash dash ash ksh zsh", program),
            None => {
                is_among(extension(file.path), "sh bash ksh zsh")
                    || file.path.rsplit('/').nth(1) == Some(".husky") && !file.name().contains('.')
            }
        }
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let script = Script::parse(file.text.as_str());
        let variable = |name: &str| {
            outside_variable(name).or_else(|| is_argument(name).then(|| name.to_owned()))
        };
        let mut candidates = flaws_of(&script, file.text.as_str(), &variable);
        candidates.iter_mut().for_each(|flaw| flaw.line += 1);
        let lines = script
            .errors
            .iter()
            .map(|rows| rows.start() + 1..=rows.end() + 1);
        Checked::new(candidates, Covered::Except(lines.collect()))
    }
}

/// The variable's name, if by that name it holds an outsider's text.
pub fn outside_variable(name: &str) -> Option<String> {
    [
        OUTSIDE_VARIABLES,
        OWN_BRANCH_VARIABLES,
        LIKELY_OUTSIDE_VARIABLES,
    ]
    .iter()
    .any(|list| is_listed(list, name))
    .then(|| name.to_owned())
}

/// Whether parsing the script could show anything. Most do nothing that is checked.
pub fn is_worth_parsing(source: &str) -> bool {
    const SIGNS: &str = "curl wget iwr irm invoke- eval iex sh python node perl ruby php su ssl tls \
        trusted --allow- gpg nosignature verify";
    let letters = source.chars().filter(|c| !"\\'\"".contains(*c));
    holds_any(&letters.collect::<String>().to_ascii_lowercase(), SIGNS)
}

/// The flaws of a script. Their lines are its rows, from 0.
pub fn flaws(source: &str, variable: &dyn Fn(&str) -> Option<String>) -> Vec<Candidate> {
    match is_worth_parsing(source) {
        true => flaws_of(&Script::parse(source), source, variable),
        false => Vec::new(),
    }
}

fn flaws_of(
    script: &Script,
    source: &str,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Vec<Candidate> {
    let output = &|_: &Command| None;
    let effects = follow(script, &Context { variable, output });
    let rows: Vec<&str> = source.lines().collect();
    let injection = |(row, program, name): (u32, String, String)| {
        let key = without_spaces(rows.get(row as usize).unwrap_or(&""));
        if is_argument(&name) {
            let message = format!("`{program}` reads the script's argument `${name}` as code.");
            return Candidate::new("command-injection", Severity::Medium, row, key, message)
                .depending_on(Some(
                    "Whether a caller passes the script text that an outsider writes.",
                ));
        }
        let message = format!(
            "`${name}` holds text that an outsider writes, and `{program}` reads it as code. Quotes \
             do not stop it from adding commands."
        );
        let doubt = format!("Whether `${name}` holds what its name suggests.");
        let severity = match is_listed(OWN_BRANCH_VARIABLES, &name) {
            true => Severity::Medium,
            false => Severity::High,
        };
        Candidate::new("command-injection", severity, row, key, message)
            .depending_on(is_listed(LIKELY_OUTSIDE_VARIABLES, &name).then_some(&doubt))
    };
    // A script that is given a host or a command to run there is how people use `ssh`.
    let is_meant = |(_, program, name): &(u32, String, String)| {
        is_argument(name) && is_listed("ssh su", program)
    };
    let injections = effects
        .evaluated
        .into_iter()
        .filter(|use_| !is_meant(use_))
        .map(injection);
    effects.flaws.into_iter().chain(injections).collect()
}

/// The flaws of a command that stands on one line of a file of settings.
pub fn flaws_at(source: &str, line: u32) -> Vec<Candidate> {
    let flaws = flaws(source, &|_| None).into_iter();
    flaws.map(|flaw| Candidate { line, ..flaw }).collect()
}

/// The flaws of a command that runs as soon as the project is opened or installed. Nobody chose to
/// run it, so any download or hidden command in it is grave.
pub fn unasked_flaws(source: &str, line: u32, when: &str) -> Vec<Candidate> {
    let raise = |mut flaw: Candidate| {
        if is_listed("unchecked-download obscured-command", flaw.rule) {
            flaw.severity = Severity::High;
            flaw.message = format!("{} It runs by itself {when}.", flaw.message);
        }
        flaw
    };
    flaws_at(source, line).into_iter().map(raise).collect()
}

/// Commands from several places in a file that share one shell or one disk, read as one script.
#[derive(Default)]
pub struct Joined {
    /// Each command's text, with the file's line for each of its rows.
    parts: Vec<(String, Vec<u32>)>,
}

impl Joined {
    pub fn add<'a>(&mut self, rows: impl Iterator<Item = (u32, &'a str)>) {
        let (mut source, mut lines) = (String::new(), Vec::new());
        for (line, row) in rows {
            source.extend([row, "\n"]);
            lines.push(line);
        }
        self.parts.push((source, lines));
    }

    pub fn flaws(&self, variable: &dyn Fn(&str) -> Option<String>) -> Vec<Candidate> {
        if !self
            .parts
            .iter()
            .any(|(source, _)| is_worth_parsing(source))
        {
            return Vec::new();
        }
        // One with an open quote, or for another shell, must not swallow those after it.
        let is_whole = |(source, _): &&(String, _)| {
            Script::parse(source).errors.is_empty() && !source.ends_with("\\\n")
        };
        let (whole, broken): (Vec<_>, Vec<_>) = self.parts.iter().partition(is_whole);
        let mut found = Vec::new();
        for group in broken.chunks(1).chain([&whole[..]]) {
            let source: String = group.iter().map(|(source, _)| source.as_str()).collect();
            let lines: Vec<u32> = group.iter().flat_map(|(_, lines)| lines).copied().collect();
            found.extend(flaws(&source, variable).into_iter().map(|flaw| Candidate {
                line: lines.get(flaw.line as usize).copied().unwrap_or(1),
                ..flaw
            }));
        }
        found
    }
}

/// Finds the file's line for each row of a script that is a value in YAML.
pub struct Rows<'a> {
    first_line: u32,
    rows: Vec<&'a str>,
    text: &'a Text,
}

impl<'a> Rows<'a> {
    pub fn of(script: Node<'a>, text: &'a Text) -> Self {
        Self {
            first_line: script.line(),
            rows: script.text().lines().collect(),
            text,
        }
    }

    /// A literal block keeps its rows. Any other form of string is known by its first line.
    pub fn line(&self, row: u32) -> u32 {
        let code = self.rows.get(row as usize).map_or("", |code| code.trim());
        let expected = self.first_line + row;
        let mut near = [expected, expected + 1, expected.saturating_sub(1)].into_iter();
        near.find(|&line| self.text.line(line).contains(code))
            .unwrap_or(self.first_line)
    }

    pub fn place(&self, flaw: Candidate) -> Candidate {
        let line = self.line(flaw.line);
        Candidate { line, ..flaw }
    }
}
