//! The pipeline: change, analysis, scope, agent, evidence, report.

mod coverage;
mod dismissals;
mod dry_run;
mod explain;
mod identify;
mod ignore_comments;
mod import;
mod local;
mod masking;
mod merge;
mod model;
mod policy;
mod prepare;
mod present;
mod shard;
mod spec_floor;

use anyhow::Result;
pub use coverage::Kind;
pub use explain::{Details, explain};
pub use model::MODEL_NOT_ASKED;
pub use policy::{Policy, SharedPolicy};
pub use prepare::{Request, Review};
pub use shard::{ShardChoice, merge_shards};

use self::shard::ShardFiles;
use crate::endpoint::Transcript;
use crate::interrupt;
use crate::progress::Observer;
use crate::report::{Finding, Report, Reviewer, Rule};

impl Review {
    /// Fails only before any token is spent. Later trouble makes the report incomplete.
    pub fn run(&self, progress: &Observer) -> Result<Report> {
        let settings = &self.settings;
        let transcript = settings.transcript.as_deref().map(Transcript::create);
        let transcript = transcript.transpose()?;
        interrupt::catch();

        let mut report = Report::new(self.subject.clone(), settings.gate);
        report.warnings = self.warnings.clone();
        report.model_withheld = self.model_withheld;
        report
            .reviewers
            .extend(settings.use_analysis.then_some(Reviewer::Analysis));

        let mut local = self.check_locally(progress);
        self.import_results(&mut local);
        report.reviewers.extend(local.tools.iter().cloned());
        report.findings = local.findings.clone();
        report.routes = local.routes.clone();
        report.coverage.limits = local.limits.clone();
        report.warnings.extend(local.warnings.iter().cloned());
        for problem in &local.problems {
            report.add_problem(problem.clone());
        }
        let (share, by_model) = match self.model_to_ask(&local, &mut report) {
            Some(model) => {
                let (share, seen) = self.ask(model, &local, transcript, progress, &mut report)?;
                (share, Some(seen))
            }
            None => {
                let share = ShardFiles::by_file(self);
                self.identify_and_dismiss(&mut report, &share);
                (share, None)
            }
        };

        self.account_for_files(&mut report, &local, by_model.as_ref(), &share);
        let masker = self.masker_for_report(local, &report);
        self.present(&mut report, masker);
        report.warnings.extend(self.partial_clone_warning());
        merge::fold_locations(&mut report.findings);
        report.shard = share.label;
        report.apply_gate(settings.gate);
        report.sort();
        Ok(report)
    }

    /// Gives each finding its id, keeps this shard's, and sets the dismissed ones aside.
    fn identify_and_dismiss(&self, report: &mut Report, share: &ShardFiles) {
        identify::assign_ids(&self.change, &mut report.findings);
        self.apply_rule_settings(report);
        // A verifier may yet raise the analysis's confidence.
        let will_verify = self.settings.use_verifier && !report.endpoints.is_empty();
        let is_shown = |finding: &Finding| {
            finding.confidence >= self.settings.min_confidence
                || will_verify && !finding.is_only_from_model()
        };
        report
            .findings
            .retain(|finding| share.reports(finding) && is_shown(finding));
        self.apply_dismissals(report);
    }

    fn apply_rule_settings(&self, report: &mut Report) {
        let rules = &self.settings.rules;
        let is_known = |id: &str| {
            Rule::named(id).is_some()
                || id.starts_with("cwe-")
                || id.contains('/')
                || self.policy.custom_rules.iter().any(|rule| rule.id == id)
                || report.findings.iter().any(|finding| finding.rule == id)
        };
        let unknown = rules.ids().filter(|id| !is_known(id));
        let unknown =
            unknown.map(|id| format!("[rules.{id}] names no rule; `vetdiff rules` lists them"));
        report.warnings.extend(unknown);

        report
            .findings
            .retain(|finding| rules.is_on(&finding.rule, &finding.path));
        for finding in &mut report.findings {
            finding.severity = rules.severity_of(finding);
        }
    }
}
