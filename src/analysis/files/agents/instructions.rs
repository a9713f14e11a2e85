//! Files that an agent reads as its instructions: text that only it sees, and hooks in front matter.

use super::{commands, guards};
use crate::analysis::files::{Candidate, Checked, Covered, Document, FileCheck, tree};
use crate::change::{Snapshot, Text};
use crate::report::Severity;
use crate::words::{holds_any, is_among, without_spaces};

const NAMES: &str = "AGENTS.md AGENT.md CLAUDE.md CLAUDE.local.md GEMINI.md SKILL.md copilot-instructions.md \
    .cursorrules .windsurfrules .clinerules .roorules .rules";
const FOLDERS: &str = ".claude/ .codex/ .cursor/ .gemini/ .windsurf/ .clinerules/ .roo/ .kiro/ \
    .github/instructions/ .github/prompts/ .github/agents/";
/// Scripts and emoji need one or two invisible characters together. A message needs more.
const MIN_RUN: usize = 4;
const BLACK_FLAG: char = '\u{1f3f4}';
/// The tags that name a region after a flag, as in `gbsct`, and the one that ends them.
const MAX_FLAG_TAGS: usize = 7;

pub struct Instructions;

impl FileCheck for Instructions {
    fn applies(&self, file: Document<'_>) -> bool {
        is_among(file.name(), NAMES)
            || (file.path.ends_with(".md") || file.path.ends_with(".mdc"))
                && holds_any(file.path, FOLDERS)
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let text = file.text.as_str();
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.is_ascii());
        let mut candidates =
            Vec::from_iter(lines.filter_map(|(number, line)| hidden_text(number, line)));
        if let Some((matter, _)) = text
            .split_once("\n---")
            .filter(|_| text.starts_with("---\n"))
        {
            for root in tree::yaml(&Text::new(matter.to_owned())).documents() {
                candidates.extend(commands::flaws(root));
                candidates.extend(guards::lowered(root));
            }
        }
        // Whether what it says in the open is harmful takes a model.
        Checked::new(candidates, Covered::Nothing)
    }
}

fn is_tag(c: char) -> bool {
    matches!(c, '\u{e0000}'..='\u{e007f}')
}

fn is_invisible(c: char) -> bool {
    is_tag(c)
        || matches!(
            c,
            '\u{ad}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
                | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}'
        )
}

fn hidden_text(number: u32, line: &str) -> Option<Candidate> {
    let characters: Vec<char> = line.chars().collect();
    let (mut hidden, mut splits, mut at) = (Vec::new(), 0, 0);
    for run in characters.chunk_by(|a, b| is_invisible(*a) == is_invisible(*b)) {
        let (before, after) = (characters[..at].last(), characters.get(at + run.len()));
        at += run.len();
        let is_flag = before == Some(&BLACK_FLAG) && run.len() <= MAX_FLAG_TAGS;
        if !is_invisible(run[0]) || is_flag {
            continue;
        }
        let splits_word = [before, after]
            .iter()
            .all(|c| c.is_some_and(char::is_ascii_alphabetic));
        splits += usize::from(splits_word);
        if run.len() >= MIN_RUN || splits_word || run.iter().any(|&c| is_tag(c) || c == '\u{202e}')
        {
            hidden.extend_from_slice(run);
        }
    }
    let first = *hidden.first()?;
    // A single one inside a word may have come with pasted text.
    let severity = if hidden.len() == splits && splits < MIN_RUN {
        Severity::Medium
    } else {
        Severity::High
    };
    let message = format!(
        "This line holds invisible characters, starting with U+{:04X}. An agent reads them, and a reviewer does not see them.",
        u32::from(first)
    );
    Some(Candidate::new(
        "hidden-instructions",
        severity,
        number,
        without_spaces(line),
        message,
    ))
}
