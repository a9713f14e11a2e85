//! The loop: ask the model, run its calls, give it the answers, until it concludes.

use super::message::Message;
use super::replay::Recording;
use super::tool_call::ToolCall;
use super::tools::{READ_TOOLS, REPORT_TOOL};
use super::{Agent, stray_reports};
use crate::endpoint::{Conversation, Failure, Reply, RequiredCall};

/// An overflow that states no limit does not lower the assumed context below this.
const MIN_GUESSED_CONTEXT: u64 = 8192;

/// How often a model may go on reading after it was told that the turn is its last.
const MAX_IGNORED_WARNINGS: u32 = 2;

/// How often in a row a model that answers in prose is told to use the tools.
const MAX_REMINDERS: u32 = 2;

const CUT_OFF: &str =
    "the model's reply was cut off at its output length limit before it concluded";
const ONLY_PROSE: &str = "the model answered in prose, with no tool call, and gave no conclusion; try \
    another model, or check it with `vetdiff doctor`";

/// Runs a model's calls, for a review or a verification. Its answers depend on the
/// calls and the code alone, which is what lets memory replay a conversation.
pub(super) trait ToolHandler {
    /// Whether replies are searched for reports that were not sent as calls.
    const TAKES_REPORTS: bool;
    /// The tool that ends the conversation.
    const FINAL_TOOL: &'static str;
    /// How the model is told to conclude.
    const FINAL_INSTRUCTION: &'static str;

    /// Whether the conversation has read all that it may.
    fn has_read_enough(&self) -> bool;

    /// One answer per call, and whether they concluded the conversation.
    fn respond(&mut self, calls: &[ToolCall], is_last_turn: bool) -> (Vec<Message>, bool);
}

/// One conversation's handler, with the recording of its calls.
pub(super) struct Session<S> {
    pub handler: S,
    pub label: String,
    pub recording: Recording,
}

pub(super) enum Outcome {
    Concluded,
    /// It does not fit the model's context.
    Overflowed,
    /// The model went on reading until it was stopped.
    OutOfTurns,
    Failed(String),
}

impl Agent<'_> {
    pub(super) async fn run_loop<S: ToolHandler>(
        &self,
        session: &mut Session<S>,
        mut conversation: Conversation<'_>,
        max_turns: u64,
    ) -> Outcome {
        let label = session.label.clone();
        let mut replies_without_calls = 0_u32;
        let mut was_cut_off = false;
        let mut ignored_warnings = 0;
        for turn in 1..=max_turns {
            let used = conversation.estimated_tokens();
            if turn > 1 && self.context_budget().is_exceeded(used) {
                return Outcome::Overflowed;
            }
            let is_last = turn == max_turns
                || session.handler.has_read_enough()
                || (turn > 1 && self.context_budget().is_nearly_full(used));

            if is_last {
                demand_conclusion::<S>(&mut conversation, "This is your last turn");
            } else if conversation.uses_schema() && session.recording.is_repeating() {
                demand_conclusion::<S>(&mut conversation, "You made the same calls again");
            }

            self.detail(format!("{label}: turn {turn} of {max_turns}"));
            let reply = match self.unless_stopped(conversation.ask()).await {
                Ok(Ok(reply)) => reply,
                Ok(Err(Failure::ContextOverflow { limit })) => {
                    // With no stated limit, all that is known is that this prompt was too long.
                    let limit = limit.unwrap_or((used / 4 * 3).max(MIN_GUESSED_CONTEXT));
                    self.context.update(|known| known.min(limit));
                    return Outcome::Overflowed;
                }
                Ok(Err(failure)) => return Outcome::Failed(failure.to_string()),
                Err(why) => return Outcome::Failed(why),
            };
            was_cut_off = reply.cut_off;

            if self.run_calls(session, &reply, &mut conversation, is_last) {
                return Outcome::Concluded;
            }
            let only_reads =
                (reply.calls.iter()).all(|call| READ_TOOLS.contains(&call.name.as_str()));
            ignored_warnings += u32::from(is_last && only_reads && !reply.calls.is_empty());
            if ignored_warnings == MAX_IGNORED_WARNINGS {
                break;
            }
            if reply.calls.is_empty() {
                replies_without_calls += 1;
                self.detail(format!("{label}: the reply holds no tool call"));
                if replies_without_calls > MAX_REMINDERS {
                    break;
                }
                remind_of_tools::<S>(&mut conversation, replies_without_calls == MAX_REMINDERS);
            } else {
                replies_without_calls = 0;
            }
        }
        Outcome::Failed(match (was_cut_off, replies_without_calls) {
            (true, _) => CUT_OFF.to_owned(),
            (false, 1..) => ONLY_PROSE.to_owned(),
            (false, 0) => return Outcome::OutOfTurns,
        })
    }

    /// Runs and answers the reply's calls. True when the conversation is concluded.
    fn run_calls<S: ToolHandler>(
        &self,
        session: &mut Session<S>,
        reply: &Reply,
        conversation: &mut Conversation<'_>,
        is_last_turn: bool,
    ) -> bool {
        let mut strays = Vec::new();
        if S::TAKES_REPORTS {
            let earlier = session.recording.arguments_of(REPORT_TOOL);
            strays = stray_reports::find(reply, &earlier, |text| conversation.was_shown(text));
        }
        // What a cut-off reply would have gone on to say is unknown, so it concludes nothing.
        let (ignored, made): (Vec<_>, Vec<_>) =
            (reply.calls.iter()).partition(|call| reply.cut_off && call.name == S::FINAL_TOOL);
        for call in ignored {
            conversation.answer(call, "Your reply was cut off. Send the rest, briefly.");
        }
        let calls = made.iter().copied().chain(&strays);
        let calls: Vec<ToolCall> = calls
            .map(|call| ToolCall::of(call, self.plan.scope))
            .collect();
        if calls.is_empty() {
            return false;
        }

        let (answers, concluded) = session.handler.respond(&calls, is_last_turn);
        for (index, (call, answer)) in calls.iter().zip(&answers).enumerate() {
            let first_line = answer.text().lines().next().unwrap_or_default();
            self.detail(format!(
                "{}: {} -> {first_line}",
                session.label,
                call.summary()
            ));
            match made.get(index) {
                Some(call) => conversation.answer(call, answer.text()),
                None => conversation.say(&format!(
                    "On a report outside a tool call: {}",
                    answer.text()
                )),
            }
        }
        session.recording.record(calls, &answers);
        concluded
    }
}

fn demand_conclusion<S: ToolHandler>(conversation: &mut Conversation<'_>, why: &str) {
    conversation.say(&format!("{why}. {}", S::FINAL_INSTRUCTION));
    conversation.require_call(RequiredCall {
        tool: S::FINAL_TOOL,
        withdrawn: &READ_TOOLS,
    });
}

/// The last reminder also switches to schema mode, where that is allowed.
fn remind_of_tools<S: ToolHandler>(conversation: &mut Conversation<'_>, is_last: bool) {
    if is_last {
        conversation.use_schema();
    }
    let reminder = match (is_last, conversation.uses_schema()) {
        (false, _) => "Text is not read; use the tools",
        (true, true) => "Answer in the required JSON",
        (true, false) => "Answer with tool calls",
    };
    conversation.say(&format!("{reminder}. {}", S::FINAL_INSTRUCTION));
}
