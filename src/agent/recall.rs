//! Remembering a conversation, and replaying it in place of the model.
//!
//! Memory keeps the model's calls, not findings. Replaying carries each call out again on the
//! present code. If every answer has the content that it had then, the model would be looking at
//! the same things, and its quotes land on their present lines. If not, the model is asked.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::Action;
use super::dialogue::Seat;
use super::page::Page;
use super::portion::Portion;
use crate::scope::Version;

#[derive(Serialize, Deserialize)]
pub(super) struct Recording {
    /// How long an answer could be.
    pub page_bytes: usize,
    /// The conversation outgrew the context, and its batch was then reviewed in pieces.
    pub was_split: bool,
    landmarks: Vec<Landmark>,
    turns: Vec<Vec<Exchange>>,
}

#[derive(Serialize, Deserialize)]
struct Exchange {
    action: Action,
    answer_digest: String,
}

/// Where a run of shown lines began.
#[derive(Serialize, Deserialize)]
struct Landmark {
    path: String,
    /// The first row of the run. The same code is shown in the same rows, wherever it has moved.
    row: usize,
    base_line: u32,
    head_line: u32,
}

impl Recording {
    pub fn new(portions: &[Portion], page_bytes: usize) -> Self {
        Self {
            page_bytes,
            was_split: false,
            landmarks: landmarks(portions),
            turns: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Whether the last turn only repeated the one before, as a small model does for ever.
    pub fn is_going_round(&self) -> bool {
        let [.., before, last] = self.turns.as_slice() else {
            return false;
        };
        let is_old = |new: &Exchange| before.iter().any(|old| old.action == new.action);
        last.iter().all(is_old)
    }

    pub fn record(&mut self, actions: Vec<Action>, answers: &[Page]) {
        let exchanges = actions.into_iter().zip(answers);
        let exchanges = exchanges.map(|(action, answer)| Exchange {
            action,
            answer_digest: answer.digest(),
        });
        self.turns.push(exchanges.collect());
    }

    /// False when the code that the model read has changed. The seat is then of no further use.
    pub fn replay(&self, seat: &mut impl Seat, portions: &[Portion]) -> bool {
        self.turns.iter().all(|turn| {
            let moved = turn.iter().map(|then| self.moved(&then.action, portions));
            let (answers, _) = seat.respond(&moved.collect::<Vec<_>>(), false);
            let digests = answers.iter().map(Page::digest);
            digests.eq(turn.iter().map(|then| then.answer_digest.as_str()))
        })
    }

    /// The action with its line numbers shifted as far as the shown lines beside them have moved.
    fn moved(&self, action: &Action, portions: &[Portion]) -> Action {
        let path = action.text("path");
        let portion = portions.iter().find(|portion| Some(&*portion.path) == path);
        let then_and_now = |landmark: &Landmark| {
            let row = portion?.rows.get(landmark.row)?;
            let (then, now) = match action.version() {
                Ok(Some(Version::Base)) => (landmark.base_line, row.base_line),
                _ => (landmark.head_line, row.head_line),
            };
            Some((i64::from(then), i64::from(now)))
        };
        let in_file = self
            .landmarks
            .iter()
            .filter(|landmark| Some(&*landmark.path) == path);
        let shifts: Vec<(i64, i64)> = in_file.filter_map(then_and_now).collect();

        let mut moved = action.clone();
        for name in ["line", "start_line", "end_line"] {
            // Reading from the first line means from the top, wherever the rest has gone.
            let line = action
                .number(name)
                .filter(|line| *line > 1 || name == "line");
            let (Some(line), Ok(Value::Object(fields))) =
                (line.map(i64::from), &mut moved.arguments)
            else {
                continue;
            };
            let above = shifts.iter().rfind(|(then, _)| *then <= line);
            if let Some((then, now)) = above.or(shifts.first()) {
                let shifted = (line + now - then).max(1);
                fields.insert(name.to_owned(), shifted.into());
            }
        }
        moved
    }
}

fn landmarks(portions: &[Portion]) -> Vec<Landmark> {
    let mut landmarks = Vec::new();
    for portion in portions {
        let rows = portion.rows.iter().enumerate();
        let jumps =
            |index: usize| portion.rows[index].head_line > portion.rows[index - 1].head_line + 1;
        let starts = rows.filter(|(index, _)| *index == 0 || jumps(*index));
        landmarks.extend(starts.map(|(index, row)| Landmark {
            path: portion.path.clone(),
            row: index,
            base_line: row.base_line,
            head_line: row.head_line,
        }));
    }
    landmarks
}
