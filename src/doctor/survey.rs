//! A repository's program code, by whether the analysis reads it.

use anyhow::Result;

use crate::change::{Attributes, Globs, Snapshot, third_party_folder};
use crate::config::Settings;
use crate::report::count_by_language;
use crate::review::Kind;
use crate::{analysis, syntax};

/// Each file is its language and its path. Excluded, generated and third-party files are left out.
#[derive(Default)]
pub struct Survey {
    pub read: Vec<(&'static str, String)>,
    /// Unread, and matched by `accept_shallow`.
    pub accepted: Vec<(&'static str, String)>,
    pub unread: Vec<(&'static str, String)>,
    /// The files that are not program code.
    pub others: Vec<String>,
}

impl Survey {
    pub fn of(files: &Snapshot, settings: &Settings) -> Result<Self> {
        let (excluded, accepted) = (
            Globs::new(&settings.exclude)?,
            Globs::new(&settings.accept_shallow)?,
        );
        let (mut attributes, mut survey) = (Attributes::of(files), Self::default());
        for path in files.files_under("") {
            if excluded.first_match(&path).is_some()
                || attributes.declared(&path).is_some()
                || third_party_folder(files, &path).is_some()
            {
                continue;
            }
            match code_in(files, &path, settings) {
                None => survey.others.push(path),
                Some((language, true)) => survey.read.push((language, path)),
                Some((language, false)) if accepted.first_match(&path).is_some() => {
                    survey.accepted.push((language, path))
                }
                Some((language, false)) => survey.unread.push((language, path)),
            }
        }
        Ok(survey)
    }
}

/// The file's language, and whether it is read. Only files whose name leaves a doubt are opened.
fn code_in(files: &Snapshot, path: &str, settings: &Settings) -> Option<(&'static str, bool)> {
    let is_read = |text: &str| {
        settings.use_analysis
            && (syntax::is_read(path, text)
                || Kind::of(path, text).suits_file_checks() && analysis::files::applies(path, text))
    };
    match Kind::of(path, "") {
        Kind::NotCode => return None,
        Kind::Code(language) if is_read("") => return Some((language, true)),
        _ if is_read("") => return None,
        _ => {}
    }
    let bytes = files.bytes(path)?;
    let text = String::from_utf8_lossy(&bytes);
    match Kind::of(path, &text) {
        Kind::Code(language) => Some((language, is_read(&text))),
        _ => None,
    }
}

/// "3 files (2 Ruby, 1 Shell)", for one of a survey's lists.
pub fn counts(files: &[(&str, String)]) -> String {
    count_by_language(files.iter().map(|(language, _)| (*language).to_owned()))
}
