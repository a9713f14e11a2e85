//! Text for the model, together with the part of it that memory cares about.
//!
//! Line numbers and other asides stay out of the content, so that code which merely moved is
//! recognised as the same.

use std::fmt::Display;

use crate::digest::digest;

#[derive(Default)]
pub(super) struct Page {
    text: String,
    content: String,
}

impl Page {
    pub fn saying(line: impl Display) -> Self {
        let mut page = Self::default();
        page.line(line);
        page
    }

    pub fn line(&mut self, line: impl Display) {
        let line = line.to_string();
        self.worded(&line, &line);
    }

    /// A line that is sent, and has no part in the content.
    pub fn aside(&mut self, line: impl Display) {
        self.text.push_str(&format!("{line}\n"));
    }

    /// Sends `line`, and counts `content` in its stead.
    pub fn worded(&mut self, line: &str, content: &str) {
        self.aside(line);
        self.content.push_str(content);
        self.content.push('\n');
    }

    /// A sentence that may cite line numbers.
    pub fn remark(&mut self, line: &str) {
        self.worded(line, &line.replace(|c: char| c.is_ascii_digit(), ""));
    }

    /// A line of code. The margin also keeps a file from passing its text off as ours.
    pub fn code(&mut self, mark: impl Display, number: u32, code: &str) {
        self.worded(
            &format!("{mark}{number}| {code}"),
            &format!("{mark}|{code}"),
        );
    }

    /// The same content, with only these words sent.
    pub fn sent_as(self, line: &str) -> Self {
        let text = line.to_owned();
        Self { text, ..self }
    }

    pub fn text(&self) -> &str {
        self.text.trim_end_matches('\n')
    }

    pub fn digest(&self) -> String {
        digest([self.content.as_str()])
    }
}
