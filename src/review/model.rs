//! The model's turn: it reviews, and then a verifier tries to refute each finding.
//!
//! Nothing here removes or lowers a `high` finding of the local checks: what blocks without a model
//! blocks with one. Their `medium` findings never block, so the model settles those either way.

use anyhow::Result;

use super::local::Local;
use super::shard::ShardFiles;
use super::{Review, merge};
use crate::agent::{Agent, Judgement, Plan, Reviewed};
use crate::config::{ModelSettings, ScopeKind};
use crate::endpoint::{self, Endpoint, Transcript};
use crate::memory::Memory;
use crate::progress::Observer;
use crate::report::{
    Confidence, Finding, Origin, Rejected, Report, Reviewer, Severity, Verification,
    VerificationStatus,
};

pub const MODEL_NOT_ASKED: &str = "the model was not asked, since the local checks already block";

/// These findings are facts about the text, which no argument can undo.
const BEYOND_DISPUTE: [&str; 3] = ["hardcoded-secret", "text-direction", "deceptive-encoding"];

impl Review {
    pub(super) fn model_to_ask(
        &self,
        local: &Local,
        report: &mut Report,
    ) -> Option<&ModelSettings> {
        let model = self.settings.model.as_ref()?;
        report.model = Some(model.name.clone());
        if self.stop_when_blocked {
            let mut so_far = Report::new(self.subject.clone(), report.gate);
            so_far.findings = local.findings.clone();
            self.identify_and_dismiss(&mut so_far, &ShardFiles::everything());
            if so_far.findings.iter().any(|f| report.gate.blocks(f)) {
                report.warnings.push(MODEL_NOT_ASKED.to_owned());
                return None;
            }
        }
        Some(model)
    }

    pub(super) fn ask(
        &self,
        model: &ModelSettings,
        local: &Local,
        transcript: Option<Transcript>,
        progress: &Observer,
        report: &mut Report,
    ) -> Result<(ShardFiles, Reviewed)> {
        let scope = self.scope(local);
        let mut plan = Plan::new(&scope, self.knowledge(local), &self.settings);
        let share = ShardFiles::by_conversation(self, &mut plan);
        let runtime = endpoint::runtime()?;
        report.endpoints.push(model.origin());
        let endpoint = Endpoint::new(model, transcript, progress.clone());
        let memory = Memory::at(self.memory_dir.as_deref());
        let agent = Agent::new(&plan, model, &endpoint, &memory, progress, self.deadline);

        let mut reviewed = runtime.block_on(agent.review());
        let took_part = !reviewed.shown_lines.is_empty() || !reviewed.findings.is_empty();
        if took_part || reviewed.failures.is_empty() {
            report.reviewers.push(Reviewer::Model);
        }
        report.rejected.append(&mut reviewed.rejected);
        let claims = std::mem::take(&mut reviewed.findings);
        merge::add_from_model(&mut report.findings, claims, &self.change.head, report.gate);
        self.identify_and_dismiss(report, &share);

        if self.settings.use_verifier {
            let is_open = |f: &Finding| {
                f.origin == Origin::Introduced
                    && !BEYOND_DISPUTE.contains(&&*f.rule)
                    && !f.is_only_imported()
            };
            let (mut open, closed): (Vec<_>, _) = report.findings.drain(..).partition(is_open);
            report.findings = closed;
            // Should the budget run out, the worst have been looked at.
            open.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            let judgements = runtime.block_on(agent.verify(&open));
            for (finding, judgement) in open.into_iter().zip(judgements) {
                self.apply(judgement, finding, report);
            }
        }

        report
            .findings
            .retain(|finding| finding.confidence >= self.settings.min_confidence);

        (report.usage, report.coverage.denied) = agent.close();
        report.warnings.extend(memory.close());
        // A name look-up that hangs must not hold the process past its deadline.
        runtime.shutdown_background();
        Ok((share, reviewed))
    }

    fn apply(&self, judgement: Judgement, mut finding: Finding, report: &mut Report) {
        let (status, reason) = match judgement {
            Judgement::Refuted { reason }
                if finding.rests_on_model() || finding.confidence == Confidence::Medium =>
            {
                let reason = format!("refuted by the verifier: {reason}");
                let rejected =
                    Rejected::new(&finding.path, Some(finding.line), &finding.title, reason);
                let id = Some(finding.id);
                return report.rejected.push(Rejected { id, ..rejected });
            }
            // The change under review can talk to the model, so the model cannot overrule the analysis.
            // That holds below `fail_on` too, since a saved report may be judged by a stricter gate.
            Judgement::Refuted { reason } => (VerificationStatus::Disputed, reason),
            Judgement::Holds {
                reason,
                evidence: Some(place),
            } if finding.confidence == Confidence::Medium && !finding.is_only_from_model() => {
                finding.raise_confidence();
                (VerificationStatus::Confirmed, format!("{reason} ({place})"))
            }
            Judgement::Holds { reason, .. } => (VerificationStatus::Confirmed, reason),
            Judgement::Undecided { why } => (VerificationStatus::Unverified, why),
            Judgement::Needs { reason, code } => {
                if finding.is_only_from_model() {
                    finding.severity = finding.severity.min(Severity::Medium);
                } else if finding.raised_by_model {
                    (finding.confidence, finding.raised_by_model) = (Confidence::Medium, false);
                    finding.depends_on = Some(code.clone());
                }
                let advice = match self.settings.scope {
                    ScopeKind::Changed => "; `--scope related` may settle it",
                    ScopeKind::Related => "; `--scope repo` may settle it",
                    ScopeKind::Repo => "",
                };
                let reason =
                    format!("{reason} It turns on code outside the scope ({code}){advice}.");
                (
                    VerificationStatus::Uncertain,
                    reason.trim_start().to_owned(),
                )
            }
        };
        finding.verification = Some(Verification { status, reason });
        report.findings.push(finding);
    }
}
