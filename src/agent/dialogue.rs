//! The loop: ask the model, carry out its calls, give it the answers, until it concludes.

use super::Agent;
use super::action::Action;
use super::page::Page;
use super::recall::Recording;
use super::tools::READING;
use crate::endpoint::{Closing, Conversation, Failure, Reply};

/// The side that answers a model's calls: a review or a verification. Its answers depend on the
/// calls and the code alone, which is what lets memory replay a conversation.
pub(super) trait Seat {
    /// The tool that ends the conversation.
    const CONCLUSION: &'static str;
    /// How the model is told to conclude.
    const CONCLUDE: &'static str;

    /// One answer per action, and whether they concluded the conversation.
    fn respond(&mut self, actions: &[Action], is_last_turn: bool) -> (Vec<Page>, bool);
}

/// A seat in one conversation, with the record of what passed.
pub(super) struct Sitting<S> {
    pub seat: S,
    pub label: String,
    pub recording: Recording,
}

pub(super) enum Ending {
    Concluded,
    /// It does not fit the model's context.
    Overflowed,
    Failed(String),
}

impl Agent<'_> {
    pub(super) async fn talk<S: Seat>(
        &self,
        sitting: &mut Sitting<S>,
        mut conversation: Conversation<'_>,
        max_turns: u64,
    ) -> Ending {
        let label = sitting.label.clone();
        let mut replies_without_calls = 0;
        let mut was_cut_off = false;
        for turn in 1..=max_turns {
            let used = conversation.estimated_tokens();
            if turn > 1 && self.room().is_exceeded(used) {
                return Ending::Overflowed;
            }
            let is_last = turn == max_turns || (turn > 1 && self.room().is_nearly_full(used));
            let is_stuck = conversation.uses_schema() && sitting.recording.is_going_round();
            if is_last || is_stuck {
                let why = if is_last {
                    "This is your last turn"
                } else {
                    "You made the same calls again"
                };
                conversation.say(&format!("{why}. {}", S::CONCLUDE));
                conversation.demand(Closing {
                    tool: S::CONCLUSION,
                    withdrawn: &READING,
                });
            }

            self.detail(format!("{label}: turn {turn} of {max_turns}"));
            let reply = match self.unless_stopped(conversation.ask()).await {
                Ok(Ok(reply)) => reply,
                Ok(Err(Failure::ContextOverflow { limit })) => {
                    self.context
                        .update(|known| known.min(limit.unwrap_or(known)));
                    return Ending::Overflowed;
                }
                Ok(Err(failure)) => return Ending::Failed(failure.to_string()),
                Err(why) => return Ending::Failed(why),
            };
            was_cut_off = reply.cut_off;

            if reply.calls.is_empty() {
                replies_without_calls += 1;
                self.detail(format!("{label}: the reply holds no tool call"));
                match replies_without_calls {
                    1 => conversation
                        .say(&format!("Text is not read; use the tools. {}", S::CONCLUDE)),
                    2 => {
                        conversation.use_schema();
                        conversation.say(&format!("Answer in the required JSON. {}", S::CONCLUDE));
                    }
                    _ => break,
                }
            } else if self.carry_out(sitting, &reply, &mut conversation, is_last) {
                return Ending::Concluded;
            } else {
                replies_without_calls = 0;
            }
        }
        Ending::Failed(no_conclusion(
            was_cut_off,
            replies_without_calls > 0,
            max_turns,
        ))
    }

    /// Answers each call under its id. True when the conversation is concluded.
    fn carry_out<S: Seat>(
        &self,
        sitting: &mut Sitting<S>,
        reply: &Reply,
        conversation: &mut Conversation<'_>,
        is_last_turn: bool,
    ) -> bool {
        let label = &sitting.label;
        // What a cut-off reply would have gone on to say is unknown, so it concludes nothing.
        let counts = |name: &str| !(reply.cut_off && name == S::CONCLUSION);
        let counted = reply.calls.iter().filter(|call| counts(&call.name));
        let actions: Vec<Action> = counted
            .map(|call| Action::of(call, self.plan.scope))
            .collect();
        let (answers, concluded) = sitting.seat.respond(&actions, is_last_turn);

        let mut answered = actions.iter().zip(&answers);
        for call in &reply.calls {
            match counts(&call.name).then(|| answered.next()).flatten() {
                Some((action, answer)) => {
                    let gist = answer.text().lines().next().unwrap_or_default();
                    self.detail(format!("{label}: {} -> {gist}", action.summary()));
                    conversation.answer(call, answer.text());
                }
                None => {
                    conversation.answer(call, "Your reply was cut off. Send the rest, briefly.")
                }
            }
        }
        sitting.recording.record(actions, &answers);
        concluded
    }
}

fn no_conclusion(was_cut_off: bool, only_prose: bool, max_turns: u64) -> String {
    if was_cut_off {
        "the model's reply was cut off at its output length limit before it concluded".to_owned()
    } else if only_prose {
        "the model answered in prose, with no tool call, and gave no conclusion; try another \
         model, or check it with `vetdiff doctor`"
            .to_owned()
    } else {
        format!(
            "the model reached the turn limit ({max_turns}) with no conclusion; raise --max-turns, \
             or choose a stronger model"
        )
    }
}
