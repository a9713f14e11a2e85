//! Accounts for every changed file. Whatever cannot be accounted for makes the run incomplete.

mod kind;
mod languages;

use std::collections::BTreeSet;

pub use kind::Kind;

use super::Review;
use super::local::Local;
use super::shard::ShardFiles;
use crate::agent::Reviewed;
use crate::analysis::{Analysed, reads};
use crate::change::{ChangedFile, Treatment, is_lock_file};
use crate::report::{FileCoverage, FileStatus, Report, Shallow};
use crate::scope;

const NO_MODEL: &str = "a model is required and none is named; set MODEL and OPENAI_BASE_URL";
const MODEL_WITHHELD: &str = "a model is required, and this run can have none";
const NEVER_SENT: &str = "a key or credential file is never sent to a model: local checks only";
const NOT_ALL_SHOWN: &str = "the model was not shown all of it";
const NOT_CODE: &str = "not program code: text checks only";
const UNKNOWN_KIND: &str = "not a kind of file that the analysis reads: text checks only";
const ONLY_SCRIPTS: &str =
    "its scripts were analysed, but its markup is in no dialect that the analysis reads";
const ANALYSIS_OFF: &str = "the analysis is off: secrets check only";

impl Review {
    pub(super) fn account_for_files(
        &self,
        report: &mut Report,
        local: &Local,
        by_model: Option<&Reviewed>,
        share: &ShardFiles,
    ) {
        let files = self
            .change
            .files
            .iter()
            .filter(|file| share.holds(&file.path));
        let account =
            |file: &ChangedFile| self.account(file, local.analysed.get(&file.path), by_model);
        report.coverage.files = files.map(account).collect();

        let left = report.coverage.with_status(FileStatus::Unreviewed);
        let causes: BTreeSet<String> = left.filter_map(|file| file.reason.clone()).collect();
        for cause in causes {
            report.add_problem(cause);
        }
        report.note_unread_code();
    }

    pub(super) fn account(
        &self,
        file: &ChangedFile,
        analysed: Option<&Analysed>,
        by_model: Option<&Reviewed>,
    ) -> FileCoverage {
        let changed_lines = file.changed_lines();
        let shown_lines = by_model.and_then(|reviewed| reviewed.shown_lines.get(&file.path));
        let shown_lines = shown_lines.copied().unwrap_or(0);
        let needs_model = scope::may_send(file) && changed_lines > 0;

        // Code that is never sent, such as a script named like a key file, is as unread as it is without a model.
        let is_unsent_code = !needs_model && matches!(Kind::of_change(file), Kind::Code(_));
        let is_unsent_failure = !needs_model
            && matches!(
                analysed,
                Some(Analysed::OverLimit(_) | Analysed::Unparsed { .. })
            );
        let by_model = by_model.filter(|_| !is_unsent_code && !is_unsent_failure);

        let mut shallow = None;
        let (status, reason) = match (&file.treatment, by_model) {
            // A lock file's check is all the review that it could have.
            (Treatment::LocalOnly(_), _) if analysed == Some(&Analysed::Whole) && !reads(file) => {
                (FileStatus::Reviewed, String::new())
            }
            // So one that the check could not read is not merely skipped.
            (Treatment::LocalOnly(why), _) if !(is_unsent_failure && is_lock_file(&file.path)) => {
                (FileStatus::Skipped, why.clone())
            }
            (Treatment::Skip(why), _) => (FileStatus::Skipped, why.clone()),
            // Only secrets were asked for, and that check reads a file of any size.
            _ if self.subject.history
                && !file.is_folder()
                && self.change.head.size(&file.path).is_some() =>
            {
                (FileStatus::Reviewed, String::new())
            }
            (Treatment::Unreviewable(why), _) => (FileStatus::Unreviewed, why.clone()),
            _ if changed_lines == 0 => (FileStatus::Reviewed, String::new()),
            (_, Some(_)) if !needs_model => (FileStatus::Skipped, NEVER_SENT.to_owned()),
            (_, Some(reviewed)) => self.read_by_model(file, analysed, reviewed),
            (_, None)
                if needs_model && self.settings.require_model && self.settings.model.is_none() =>
            {
                let why = if self.model_withheld {
                    MODEL_WITHHELD
                } else {
                    NO_MODEL
                };
                (FileStatus::Unreviewed, why.to_owned())
            }
            (_, None) => match analysed {
                Some(Analysed::Whole) => (FileStatus::Reviewed, String::new()),
                Some(Analysed::OverLimit(why)) if self.change.written_by_others(file).is_none() => {
                    (FileStatus::Unreviewed, why.clone())
                }
                _ => {
                    let (cause, language, reason) = self.why_shallow(file, analysed);
                    shallow = Some((cause, language));
                    (FileStatus::Shallow, reason)
                }
            },
        };

        FileCoverage {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status,
            reason: with_mode(reason, file, status),
            shallow: shallow.map(|(cause, _)| cause),
            language: shallow.and_then(|(_, language)| language.map(str::to_owned)),
            changed_lines,
            analysed_lines: analysed.map_or(0, |analysed| analysed_lines(analysed, changed_lines)),
            shown_lines,
        }
    }

