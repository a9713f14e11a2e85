//! Text that a person reads one way and a compiler another.

use std::cell::LazyCell;

use super::{Candidate, Checked, Covered, Document, FileCheck};
use crate::change::{Snapshot, Text};
use crate::report::Severity;
use crate::secrets::{Place, Purpose};
use crate::syntax::{Language, is_notebook};
use crate::words::without_spaces;

/// Encodings in which ASCII letters can stand for a line break or a quote. Names are without `-` and `_`.
const DECEPTIVE_ENCODINGS: &str = "utf7 u7 unicode11utf7 unicodeescape rawunicodeescape rot13 idna \
    punycode hz hzgb hzgb2312 cp037 cp273 cp424 cp500 cp875 cp1026 cp1140 ibm037 ibm500";

pub(super) struct HiddenCode;

impl FileCheck for HiddenCode {
    fn applies(&self, _: Document<'_>) -> bool {
        true
    }

    fn run(&self, Document { path, text, .. }: Document<'_>, _: &Snapshot) -> Checked {
        // A notebook is JSON, in which a line break is an escape that any viewer shows.
        let language = Language::of_file(path, text.as_str()).filter(|_| !is_notebook(path));
        let language = language.map_or("", |language| language.name);
        let mut candidates = direction_controls(path, text);
        if language == "python" || path.ends_with(".pyi") {
            candidates.extend(declared_encoding(text));
        }
        candidates.extend(broken_comments(language, text));
        Checked::new(candidates, Covered::Nothing)
    }
}

/// The numbers of the lines that hold `needle`, each once.
fn lines_with(text: &Text, needle: &[u8]) -> Vec<u32> {
    let offsets = memchr::memmem::find_iter(text.as_str().as_bytes(), needle);
    let mut lines: Vec<u32> = offsets.map(|at| text.line_at(at)).collect();
    lines.dedup();
    lines
}

fn direction_controls(path: &str, text: &Text) -> Vec<Candidate> {
    let opens = |c: char| {
        matches!(
            c,
            '\u{202a}' | '\u{202b}' | '\u{202d}' | '\u{202e}' | '\u{2066}'..='\u{2068}'
        )
    };
    let place = LazyCell::new(|| Place::of(path));
    // These bytes occur by chance in binary data, so skip that. A script with a NUL still runs, so keep it.
    let is_binary = LazyCell::new(|| {
        !place.is_code && !text.as_str().starts_with("#!") && text.as_str().contains('\0')
    });
    let flaw = |number: u32| {
        let line = text.line(number);
        let control = line.chars().find(|&c| opens(c)).filter(|_| !*is_binary)?;

        // Right-to-left prose needs these characters, and nothing runs it.
        let is_wording = place.is_prose || place.purpose == Purpose::Translation;
        let mut depth = 0_u32;
        let mut reorders_syntax = false;
        for c in line.chars() {
            match c {
                '\u{202c}' | '\u{2069}' => depth = depth.saturating_sub(1),
                '"' | '\'' | '`' | '/' | '#' | ';' => reorders_syntax |= depth > 0,
                _ => depth += u32::from(opens(c)),
            }
        }
        if (is_wording && !place.is_code) || !(reorders_syntax || depth > 0 || place.is_code) {
            return None;
        }
        let is_data = is_wording || matches!(place.purpose, Purpose::TestLike | Purpose::Generated);
        let severity = match (reorders_syntax || depth > 0, is_data) {
            (true, false) => Severity::High,
            (true, true) => Severity::Medium,
            (false, false) => Severity::Low,
            (false, true) => return None,
        };
        let message = format!(
            "This line holds the invisible character U+{:04X}, which makes editors and review \
             pages show the text in another order than the one that runs.",
            u32::from(control)
        );
        let key = without_spaces(line);
        Some(Candidate::new(
            "text-direction",
            severity,
            number,
            key,
            message,
        ))
    };
    // Every control's UTF-8 form starts with this byte.
    let lines = lines_with(text, b"\xe2");
    lines.into_iter().filter_map(flaw).collect()
}

/// `# coding: utf-7`, which Python honours on the first two lines.
fn declared_encoding(text: &Text) -> Option<Candidate> {
    (1..=2).find_map(|number| {
        let comment = text.line(number).trim_start().strip_prefix('#')?;
        let mut after_word = comment.split("coding").skip(1);
        let rest = after_word.find_map(|rest| rest.strip_prefix([':', '=']))?;
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let name = rest.trim_start().split(|c| !is_name(c)).next()?;
        let key = name.to_ascii_lowercase().replace(['-', '_', '.'], "");
        let mut deceptive = DECEPTIVE_ENCODINGS.split_ascii_whitespace();
        let message = format!(
            "Python will decode this file as `{name}`, in which what looks like a comment or a \
             string can be code."
        );
        (deceptive.any(|known| known == key))
            .then(|| Candidate::new("deceptive-encoding", Severity::High, number, key, message))
    })
}

/// What starts a language's line comment, and what ends one though diffs show no line break, with its name.
fn comment_syntax(
    language: &str,
) -> Option<(&'static str, &'static [(&'static str, &'static str)])> {
    const RETURN: (&str, &str) = ("\r", "a lone carriage return");
    const LINE: (&str, &str) = ("\u{2028}", "U+2028");
    const PARAGRAPH: (&str, &str) = ("\u{2029}", "U+2029");
    const ESCAPE: &str = "an escaped line break";
    const JAVA: [(&str, &str); 5] = [
        RETURN,
        ("\\u000a", ESCAPE),
        ("\\u000A", ESCAPE),
        ("\\u000d", ESCAPE),
        ("\\u000D", ESCAPE),
    ];
    Some(match language {
        "python" => ("#", &[RETURN]),
        "php" | "kotlin" => ("//", &[RETURN]),
        "javascript" => ("//", &[RETURN, LINE, PARAGRAPH]),
        "csharp" => ("//", &[RETURN, ("\u{85}", "U+0085"), LINE, PARAGRAPH]),
        "java" => ("//", &JAVA),
        _ => return None,
    })
}

/// A line comment that ends early, so that the rest of its line runs.
fn broken_comments(language: &str, text: &Text) -> Vec<Candidate> {
    let Some((opener, breaks)) = comment_syntax(language) else {
        return Vec::new();
    };
    let mut flaws = Vec::new();
    for (sign, name) in breaks {
        for number in lines_with(text, sign.as_bytes()) {
            let line = text.line(number);
            let Some((before, after)) = line.split_once(sign) else {
                continue;
            };
            let code = before.split_once(opener).map(|(code, _)| code);
            let is_open = |code: &str| {
                ['"', '\'', '`']
                    .iter()
                    .any(|q| code.matches(*q).count() % 2 == 1)
            };
            let after = after.trim();
            if code.is_none_or(is_open)
                || before.ends_with('\\')
                || after.is_empty()
                || after.starts_with(opener)
            {
                continue;
            }
            let message = format!(
                "The comment on this line ends at {name}, so the rest of the line runs as code \
                 while it reads as a comment."
            );
            let key = without_spaces(line);
            flaws.push(Candidate::new(
                "deceptive-encoding",
                Severity::High,
                number,
                key,
                message,
            ));
        }
    }
    flaws
}
