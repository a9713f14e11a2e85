//! The reviewer's tools: reading, `report_finding`, and when `finish` is accepted.

use super::claim::{self, Refused};
use super::message::Message;
use super::read_tools::ReadTools;
use super::session::ToolHandler;
use super::settled::Settled;
use super::similar;
use super::tool_call::ToolCall;
use super::tools::REPORT_TOOL;
use crate::report::{Finding, Origin, Rejected};
use crate::words::shortened;

const MAX_SIMILAR_PLACES: usize = 8;

pub(super) struct ReviewHandler<'a> {
    pub read_tools: ReadTools<'a>,
    pub findings: Vec<Finding>,
    pub rejected: Vec<Rejected>,
    /// Reports that were malformed or cut off, and have not been sent again.
    pub lost_reports: usize,
    settled: Settled,
    refused_quotes: Vec<String>,
    shown_places: Vec<(String, u32)>,
    /// `finish` is put off once at most, to show the model similar lines.
    was_postponed: bool,
}

/// The result of one turn's reports.
#[derive(Default)]
struct TurnResult {
    malformed: usize,
    /// Well-formed reports that were not made before.
    fresh: usize,
    refused: bool,
    /// Each accepted finding's place among the answers and among the findings.
    accepted: Vec<(usize, usize)>,
}

impl<'a> ReviewHandler<'a> {
    pub fn new(read_tools: ReadTools<'a>, settled: Settled) -> Self {
        Self {
            read_tools,
            settled,
            findings: Vec::new(),
            rejected: Vec::new(),
            lost_reports: 0,
            refused_quotes: Vec::new(),
            shown_places: Vec::new(),
            was_postponed: false,
        }
    }

    fn report(&mut self, call: &ToolCall, index: usize, turn: &mut TurnResult) -> Message {
        match claim::check(&mut self.read_tools, call) {
            Ok(mut finding) => {
                let places = call.other_locations();
                let group = Some(format!("{}\0{}", finding.rule, finding.identity))
                    .filter(|_| !places.is_empty());
                // Old or removed code is not shown as one finding with added lines.
                let is_added = finding.origin == Origin::Introduced && finding.removed.is_none();
                finding.group = group.clone().filter(|_| is_added);
                let template = Finding {
                    group,
                    ..finding.clone()
                };
                let mut answer = self.accept(finding, index, turn);
                for (path, line) in places {
                    self.accept_location(&template, path, line, &mut answer, turn);
                }
                answer
            }
            Err(Refused::Malformed(why)) => {
                turn.malformed += 1;
                turn.refused = true;
                Message::of(format!("Refused: {why}. Send the report again, corrected."))
            }
            Err(Refused::Unfounded(rejected)) => {
                let answer = Message::of(format!(
                    "Rejected: {}. If the flaw is real, report it again with an exact quote; \
                     otherwise go on.",
                    rejected.reason
                ));
                // A model that only repeats itself has had its chance, and may finish.
                let quote = format!("{:?}", (call.text("path"), call.text("quote")));
                if !self.refused_quotes.contains(&quote) {
                    self.refused_quotes.push(quote);
                    self.rejected.push(rejected);
                    turn.fresh += 1;
                    turn.refused = true;
                }
                answer
            }
        }
    }