    fn read_by_model(
        &self,
        file: &ChangedFile,
        analysed: Option<&Analysed>,
        reviewed: &Reviewed,
    ) -> (FileStatus, String) {
        if let Some(cause) = reviewed.failures.get(&file.path) {
            return (FileStatus::Unreviewed, cause.clone());
        }
        if reviewed.shown_lines.get(&file.path) != Some(&file.changed_lines()) {
            return (FileStatus::Unreviewed, NOT_ALL_SHOWN.to_owned());
        }
        // A model stands in for an analysis that gave up only if it read the whole file, as that would have.
        let is_ours = |_: &&Analysed| self.change.written_by_others(file).is_none();
        let Some(Analysed::OverLimit(why)) = analysed.filter(is_ours) else {
            return (FileStatus::Reviewed, String::new());
        };
        let lines = file.head.as_ref().map_or(0, |text| text.line_count());
        match reviewed
            .head_lines
            .get(&file.path)
            .is_some_and(|read| *read >= lines)
        {
            true => (
                FileStatus::Reviewed,
                format!("read by the model alone: {why}"),
            ),
            false => (
                FileStatus::Unreviewed,
                format!("the model read only the changed lines and those near them, and {why}"),
            ),
        }
    }

    /// For a file that had only the text checks: the cause, its language if it is code, the reason.
    fn why_shallow(
        &self,
        file: &ChangedFile,
        analysed: Option<&Analysed>,
    ) -> (Shallow, Option<&'static str>, String) {
        let kind = Kind::of_change(file);
        let language = match kind {
            Kind::Code(language) => Some(language),
            Kind::NotCode | Kind::Unknown => None,
        };
        let (cause, reason) = match (analysed, kind) {
            (Some(Analysed::Unparsed { reason, .. }), _) => (Shallow::Unparsed, reason.clone()),
            (Some(Analysed::Partly { reason, .. }), _) => (Shallow::Other, reason.clone()),
            (Some(Analysed::OnlyScripts { .. }), Kind::Unknown) => {
                (Shallow::Other, ONLY_SCRIPTS.to_owned())
            }
            (_, Kind::NotCode) => return (Shallow::NotCode, None, NOT_CODE.to_owned()),
            (_, Kind::Unknown) => (Shallow::Other, UNKNOWN_KIND.to_owned()),
            _ if !self.settings.use_analysis => (Shallow::Unread, ANALYSIS_OFF.to_owned()),
            (_, Kind::Code(name)) => (
                Shallow::Unread,
                format!("the analysis does not read this language ({name}): text checks only"),
            ),
        };
        if let Some(what) = self.change.written_by_others(file) {
            return (
                Shallow::ThirdParty,
                language,
                format!("{what}: text checks only"),
            );
        }
        match self.accept_shallow.first_match(&file.path) {
            Some(glob) if cause > Shallow::Accepted => (
                Shallow::Accepted,
                language,
                format!("{reason}; accepted by the pattern {glob}"),
            ),
            _ => (cause, language, reason),
        }
    }
}

/// Adds to the reason that the file became executable. An unreviewed file's reason is a problem of
/// the report too, and stays as it is.
fn with_mode(reason: String, file: &ChangedFile, status: FileStatus) -> Option<String> {
    match (reason.is_empty(), file.made_executable) {
        (true, false) => None,
        (true, true) => Some("made executable".to_owned()),
        (false, true) if status != FileStatus::Unreviewed => {
            Some(format!("{reason}; made executable"))
        }
        (false, _) => Some(reason),
    }
}

fn analysed_lines(analysed: &Analysed, changed_lines: u32) -> u32 {
    match analysed {
        Analysed::Whole => changed_lines,
        Analysed::Partly { missed_lines, .. }
        | Analysed::Unparsed { missed_lines, .. }
        | Analysed::OnlyScripts { missed_lines } => {
            changed_lines.saturating_sub(missed_lines.len() as u32)
        }
        _ => 0,
    }
}
