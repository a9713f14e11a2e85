//! The report as GitHub-flavoured Markdown.

mod escape;

pub use escape::{code_cell, code_span, fenced, prose};

use super::summary::{self, Note, NoteLevel};
use super::terminal_safe;
use crate::report::{Example, Finding, Fix, Report, Rule};
use crate::words::shortened;

const EXCERPT_CHARS: usize = 2000;
const NOTE_ITEMS: usize = 50;
const ITEM_CHARS: usize = 400;
const MESSAGE_CHARS: usize = 4000;
/// Room for the line that says what was left out.
const CLOSING_BYTES: usize = 200;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// `https://HOST/OWNER/REPO/blob/COMMIT`, to link each finding to its lines.
    pub permalink_base: Option<&'a str>,
    /// Whole findings and notes are left out to stay within this, and the text says so.
    pub max_bytes: Option<usize>,
}

pub fn render(report: &Report) -> String {
    render_with(report, Options::default())
}

pub fn render_with(report: &Report, options: Options) -> String {
    let mut page = format!("## vetdiff: {}", summary::outcome(report));
    let limit = options.max_bytes.unwrap_or(usize::MAX);
    let mut add = |block: String| {
        let block = terminal_safe(&block);
        let fits = page.len() + block.len() + CLOSING_BYTES <= limit;
        if fits {
            page.extend(["\n\n", &block]);
        }
        fits
    };
    add(prose(&summary::account(report)));
    let notes = summary::notes(report);
    let (important, details) =
        notes.split_at(notes.partition_point(|n| n.level != NoteLevel::Detail));
    let mut lost_notes = important.iter().filter(|one| !add(note(one))).count();
    lost_notes += usize::from(!super::overview::as_markdown(report).is_none_or(&mut add));
    let findings = report.findings.iter();
    let shown = findings
        .take_while(|one| add(finding(one, permalink(report, one, options))))
        .count();
    lost_notes += usize::from(!super::routes::as_markdown(report).is_none_or(&mut add));
    if shown > 0 && !details.is_empty() {
        add("---".to_owned());
    }
    lost_notes += details.iter().filter(|one| !add(note(one))).count();

    let lost = [
        (report.findings.len() - shown, "finding"),
        (lost_notes, "list"),
    ];
    let lost = lost.iter().filter(|(number, _)| *number > 0);
    let lost: Vec<String> = lost
        .map(|(number, noun)| summary::count(*number, noun))
        .collect();
    if !lost.is_empty() {
        let lost = lost.join(" and ");
        page +=
            &format!("\n\n**Left out for lack of room: {lost}.** The JSON report has everything.");
    }
    page + "\n"
}

/// What is gone is shown in a commit that has it, since the head may lack even its file.
fn permalink(report: &Report, finding: &Finding, options: Options) -> Option<String> {
    let (blobs, head) = options.permalink_base?.rsplit_once('/')?;
    let (commit, path, line, end_line) = match (&finding.removed, &report.change.base) {
        (Some(old), Some(base)) => (base.as_str(), &old.path, old.line, old.end_line),
        _ => (
            finding.commit.as_deref().unwrap_or(head),
            &finding.path,
            finding.line,
            finding.end_line,
        ),
    };
    let (commit, path) = (super::uri(commit), super::uri(path));
    Some(format!("{blobs}/{commit}/{path}#L{line}-L{end_line}"))
}

fn finding(finding: &Finding, permalink: Option<String>) -> String {
    let mut place = code_span(&format!("{}:{}", finding.path, finding.line));
    if let Some(url) = permalink {
        place = format!("[{place}]({url})");
    }
    let mut blocks = vec![
        format!("### {}: {}", finding.severity, prose(&finding.title)),
        format!("{place} · {}", labels(finding)),
        excerpt(finding),
        explanation(finding),
    ];
    blocks.extend(finding.fix.iter().map(|found| fix(found, &finding.id)));
    blocks.join("\n\n")
}

/// A finding to stand beside its code, so without its place, excerpt or fix.
pub fn comment(finding: &Finding) -> String {
    let (severity, title) = (finding.severity, prose(&finding.title));
    let (explanation, labels) = (explanation(finding), labels(finding));
    format!("**{severity}: {title}**\n\n{explanation}\n\n<sub>{labels}</sub>")
}

