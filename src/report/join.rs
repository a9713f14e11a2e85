//! Several reports as one: the refs of a push, or the shards of a split review.

use std::collections::HashSet;

use super::{FileCoverage, Finding, Report, Status};

impl Report {
    /// Adds `other` to this report. A file that both hold keeps its less reviewed account.
    pub fn absorb(&mut self, other: Report) {
        if other.status == Status::Incomplete {
            self.status = Status::Incomplete;
        }
        self.model = self.model.take().or(other.model);
        self.model_withheld |= other.model_withheld;
        self.preexisting = self.preexisting.saturating_add(other.preexisting);
        self.usage += other.usage;
        self.endpoints.extend(other.endpoints);
        self.reviewers.extend(other.reviewers);
        self.rejected.extend(other.rejected);
        self.coverage.denied.extend(other.coverage.denied);
        let limits = other.coverage.limits;
        extend_unique(&mut self.coverage.limits, limits, String::clone);
        self.routes.extend(other.routes);
        super::Route::sort(&mut self.routes);
        self.findings.extend(other.findings);
        // Of two versions of one finding, keep the one that blocks, then the one with more reviewers.
        self.findings.sort_by(|a, b| {
            let weight = |f: &Finding| (f.blocking, f.found_by.len());
            a.id.cmp(&b.id).then(weight(b).cmp(&weight(a)))
        });
        self.findings.dedup_by(|later, kept| later.id == kept.id);
        extend_unique(&mut self.dismissed, other.dismissed, |d| d.id.clone());
        extend_unique(&mut self.problems, other.problems, String::clone);
        extend_unique(&mut self.warnings, other.warnings, String::clone);

        let files = &mut self.coverage.files;
        files.extend(other.coverage.files);
        let concern = |file: &FileCoverage| (file.is_unread(), file.status, file.shallow);
        files.sort_by(|a, b| a.path.cmp(&b.path).then(concern(b).cmp(&concern(a))));
        files.dedup_by(|later, kept| later.path == kept.path);
        self.note_unread_code();
        self.sort();
    }
}

fn extend_unique<T>(list: &mut Vec<T>, more: Vec<T>, key: impl Fn(&T) -> String) {
    let mut seen: HashSet<String> = list.iter().map(&key).collect();
    list.extend(more.into_iter().filter(|item| seen.insert(key(item))));
}
