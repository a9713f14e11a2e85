//! Takes every batch to a conclusion: from memory, from the model, or in pieces if it overflows.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::Agent;
use super::dialogue::{Ending, Sitting};
use super::page::Page;
use super::plan::{Batch, Plan};
use super::recall::Recording;
use super::reviewer::ReviewerSeat;
use crate::report::{Finding, Rejected};
use crate::scope::{Masker, Version};

#[derive(Default)]
pub struct Reviewed {
    pub findings: Vec<Finding>,
    pub rejected: Vec<Rejected>,
    /// For each file, its changed lines in conversations that were concluded.
    pub shown_lines: BTreeMap<String, u32>,
    /// For each file in a conversation that was not, the cause.
    pub failures: BTreeMap<String, String>,
}

impl Reviewed {
    fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.rejected.extend(other.rejected);
        for (path, lines) in other.shown_lines {
            *self.shown_lines.entry(path).or_default() += lines;
        }
        for (path, cause) in other.failures {
            self.failures.entry(path).or_insert(cause);
        }
    }

    fn end(&mut self, batch: &Batch, failure: Option<&str>) {
        for portion in &batch.portions {
            let path = portion.path.clone();
            match failure {
                Some(cause) => drop(self.failures.insert(path, cause.to_owned())),
                None => *self.shown_lines.entry(path).or_default() += portion.changed_lines(),
            }
        }
    }
}

impl<'a> Agent<'a> {
    pub async fn review(&self) -> Reviewed {
        let mut batches = self.plan.batches(self.room());
        // Asking the server for its context size is not needed when all is remembered.
        let is_remembered = |batch| self.memory.holds(&self.key_of(&self.plan.briefing(batch)));
        if !batches.iter().all(is_remembered)
            && let Ok(context) = self.unless_stopped(self.endpoint.context_tokens()).await
            && self.context.replace(context) != context
        {
            Plan::keep_context(self.model, self.memory, context);
            batches = self.plan.batches(self.room());
        }

        let hopeless = OnceCell::new();
        let jobs = batches.iter().map(|batch| self.conclude(batch, &hopeless));
        let mut reviewed = Reviewed::default();
        for result in self.side_by_side(jobs.collect()).await {
            reviewed.absorb(result);
        }
        reviewed
    }

    /// `hopeless` is set once the context has proved too small for anything.
    async fn conclude(&self, batch: &Batch, hopeless: &OnceCell<()>) -> Reviewed {
        let briefing = self.plan.briefing(batch);
        let key = self.key_of(&briefing);
        let mut reviewed = Reviewed::default();
        let (sitting, ending, is_new) = match self.replay_review(batch, &key) {
            Some((sitting, ending)) => (sitting, ending, false),
            None if hopeless.get().is_some() || !self.room().is_useful() => {
                reviewed.end(batch, Some(&self.context_too_small()));
                return reviewed;
            }
            None => {
                let (sitting, ending) = self.ask_for_review(batch, &briefing).await;
                (sitting, ending, true)
            }
        };
        let Sitting {
            seat,
            mut recording,
            ..
        } = sitting;
        let may_keep = is_new && !seat.findings.iter().any(|f| self.shows_a_secret(f));
        self.denied.borrow_mut().extend(seat.reader.denied);
        (reviewed.findings, reviewed.rejected) = (seat.findings, seat.rejected);

        match ending {
            Ending::Concluded if seat.uncorrected > 0 => {
                let cause = "the model sent a malformed report_finding and never corrected it";
                reviewed.end(batch, Some(cause));
            }
            Ending::Concluded => reviewed.end(batch, None),
            Ending::Failed(cause) => reviewed.end(batch, Some(&cause)),
            Ending::Overflowed => match batch.split() {
                Some(pieces) => {
                    self.detail(format!(
                        "{}: too long for the context; splitting",
                        batch.label()
                    ));
                    recording.was_split = true;
                    for piece in &pieces {
                        reviewed.absorb(Box::pin(self.conclude(piece, hopeless)).await);
                    }
                }
                None => {
                    if recording.is_empty() && batch.is_tiny() {
                        let _ = hopeless.set(());
                    }
                    reviewed.end(batch, Some(&self.context_too_small()));
                }
            },
        }
        if may_keep && reviewed.failures.is_empty() {
            self.memory.keep(&key, &recording);
        }
        reviewed
    }

    fn replay_review(
        &self,
        batch: &Batch,
        key: &str,
    ) -> Option<(Sitting<ReviewerSeat<'a>>, Ending)> {
        let recording: Recording = self.memory.recall(key)?;
        let mut seat = ReviewerSeat::new(self.reader(recording.page_bytes));
        recording.replay(&mut seat, &batch.portions).then_some(())?;
        let label = batch.label();
        let ending = if recording.was_split {
            Ending::Overflowed
        } else {
            self.detail(format!("{label}: remembered"));
            self.remembered.update(|count| count + 1);
            Ending::Concluded
        };
        Some((
            Sitting {
                seat,
                label,
                recording,
            },
            ending,
        ))
    }

    async fn ask_for_review(
        &self,
        batch: &Batch,
        briefing: &Page,
    ) -> (Sitting<ReviewerSeat<'a>>, Ending) {
        let page_bytes = self.room().page_bytes();
        let mut sitting = Sitting {
            seat: ReviewerSeat::new(self.reader(page_bytes)),
            label: batch.label(),
            recording: Recording::new(&batch.portions, page_bytes),
        };
        // An overflow elsewhere may have shown that the context is smaller than was planned for.
        if batch.tokens() > self.room().for_diff() && batch.split().is_some() {
            return (sitting, Ending::Overflowed);
        }
        let mut conversation = self
            .endpoint
            .converse(&self.plan.reviewer.role, &self.model.name);
        conversation.say(briefing.text());
        let ending = self
            .talk(&mut sitting, conversation, self.model.max_turns)
            .await;
        (sitting, ending)
    }

    fn key_of(&self, briefing: &Page) -> String {
        self.memory_key(&self.model.name, &self.plan.reviewer, briefing)
    }

    /// A credential that only the model recognised is in its own words, which must not be stored.
    fn shows_a_secret(&self, finding: &Finding) -> bool {
        let text = || {
            self.plan
                .scope
                .text(&finding.path, Version::Head)
                .unwrap_or_default()
        };
        finding.is_secret()
            && Masker::leaves_readable(text().lines(finding.line..=finding.end_line))
    }

    fn context_too_small(&self) -> String {
        let (room, advice) = (self.room(), self.endpoint.context_advice());
        let size = match room.is_useful() {
            true => String::new(),
            false => format!(" of {} tokens", room.context),
        };
        format!(
            "the model's context{size} is too small for even a short piece of the change, and 8192 \
             tokens or more are advised; {advice}"
        )
    }
}