fn labels(finding: &Finding) -> String {
    format!(
        "{}{} · id {} · found by {}{}",
        code_span(&finding.rule),
        match finding.cwe {
            0 => String::new(),
            cwe => format!(" · CWE-{cwe}"),
        },
        code_span(&finding.id),
        prose(&summary::finders(finding)),
        if finding.blocking {
            " · **blocking**"
        } else {
            ""
        },
    )
}

fn excerpt(finding: &Finding) -> String {
    let code = shortened(&finding.excerpt, EXCERPT_CHARS);
    if finding.removed.is_some() {
        return fenced("diff", &signed('-', &code).collect::<Vec<_>>().join("\n"));
    }
    let extension = finding.path.rsplit_once('.').map_or("", |(_, last)| last);
    // Under some other names GitHub draws the block, or offers to commit it.
    let highlighted =
        "c cpp cs go java js json jsx kt php py rb rs sh sql toml ts tsx xml yaml yml";
    let language = highlighted.split(' ').find(|known| *known == extension);
    fenced(language.unwrap_or_default(), &code)
}

/// The message, the data's path, the caveats and the advice.
fn explanation(finding: &Finding) -> String {
    let mut blocks = vec![prose(&shortened(&finding.message, MESSAGE_CHARS))];
    let steps = finding.trace.iter().zip(1..).map(|(step, number)| {
        let place = code_span(&format!("{}:{}", step.path, step.line));
        format!("{number}. {place}: {}", prose(&step.note))
    });
    blocks.push(steps.collect::<Vec<_>>().join("\n"));
    blocks.extend(summary::caveats(finding).iter().map(|caveat| prose(caveat)));
    let rule = Rule::of(finding);
    blocks.extend((!rule.risk.is_empty()).then(|| format!("**Risk:** {}", prose(&rule.risk))));
    let advice = &rule.advice_for(&finding.path);
    if !advice.is_empty() {
        blocks.push(format!("**How to fix:** {}", prose(advice)));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn fix(fix: &Fix, id: &str) -> String {
    let lines: Vec<String> = signed('-', &fix.replaces)
        .chain(signed('+', &fix.text))
        .collect();
    let command = code_span(&format!("vetdiff fix {id}"));
    let diff = fenced("diff", &lines.join("\n"));
    format!("{diff}\n\n{command} applies this. {}", prose(&fix.checked))
}

fn signed(sign: char, code: &str) -> impl Iterator<Item = String> {
    code.lines().map(move |line| format!("{sign}{line}"))
}

/// One of the summary's notes. A list of details is folded away.
fn note(note: &Note) -> String {
    let item_line = |item: &summary::Item| {
        let place = item.place().map(|place| code_span(&place));
        let text = (!item.text.is_empty()).then(|| prose(&shortened(&item.text, ITEM_CHARS)));
        format!(
            "- {}",
            place.into_iter().chain(text).collect::<Vec<_>>().join(": ")
        )
    };
    let mut lines: Vec<String> = note.items.iter().take(NOTE_ITEMS).map(item_line).collect();
    if let rest @ 1.. = note.items.len().saturating_sub(NOTE_ITEMS) {
        lines.push(format!("- and {rest} more, which the JSON report lists"));
    }
    let (heading, list) = (&note.heading, lines.join("\n"));
    match (note.items.len(), note.level) {
        (0, _) => heading.clone(),
        (count, NoteLevel::Detail) => {
            format!("<details><summary>{heading}: {count}</summary>\n\n{list}\n\n</details>")
        }
        _ => format!("**{heading}**\n\n{list}"),
    }
}

/// A rule's vulnerable code and its safe twin.
pub fn example(example: &Example) -> String {
    let language = example.file.rsplit('.').next().unwrap_or_default();
    let block = |code: &str| fenced(language, code.trim_end());
    let (vulnerable, safe) = (block(&example.vulnerable), block(&example.safe));
    format!("Vulnerable:\n\n{vulnerable}\n\nSafe:\n\n{safe}")
}
