//! What `vetdiff init` finds in a repository, and the files that it would write there.

mod frameworks;
mod pipeline;

use std::collections::BTreeSet;

use anyhow::Result;
pub use pipeline::{Ci, Pipeline};

use crate::analysis;
use crate::change::Snapshot;
use crate::config::Settings;
use crate::doctor::{Survey, counts};
use crate::report::glob_for_language;

pub struct Inventory {
    /// What will and will not be read, a sentence each.
    pub sentences: Vec<String>,
    /// The globs of the code that no reviewer reads, and that no policy accepts yet.
    unread: BTreeSet<String>,
}

impl Inventory {
    pub fn of(files: &Snapshot, settings: &Settings) -> Result<Self> {
        let survey = Survey::of(files, settings)?;
        let code = survey
            .read
            .iter()
            .chain(&survey.unread)
            .chain(&survey.accepted);
        let named = frameworks::named_in(files, code.map(|(_, path)| path).chain(&survey.others));
        let described = analysis::libraries();
        let is_known = |name: &&str| {
            described
                .iter()
                .any(|library| library.eq_ignore_ascii_case(name))
        };
        let (known, unknown): (Vec<&str>, Vec<&str>) = named.into_iter().partition(is_known);

        let not_read = [survey.unread.as_slice(), &survey.accepted].concat();
        let mut sentences = Vec::new();
        if !survey.read.is_empty() {
            sentences.push(format!("The analysis reads {}.", counts(&survey.read)));
        } else if not_read.is_empty() {
            sentences.push("There is no program code here yet.".to_owned());
        }
        if !known.is_empty() {
            sentences.push(format!("It knows {}.", known.join(", ")));
        }
        if !not_read.is_empty() {
            sentences.push(format!(
                "The analysis does not read {}. Without a model, those get the text checks alone.",
                counts(&not_read)
            ));
        }
        if !unknown.is_empty() {
            sentences.push(format!(
                "It does not know {}, so it may miss the input that comes from there.",
                unknown.join(", ")
            ));
        }
        Ok(Self {
            sentences,
            unread: survey
                .unread
                .iter()
                .map(|(_, path)| glob_for_language(path))
                .collect(),
        })
    }

    /// The policy's line that lets the unread code pass. None when there is no such code.
    pub fn accept_shallow(&self) -> Option<String> {
        let globs = toml::Value::from(Vec::from_iter(self.unread.iter().map(String::as_str)));
        (!self.unread.is_empty()).then(|| format!("accept_shallow = {globs}"))
    }

    /// It sets nothing else, so that it never stands against a shared policy.
    pub fn policy(&self, may_accept: bool) -> String {
        let mut text = "# vetdiff's policy for this repository. `vetdiff doctor` shows every setting in force.\nversion = 1\n".to_owned();
        if let Some(line) = self.accept_shallow().filter(|_| may_accept) {
            text += &format!(
                "\n# The analysis does not read this code. Without a model, it passes on the text checks alone.\n{line}\n"
            );
        }
        text
    }
}
