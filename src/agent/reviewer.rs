//! The reviewer's seat: it reads, takes reports, and decides when `finish` counts.

use super::action::Action;
use super::claim::{self, Refused};
use super::dialogue::Seat;
use super::page::Page;
use super::reading::Reader;
use super::similar;
use crate::report::{Finding, Origin, Rejected};

const MOST_SIMILAR_PLACES: usize = 8;

pub(super) struct ReviewerSeat<'a> {
    pub reader: Reader<'a>,
    pub findings: Vec<Finding>,
    pub rejected: Vec<Rejected>,
    /// Reports that could not be understood and have not been sent again.
    pub uncorrected: usize,
    refused_quotes: Vec<String>,
    shown_places: Vec<(String, u32)>,
    /// `finish` is put off once at most, to show the model similar lines.
    was_postponed: bool,
}

/// What one turn's reports came to.
#[derive(Default)]
struct Tally {
    malformed: usize,
    /// Well-formed reports that were not made before.
    fresh: usize,
    refused: bool,
    /// Each accepted finding's place among the answers and among the findings.
    accepted: Vec<(usize, usize)>,
}

impl<'a> ReviewerSeat<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self {
            reader,
            findings: Vec::new(),
            rejected: Vec::new(),
            uncorrected: 0,
            refused_quotes: Vec::new(),
            shown_places: Vec::new(),
            was_postponed: false,
        }
    }

    fn report(&mut self, action: &Action, index: usize, tally: &mut Tally) -> Page {
        match claim::check(&mut self.reader, action) {
            Ok(finding) => self.accept(finding, index, tally),
            Err(Refused::Malformed(why)) => {
                tally.malformed += 1;
                tally.refused = true;
                Page::saying(format!("Refused: {why}. Send the report again, corrected."))
            }
            Err(Refused::Unfounded(rejected)) => {
                let answer = Page::saying(format!(
                    "Rejected: {}. If the flaw is real, report it again with an exact quote; \
                     otherwise go on.",
                    rejected.reason
                ));
                // A model that only repeats itself has had its chance, and may finish.
                let quote = format!("{:?}", (action.text("path"), action.text("quote")));
                if !self.refused_quotes.contains(&quote) {
                    self.refused_quotes.push(quote);
                    self.rejected.push(rejected);
                    tally.fresh += 1;
                    tally.refused = true;
                }
                answer
            }
        }
    }

    fn accept(&mut self, finding: Finding, index: usize, tally: &mut Tally) -> Page {
        if self
            .findings
            .iter()
            .any(|other| other.is_same_flaw(&finding))
        {
            return Page::saying("Accepted before; it counts once.");
        }
        let mut answer = Page::default();
        let place = format!("{}:{}", self.reader.scope.name(&finding.path), finding.line);
        answer.worded(&format!("Accepted at {place}."), &finding.identity);
        if finding.origin == Origin::Preexisting {
            answer.line(
                "The change did not touch this code, so it is filed as an old flaw. If the change \
                 does cause it, report it again, quoting the added or removed line that does.",
            );
        }
        tally.fresh += 1;
        tally.accepted.push((index, self.findings.len()));
        self.findings.push(finding);
        answer
    }

    /// Adds to an answer the places like the finding's that are neither reported nor shown yet.
    fn point_to_similar(&mut self, finding_index: usize, answer: &mut Page) -> bool {
        let (scope, finding) = (self.reader.scope, &self.findings[finding_index]);
        // Where the flaw is something missing, the lines that look like it are the sound ones.
        let is_absence = finding.removed.is_some() || finding.rule.starts_with("missing-");
        if is_absence || finding.origin == Origin::Preexisting {
            return false;
        }
        let is_known = |place: &similar::Place| {
            let covers =
                |f: &Finding| f.path == place.path && (f.line..=f.end_line).contains(&place.line);
            self.findings.iter().any(covers)
                || self
                    .shown_places
                    .contains(&(place.path.clone(), place.line))
        };
        let mut places = similar::places(scope, finding, MOST_SIMILAR_PLACES + self.findings.len());
        places.retain(|place| !is_known(place));
        places.truncate(MOST_SIMILAR_PLACES);
        if !places.is_empty() {
            // Asides, so that an edit to one of those files does not reopen this conversation. Each
            // of these lines is in the first message of a conversation of its own, or of this one.
            answer.aside("These lines use the same call or input. They may well be fine:");
        }
        for place in &places {
            answer.aside(format!(
                "{}:{}| {}",
                scope.name(&place.path),
                place.line,
                place.code
            ));
            self.shown_places.push((place.path.clone(), place.line));
        }
        !places.is_empty()
    }
}

impl Seat for ReviewerSeat<'_> {
    const CONCLUSION: &'static str = "finish";
    const CONCLUDE: &'static str =
        "Call report_finding for each flaw not yet reported, then finish.";

    fn respond(&mut self, actions: &[Action], is_last_turn: bool) -> (Vec<Page>, bool) {
        let mut tally = Tally::default();
        let mut answers = Vec::new();
        for (index, action) in actions.iter().enumerate() {
            answers.push(match action.tool.as_str() {
                "report_finding" => self.report(action, index, &mut tally),
                Self::CONCLUSION => Page::default(),
                _ => self.reader.answer(action, "report_finding or finish"),
            });
        }
        self.uncorrected = (self.uncorrected.saturating_sub(tally.fresh)).max(tally.malformed);
        let mut has_more_to_see = false;
        for &(answer, finding) in &tally.accepted {
            has_more_to_see |= self.point_to_similar(finding, &mut answers[answer]);
        }
        let postpone = has_more_to_see && !self.was_postponed && !is_last_turn;

        let mut concluded = false;
        for (action, answer) in actions.iter().zip(&mut answers) {
            if action.tool != Self::CONCLUSION {
                continue;
            }
            answer.aside(if action.arguments.is_err() {
                "Not finished: the arguments are not valid JSON. Call finish again."
            } else if tally.refused {
                "Not finished: a report in this turn was refused. Correct it or drop it, then finish."
            } else if postpone {
                self.was_postponed = true;
                "One more step: report any of the similar lines above that is flawed, then finish."
            } else {
                concluded = true;
                "Finished."
            });
        }
        (answers, concluded)
    }
}
