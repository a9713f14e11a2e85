//! Checks of files that need no IR: pipelines, infrastructure, dependencies, settings, and text that
//! hides code.
//!
//! Each runs on both versions of a file. What the base had too is preexisting, wherever it moved.

mod address;
mod agents;
mod cache;
mod cloud;
mod compare;
mod containers;
mod dependencies;
mod gitlab;
mod hidden;
mod mapper;
mod settings;
mod shell;
mod tree;
mod workflow;

use std::ops::RangeInclusive;

use cache::Cache;
pub use compare::{Outcome, check};
pub use workflow::is_workflow;

use crate::change::{Snapshot, Text};
use crate::report::{Severity, Step};
use crate::words::{file_name, is_among};

static CHECKS: &[&dyn FileCheck] = &[
    &workflow::Workflows,
    &gitlab::Pipelines,
    &cloud::Terraform,
    &cloud::CloudFormation,
    &containers::Kubernetes,
    &containers::Compose,
    &containers::Dockerfiles,
    &shell::Scripts,
    &dependencies::Manifests,
    &dependencies::LockFiles,
    &agents::AgentSettings,
    &agents::Instructions,
    &settings::ApplicationSettings,
    &mapper::Mappers,
    &hidden::HiddenCode,
];

const SAMPLE_FOLDERS: &str = "__fixtures__ __tests__ demo demos doc docs e2e example examples \
    fixture fixtures playground sample samples test test-fixtures testdata testing tests";

/// Whether the file is a script, a workflow, a Dockerfile or Terraform: code that a check reads.
pub fn applies(path: &str, text: &str) -> bool {
    let file = Document {
        path,
        text: &Text::new(text.to_owned()),
        before: None,
        cache: &Cache::default(),
    };
    let checks: [&dyn FileCheck; 4] = [
        &workflow::Workflows,
        &cloud::Terraform,
        &containers::Dockerfiles,
        &shell::Scripts,
    ];
    checks.iter().any(|check| check.applies(file))
}

trait FileCheck: Sync {
    /// Asked of every changed file, so it must be cheap.
    fn applies(&self, file: Document<'_>) -> bool;

    /// `snapshot` is the side of the change that `file` belongs to.
    fn run(&self, file: Document<'_>, snapshot: &Snapshot) -> Checked;

    /// The other files whose flaws may turn on this one. They are checked when it changes.
    fn users(&self, _file: Document<'_>, _snapshot: &Snapshot) -> Vec<String> {
        Vec::new()
    }
}

/// One version of a file.
#[derive(Clone, Copy)]
struct Document<'a> {
    path: &'a str,
    text: &'a Text,
    /// For the head's version, the base's text: a removed protection shows only beside it.
    before: Option<&'a Text>,
    /// Shared by the files of this side.
    cache: &'a Cache,
}

impl<'a> Document<'a> {
    fn name(self) -> &'a str {
        file_name(self.path)
    }

    fn is_yaml(self) -> bool {
        self.path.ends_with(".yml") || self.path.ends_with(".yaml")
    }

    fn contains(self, text: &str) -> bool {
        self.text.as_str().contains(text)
    }

    fn earlier(self) -> Option<Self> {
        Some(Self {
            text: self.before?,
            before: None,
            ..self
        })
    }

    /// Only folders count: Terraform and kubectl apply every file of a folder, whatever its name.
    fn is_in_sample_folder(self) -> bool {
        let mut folders = self.path.split('/').rev().skip(1);
        folders.any(|folder| is_among(folder, SAMPLE_FOLDERS))
    }
}

struct Checked {
    candidates: Vec<Candidate>,
    covered: Covered,
}

impl Checked {
    fn new(candidates: Vec<Candidate>, covered: Covered) -> Self {
        Self {
            candidates,
            covered,
        }
    }

    fn nothing() -> Self {
        Self::new(Vec::new(), Covered::Nothing)
    }

    /// For a file that does harm only where someone deploys or installs it. Among tests and examples
    /// that is in doubt, and a file may be malformed on purpose.
    fn if_used(mut self, file: Document<'_>) -> Self {
        if file.is_in_sample_folder() {
            self.doubt(
                "Whether this file, which lies among tests or examples, is used anywhere else.",
            );
            if matches!(self.covered, Covered::Unparsed { .. }) {
                self.covered = Covered::Nothing;
            }
        }
        self
    }

    fn doubt(&mut self, depends_on: &str) {
        for candidate in &mut self.candidates {
            (candidate.depends_on).get_or_insert_with(|| depends_on.to_owned());
        }
    }
}

/// What a check adds to the file's coverage.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Covered {
    /// It looks for one thing in files of any kind, which is no review of the file.
    Nothing,
    /// It understands this kind of file, and read all of it.
    Whole,
    /// It read all but these lines, which have syntax errors.
    Except(Vec<RangeInclusive<u32>>),
    /// It should have read the file, and met a syntax error.
    Unparsed { line: u32, error: String },
    /// A limit or a fault stopped it.
    Stopped(String),
}

impl Covered {
    /// Of several checks' answers, the one with the highest rank holds.
    fn rank(&self) -> u8 {
        match self {
            Self::Nothing => 0,
            Self::Whole => 1,
            Self::Except(_) => 2,
            Self::Unparsed { .. } => 3,
            Self::Stopped(_) => 4,
        }
    }

    fn past(limit: super::limits::Limit) -> Self {
        let name = limit.name();
        Self::Stopped(format!(
            "a file is past the analysis's limit `{name}`; split it, or `exclude` it"
        ))
    }
}

/// A flaw in one version of a file.
#[derive(Clone)]
struct Candidate {
    rule: &'static str,
    severity: Severity,
    line: u32,
    message: String,
    /// The link that was not seen, as a sentence. With one, the finding is `medium`.
    depends_on: Option<String>,
    /// What makes it this flaw, wherever in the file it stands. The finding's id is made from it.
    key: String,
    /// The file that holds `line`, if the checked file calls it.
    path: Option<String>,
    /// How the flaw comes about, where that takes several lines. It ends at `line`.
    trace: Vec<Step>,
    /// The line of the base that held a protection which is now gone.
    removed_line: Option<u32>,
}

impl Candidate {
    fn new(
        rule: &'static str,
        severity: Severity,
        line: u32,
        key: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            severity,
            line,
            message: message.into(),
            depends_on: None,
            key: key.into(),
            path: None,
            trace: Vec::new(),
            removed_line: None,
        }
    }

    /// For a protection on this line of the base that the head lacks.
    fn removal(rule: &'static str, base_line: u32, key: String, message: String) -> Self {
        Self {
            removed_line: Some(base_line),
            ..Self::new(rule, Severity::Medium, base_line, key, message)
        }
    }

    fn depending_on(mut self, doubt: Option<&str>) -> Self {
        self.depends_on = self.depends_on.or(doubt.map(str::to_owned));
        self
    }

    /// Tells it from the same flaw in another resource, job or container.
    fn within(mut self, owner: &str) -> Self {
        self.key = format!("{owner}\n{}", self.key);
        self
    }
}

fn step(path: &str, line: u32, note: impl Into<String>) -> Step {
    Step {
        path: path.to_owned(),
        line,
        note: note.into(),
        excerpt: None,
    }
}

/// One spelling for `publicly_accessible`, `PubliclyAccessible` and `publicly-accessible`.
fn plain_name(name: &str) -> String {
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}