    /// For a new flaw in a file that was reviewed before, the answer that turns it down.
    fn turn_down_if_settled(
        &mut self,
        finding: &mut Finding,
        turn: &mut TurnResult,
    ) -> Option<&'static str> {
        if self.settled.admits(finding) {
            return None;
        }
        let reason = "an earlier review passed this file, which has not changed since; --no-memory \
                      reviews it afresh";
        let rejected = Rejected::new(&finding.path, Some(finding.line), &finding.title, reason);
        if !self.rejected.contains(&rejected) {
            self.rejected.push(rejected);
            turn.fresh += 1;
            turn.refused = true;
        }
        Some(
            "Not accepted: that file was reviewed before. If an edit to another file causes the flaw, \
             report it again, quoting that edit; otherwise go on.",
        )
    }

    fn accept(&mut self, mut finding: Finding, index: usize, turn: &mut TurnResult) -> Message {
        if let Some(answer) = self.turn_down_if_settled(&mut finding, turn) {
            return Message::of(answer);
        }
        if self
            .findings
            .iter()
            .any(|other| other.is_same_flaw(&finding))
        {
            return Message::of("Accepted before; it counts once.");
        }
        let mut answer = Message::default();
        let place = format!(
            "{}:{}",
            self.read_tools.scope.name(&finding.path),
            finding.line
        );
        answer.line_hashed_as(&format!("Accepted at {place}."), &finding.identity);
        if finding.origin == Origin::Preexisting {
            answer.line(
                "The change did not touch this code, so it is filed as an old flaw. If the change \
                 does cause it, report it again, quoting the added or removed line that does.",
            );
        }
        turn.fresh += 1;
        turn.accepted.push((index, self.findings.len()));
        self.findings.push(finding);
        answer
    }

    fn accept_location(
        &mut self,
        finding: &Finding,
        path: &str,
        line: u32,
        answer: &mut Message,
        turn: &mut TurnResult,
    ) {
        let place = format!("{}:{line}", self.read_tools.scope.name(path));
        let Some(mut other) = claim::at_location(&self.read_tools, finding, path, line) else {
            answer.line_citing_numbers(&format!(
                "Not accepted at {place}, which is not new code. If the flaw is there, report it with a quote."
            ));
            let reason = "this further location is not a line of new code";
            let rejected = Rejected::new(&shortened(path, 300), Some(line), &finding.title, reason);
            if !self.rejected.contains(&rejected) {
                self.rejected.push(rejected);
                turn.refused = true;
            }
            return;
        };
        if let Some(refusal) = self.turn_down_if_settled(&mut other, turn) {
            return answer.line_citing_numbers(&format!("{place}: {refusal}"));
        }
        answer.line_hashed_as(&format!("Accepted at {place}."), &other.identity);
        if !self.findings.iter().any(|known| known.is_same_flaw(&other)) {
            self.findings.push(other);
        }
    }

    /// Adds to an answer the places like the finding's that are neither reported nor shown yet.
    fn point_to_similar(&mut self, finding_index: usize, answer: &mut Message) -> bool {
        let (scope, finding) = (self.read_tools.scope, &self.findings[finding_index]);
        // Where the flaw is something missing, the lines that look like it are the sound ones.
        let is_absence = finding.removed.is_some() || finding.rule.starts_with("missing-");
        if is_absence || finding.origin == Origin::Preexisting {
            return false;
        }
        let is_known = |place: &similar::SimilarLine| {
            let covers =
                |f: &Finding| f.path == place.path && (f.line..=f.end_line).contains(&place.line);
            self.findings.iter().any(covers)
                || self
                    .shown_places
                    .contains(&(place.path.clone(), place.line))
        };
        let mut places = similar::places(scope, finding, MAX_SIMILAR_PLACES + self.findings.len());
        places.retain(|place| !is_known(place));
        places.truncate(MAX_SIMILAR_PLACES);
        if !places.is_empty() {
            // Unhashed, so that an edit to one of those files does not invalidate this conversation.
            // Each of these lines is also reviewed in its own file's conversation.
            answer.line_unhashed("These lines make the same call. They may well be fine:");
        }
        for place in &places {
            answer.line_unhashed(format!(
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

impl ToolHandler for ReviewHandler<'_> {
    const TAKES_REPORTS: bool = true;
    const FINAL_TOOL: &'static str = "finish";
    const FINAL_INSTRUCTION: &'static str =
        "Call report_finding for each flaw not yet reported, then finish.";

    fn has_read_enough(&self) -> bool {
        self.read_tools.is_spent()
    }

    fn respond(&mut self, calls: &[ToolCall], is_last_turn: bool) -> (Vec<Message>, bool) {
        let mut turn = TurnResult::default();
        let mut answers = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            answers.push(match call.tool.as_str() {
                REPORT_TOOL => self.report(call, index, &mut turn),
                Self::FINAL_TOOL => Message::default(),
                _ => self.read_tools.answer(call, "report_finding or finish"),
            });
        }
        self.lost_reports = (self.lost_reports.saturating_sub(turn.fresh)).max(turn.malformed);
        let mut has_more_to_see = false;
        for &(answer, finding) in &turn.accepted {
            has_more_to_see |= self.point_to_similar(finding, &mut answers[answer]);
        }
        let postpone = has_more_to_see && !self.was_postponed && !is_last_turn;

        let mut concluded = false;
        for (call, answer) in calls.iter().zip(&mut answers) {
            if call.tool != Self::FINAL_TOOL {
                continue;
            }
            answer.line_unhashed(if call.arguments.is_err() {
                "Not finished: the arguments are not valid JSON. Call finish again."
            } else if turn.refused {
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
