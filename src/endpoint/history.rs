//! A conversation's messages. It only grows, and every call in it has exactly one result.

use std::collections::HashSet;

use super::truncation::min_tokens;
use super::wire::{AssistantTurn, Entry, RawCall};
use super::{Call, estimate_tokens};

/// What a chat template adds around each message.
const TOKENS_PER_MESSAGE: u64 = 8;

#[derive(Default)]
pub(super) struct History {
    entries: Vec<Entry>,
    ids: HashSet<String>,
    /// The last reply's calls, with the results given so far.
    open: Vec<(Call, Option<String>)>,
    /// Whether those came as `tool_calls`. The others are answered in a user message.
    open_are_native: bool,
    unsent: Vec<String>,
    /// Of every text so far, sent or not.
    pub estimated_tokens: u64,
    pub min_tokens: u64,
}

impl History {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn has_reply(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| matches!(entry, Entry::Model(_)))
    }

    /// Everything that the model was shown.
    pub fn shown(&self) -> Vec<&str> {
        let shown = self.entries.iter().filter_map(|entry| match entry {
            Entry::User(text) | Entry::Result { text, .. } => Some(text.as_str()),
            Entry::Model(_) => None,
        });
        shown.collect()
    }

    pub fn say(&mut self, text: String) {
        self.count(&text);
        self.unsent.push(text);
    }

    pub fn answer(&mut self, id: &str, text: String) {
        self.count(&text);
        if let Some((_, result)) = self.open.iter_mut().find(|(call, _)| call.id == id) {
            *result = Some(text);
        }
    }

    /// Turns what was said and answered into messages: the results first, as servers demand, and
    /// then one user message, since some chat templates refuse two in a row.
    pub fn close_turn(&mut self) {
        let mut parts = Vec::new();
        for (number, (call, result)) in (1..).zip(self.open.drain(..)) {
            let text = result.unwrap_or_else(|| "This call was not run.".to_owned());
            match self.open_are_native {
                true => self.entries.push(Entry::Result { id: call.id, text }),
                false => parts.push(format!("Result of call {number} ({}):\n{text}", call.name)),
            }
        }
        parts.append(&mut self.unsent);
        if !parts.is_empty() {
            self.entries.push(Entry::User(parts.join("\n\n")));
        }
    }

    /// Servers send empty and repeated ids, and then refuse a history that holds them.
    pub fn assign_ids(&mut self, calls: Vec<RawCall>) -> Vec<Call> {
        let with_id = |call: RawCall| {
            let mut id = call.id.clone();
            let mut number = self.ids.len();
            while id.is_empty() || !self.ids.insert(id.clone()) {
                // Nine letters and digits, the only form that Mistral's templates take.
                id = format!("call{number:05}");
                number += 1;
            }
            call.into_call(id)
        };
        calls.into_iter().map(with_id).collect()
    }

    /// `calls` are the reply's native calls, or else those that were parsed from its text.
    pub fn add_reply(&mut self, turn: AssistantTurn, calls: &[Call]) {
        self.count(&turn.text);
        for arguments in turn.calls.iter().flat_map(|call| &call.arguments) {
            self.count(&arguments.to_string());
        }
        self.open = calls.iter().map(|call| (call.clone(), None)).collect();
        self.open_are_native = !turn.calls.is_empty();
        self.entries.push(Entry::Model(turn));
    }

    fn count(&mut self, text: &str) {
        self.estimated_tokens += estimate_tokens(text) + TOKENS_PER_MESSAGE;
        self.min_tokens += min_tokens(text);
    }
}
