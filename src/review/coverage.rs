//! Accounts for every changed file. Whatever cannot be accounted for makes the run incomplete.

use std::collections::BTreeSet;

use super::Review;
use super::local::Local;
use super::shard::Share;
use crate::agent::Reviewed;
use crate::analysis::Analysed;
use crate::change::{ChangedFile, Treatment};
use crate::report::{FileCoverage, FileStatus, Report};
use crate::scope;

const NO_MODEL: &str = "a model is required and none is named; set MODEL and OPENAI_BASE_URL";
const NEVER_SENT: &str = "a key or credential file is never sent to a model: local checks only";

impl Review {
    pub(super) fn account_for_files(
        &self,
        report: &mut Report,
        local: &Local,
        by_model: Option<&Reviewed>,
        share: &Share,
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

        let (status, reason) = match (&file.treatment, by_model) {
            (Treatment::Skip(why) | Treatment::LocalOnly(why), _) => {
                (FileStatus::Skipped, why.clone())
            }
            (Treatment::Unreviewable(why), _) => (FileStatus::Unreviewed, why.clone()),
            _ if changed_lines == 0 => (FileStatus::Reviewed, String::new()),
            (_, Some(_)) if !needs_model => (FileStatus::Skipped, NEVER_SENT.to_owned()),
            (_, Some(reviewed)) => match reviewed.failures.get(&file.path) {
                Some(cause) => (FileStatus::Unreviewed, cause.clone()),
                None if shown_lines == changed_lines => (FileStatus::Reviewed, String::new()),
                None => (
                    FileStatus::Unreviewed,
                    "the model was not shown all of it".to_owned(),
                ),
            },
            (_, None)
                if needs_model && self.settings.require_model && self.settings.model.is_none() =>
            {
                (FileStatus::Unreviewed, NO_MODEL.to_owned())
            }
            (_, None) => self.status_without_model(analysed),
        };
        let reason = match (reason.is_empty(), file.made_executable) {
            (true, false) => None,
            (true, true) => Some("made executable".to_owned()),
            (false, true) if status != FileStatus::Unreviewed => {
                Some(format!("{reason}; made executable"))
            }
            (false, _) => Some(reason),
        };
        FileCoverage {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status,
            reason,
            changed_lines,
            analysed_lines: match analysed {
                Some(Analysed::Whole) => changed_lines,
                Some(Analysed::Partly { missed_lines, .. }) => {
                    changed_lines.saturating_sub(missed_lines.len() as u32)
                }
                _ => 0,
            },
            shown_lines,
        }
    }

    fn status_without_model(&self, analysed: Option<&Analysed>) -> (FileStatus, String) {
        let shallow = |why: &str| (FileStatus::Shallow, why.to_owned());
        match analysed {
            Some(Analysed::Whole) => (FileStatus::Reviewed, String::new()),
            Some(Analysed::Partly { reason, .. }) => shallow(reason),
            Some(Analysed::OverLimit(why)) => (FileStatus::Unreviewed, why.clone()),
            _ if !self.settings.use_analysis => shallow("the analysis is off: secrets check only"),
            _ => shallow("not a language that the analysis reads: text checks only"),
        }
    }
}
