//! Program code that no reviewer read, as one of a report's problems.
//!
//! The sentence is made from the coverage, so that joined reports count their files again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{FileCoverage, Report, Shallow};
use crate::words::file_name;

const OPENING: &str = "no reviewer read the changed code in ";
const MAX_SUGGESTED_GLOBS: usize = 8;

impl Report {
    pub fn unread_code(&self) -> impl Iterator<Item = &FileCoverage> {
        self.coverage.files.iter().filter(|file| file.is_unread())
    }

    /// The problems that are failures of the run, as unread code is not.
    pub fn failures(&self) -> impl Iterator<Item = &String> {
        (self.problems.iter()).filter(|problem| !problem.starts_with(OPENING))
    }

    /// Makes the report incomplete if its coverage has unread code.
    pub fn note_unread_code(&mut self) {
        let files: Vec<&FileCoverage> = self.unread_code().collect();
        if files.is_empty() {
            return;
        }
        let globs = files.iter().map(|file| glob_for(file));
        let advice = match &self.model {
            Some(_) => "the model was not asked".to_owned(),
            None if self.model_withheld => format!(
                "this run can have no model, and a maintainer may {}",
                accepting(globs, MAX_SUGGESTED_GLOBS)
            ),
            None => advice_for_unread(globs, MAX_SUGGESTED_GLOBS),
        };
        let counts = count_by_language(files.iter().map(|file| label(file)));
        self.problems
            .retain(|problem| !problem.starts_with(OPENING));
        self.add_problem(format!("{OPENING}{counts}; {advice}"));
    }
}

fn label(file: &FileCoverage) -> String {
    let language = file.language.clone().unwrap_or_else(|| {
        match file.path.rsplit('.').next().unwrap_or_default() {
            "lock" | "sum" => "lock file".to_owned(),
            "kts" => "Kotlin".to_owned(),
            extension => extension.to_ascii_uppercase(),
        }
    });
    match file.shallow {
        Some(Shallow::Unparsed) => format!("{language} with a syntax error"),
        _ => language,
    }
}

/// One syntax error is no reason to accept a whole language.
fn glob_for(file: &FileCoverage) -> String {
    match file.shallow {
        Some(Shallow::Unparsed) => literal_glob(&file.path),
        _ => glob_for_language(&file.path),
    }
}

/// `*.rb` for `app/user.rb`, and `Dockerfile` for any of that name. A script stands for itself.
pub fn glob_for_language(path: &str) -> String {
    let name = file_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    if stem.ends_with("file") && stem.starts_with(char::is_uppercase) || extension == "txt" {
        literal_glob(name)
    } else if stem.is_empty() || extension.is_empty() {
        literal_glob(path)
    } else {
        format!("*.{}", literal_glob(extension))
    }
}

/// The glob that matches this text alone. As in `.gitignore`, a leading `!` would negate it, and
/// spaces at its ends would be dropped.
pub fn literal_glob(text: &str) -> String {
    let mut glob = globset::escape(text).replace('\\', r"\\");
    if glob.starts_with(['!', ' ']) {
        glob.insert(0, '\\');
    }
    match glob.strip_suffix(' ') {
        Some(rest) => format!("{rest}[ ]"),
        None => glob,
    }
}

/// "3 files (2 Ruby, 1 Shell)", from the language of each.
pub fn count_by_language(languages: impl Iterator<Item = String>) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    languages.for_each(|language| *counts.entry(language).or_default() += 1);
    let total: usize = counts.values().sum();
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let each: Vec<String> = (counts.iter())
        .map(|(language, count)| format!("{count} {language}"))
        .collect();
    let plural = if total == 1 { "" } else { "s" };
    format!("{total} file{plural} ({})", each.join(", "))
}

/// Both ways out, with up to `max_globs` of the patterns that would accept the files.
pub fn advice_for_unread(globs: impl Iterator<Item = String>, max_globs: usize) -> String {
    format!(
        "name a model (MODEL and OPENAI_BASE_URL), or {}",
        accepting(globs, max_globs)
    )
}

fn accepting(globs: impl Iterator<Item = String>, max_globs: usize) -> String {
    let globs: BTreeSet<String> = globs.collect();
    let quoted = |glob: &String| toml::Value::from(glob.as_str()).to_string();
    let mut listed: Vec<String> = globs.iter().take(max_globs).map(quoted).collect();
    listed.extend((globs.len() > max_globs).then(|| "…".to_owned()));
    format!(
        "let such files pass on the text checks alone with `accept_shallow = [{}]` in the base's .vetdiff.toml",
        listed.join(", ")
    )
}
