//! Sends each finding to a verifier, unless its verdict on the same code is remembered.

use super::dialogue::{Ending, Sitting};
use super::portion::Portion;
use super::recall::Recording;
use super::verifier::{Judgement, VerifierSeat};
use super::{Agent, Prompt, briefing, tools};
use crate::report::Finding;

const MOST_TURNS: u64 = 5;
const MOST_FILES: usize = 3;
const MOST_TOKENS: u64 = 4000;

impl Agent<'_> {
    /// One judgement for each finding, in order.
    pub async fn verify(&self, findings: &[Finding]) -> Vec<Judgement> {
        let prompt = Prompt::new(tools::verifier());
        let jobs = findings.iter().map(|finding| self.judge(finding, &prompt));
        self.side_by_side(jobs.collect()).await
    }

    async fn judge(&self, finding: &Finding, prompt: &Prompt) -> Judgement {
        let undecided = |why: &str| Judgement::Undecided {
            why: why.to_owned(),
        };
        let scope = self.plan.scope;
        if !scope.permits(&finding.path) {
            return undecided("its file is not one that a model may see");
        }
        let portions = self.code_behind(finding);
        let briefing = briefing::for_verifier(scope, finding, &portions, self.plan.notes);
        let key = self.memory_key(&self.model.verifier_name, prompt, &briefing);

        if let Some(recording) = self.memory.recall::<Recording>(&key) {
            let mut seat = VerifierSeat::new(self.reader(recording.page_bytes));
            if recording.replay(&mut seat, &portions)
                && let Some(judgement) = seat.judgement
            {
                self.remembered.update(|count| count + 1);
                self.denied.borrow_mut().extend(seat.reader.denied);
                return judgement;
            }
        }

        let page_bytes = self.room().page_bytes();
        let mut sitting = Sitting {
            seat: VerifierSeat::new(self.reader(page_bytes)),
            label: format!("verifying {}:{}", finding.path, finding.line),
            recording: Recording::new(&portions, page_bytes),
        };
        let mut conversation = self
            .endpoint
            .converse(&prompt.role, &self.model.verifier_name);
        conversation.say(briefing.text());
        let turns = self.model.max_turns.min(MOST_TURNS);
        let ending = self.talk(&mut sitting, conversation, turns).await;
        self.denied.borrow_mut().extend(sitting.seat.reader.denied);
        match (ending, sitting.seat.judgement) {
            (Ending::Concluded, Some(judgement)) => {
                self.memory.keep(&key, &sitting.recording);
                judgement
            }
            (Ending::Failed(cause), _) => undecided(&cause),
            _ => undecided("the verifier's conversation does not fit the model's context"),
        }
    }

    /// The code around the flagged line and each permitted step of its flow, with those files' edits.
    fn code_behind(&self, finding: &Finding) -> Vec<Portion> {
        let scope = self.plan.scope;
        let mut files = vec![(finding.path.as_str(), vec![finding.line])];
        for step in finding
            .trace
            .iter()
            .filter(|step| scope.permits(&step.path))
        {
            match files.iter_mut().find(|(path, _)| *path == step.path) {
                Some((_, lines)) => lines.push(step.line),
                None => files.push((&step.path, vec![step.line])),
            }
        }
        files.truncate(MOST_FILES);
        let limit = self.room().for_diff().min(MOST_TOKENS) / files.len() as u64;
        let around = |(path, lines): &(&str, Vec<u32>)| {
            Portion::of(scope, &self.plan.outlines, path, lines).narrowed(lines[0], limit)
        };
        files.iter().map(around).collect()
    }
}
