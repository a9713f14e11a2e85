//! The built-in analysis: syntax trees to one IR to flows, compared between base and head.

mod access;
mod diff;
mod domain;
mod entries;
mod eval;
mod explain;
pub mod files;
mod index;
mod limits;
mod outline;
mod rules;
mod specs;
mod subtract;
mod surroundings;
mod symbols;
mod unmatched;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

pub use explain::Question;
pub use outline::{FunctionSpan, Outline, outline};
pub use specs::{custom_rules, libraries};
pub use surroundings::{Passed, Protection, Surroundings};
pub use symbols::Occurrences;

use crate::change::{Change, ChangedFile};
use crate::report::{CustomRule, Finding, Step};
use crate::syntax;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name and TOML text of each spec that the repository adds.
    pub extra_specs: Vec<(String, String)>,
    /// How many of those, at the start, are a shared policy's. Few projects use all their rows.
    pub shared_specs: usize,
    /// The rules that those define.
    pub custom_rules: Vec<CustomRule>,
    /// The user asked for the flaws that were there before, so untouched code is analysed too.
    pub preexisting: bool,
    /// Fill in `Outcome::links`.
    pub links: bool,
    /// Fill in `Outcome::leads`, `Outcome::tests` and `Outcome::surroundings`.
    pub for_model: bool,
    pub deadline: Option<Instant>,
    /// Where the index is kept between reviews.
    pub index_directory: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub leads: Vec<Lead>,
    /// The routes that the change adds, or guards differently.
    pub routes: Vec<crate::report::Route>,
    /// For each changed file that was to be analysed.
    pub coverage: BTreeMap<String, Analysed>,
    /// The functions of each edited file, so that nobody need parse it again to show them.
    pub functions: FunctionsByFile,
    /// For each changed file, the files tied to it by imports and calls.
    pub links: BTreeMap<String, BTreeSet<String>>,
    /// The changed files that are tests.
    pub tests: BTreeSet<String>,
    /// What the rest of the project does with each changed function.
    pub surroundings: Vec<Surroundings>,
    /// Why the review is incomplete, beyond what `coverage` says.
    pub problems: Vec<String>,
    /// The names of the limits that made the analysis coarser.
    pub limits: Vec<String>,
    pub warnings: Vec<String>,
}

pub type FunctionsByFile = BTreeMap<String, Vec<FunctionSpan>>;

/// A doubtful flow, shown only to a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lead {
    pub rule: String,
    pub path: String,
    pub line: u32,
    pub note: String,
    pub trace: Vec<Step>,
}

/// How much of a changed file the analysis read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Analysed {
    Whole,
    /// Syntax errors cost these changed lines of the head.
    Unparsed {
        missed_lines: Vec<u32>,
        reason: String,
    },
    /// It parsed, but the analysis could not judge these changed lines of the head.
    Partly {
        missed_lines: Vec<u32>,
        reason: String,
    },
    /// A page in a dialect that the analysis lacks, of which these changed lines are in no script.
    OnlyScripts {
        missed_lines: Vec<u32>,
    },
    /// It is in no language that the analysis reads.
    Unsupported,
    /// A limit, a fault or the deadline stopped it: the file is unreviewed.
    OverLimit(String),
}

/// Analyses the files of `change` that are to be reviewed or checked locally.
pub fn analyse(change: &Change, options: &Options) -> Outcome {
    if !change.files.iter().any(reads) && options.extra_specs.is_empty() {
        return Outcome::default();
    }
    let project = index::Project::new(change, options);
    let mut outcome = crate::threads::run(|| diff::review(&project));
    outcome.warnings = crate::threads::run(|| unmatched::warnings(&project));
    if options.for_model {
        outcome.tests = crate::threads::run(|| surroundings::tests(&project));
        outcome.surroundings =
            crate::threads::run(|| surroundings::of_change(&project, &outcome.tests));
    }
    project.close();
    outcome
}

/// Where the head defines and uses `name`, given the files in which it stands.
pub fn find_symbol(
    change: &Change,
    options: &Options,
    name: &str,
    paths: &[String],
) -> Occurrences {
    let project = index::Project::new(change, options);
    let find = || symbols::find(project.side(index::Version::Head), name, paths);
    let found = crate::threads::run(|| crate::threads::contain(find));
    project.close();
    found.unwrap_or_default()
}

/// What the analysis makes of one line of the head, in words.
pub fn explain(change: &Change, options: &Options, question: &Question<'_>) -> String {
    let project = index::Project::new(change, options);
    let explained =
        crate::threads::run(|| crate::threads::contain(|| explain::explain(&project, question)));
    project.close();
    explained.unwrap_or_else(|| {
        "\nThe analysis met an internal fault; please report it with the file.\n".to_owned()
    })
}

/// Whether the file is in a language that the analysis reads. Its content may decide that.
pub fn reads(file: &ChangedFile) -> bool {
    let text = file.head.as_ref().or(file.base.as_ref());
    syntax::is_read(&file.path, text.map_or("", |text| text.as_str()))
}

/// The language that the analysis reads this file as.
pub fn language_of(path: &str) -> Option<&'static str> {
    syntax::Language::of(path).map(|language| language.name)
}
