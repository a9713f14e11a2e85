//! What a job tells its runner: annotations, the step's summary and its outputs.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};

use crate::config::env;
use crate::output::markdown::{self, Options, prose};
use crate::output::{self, summary, terminal_safe};
use crate::report::{Finding, Origin, Report, Verdict};
use crate::words::shortened;

/// A job shows no more than this many.
const MAX_ANNOTATIONS: usize = 50;
const MAX_MESSAGE_CHARS: usize = 4000;
/// A summary past 1 MiB is dropped whole.
const MAX_SUMMARY_BYTES: usize = 900_000;

#[derive(Clone, Copy)]
pub enum Level {
    Error,
    Warning,
    Notice,
}

pub struct Runner {
    /// Standard output holds a report for a program, so commands go to standard error.
    pub keep_stdout_clean: bool,
}

impl Runner {
    pub fn say(&self, level: Level, message: &str) {
        self.command(level, &[("title", "vetdiff".to_owned())], message);
    }

    pub fn log(&self, message: &str) {
        output::eprint(&terminal_safe(&format!("vetdiff: {message}\n")));
    }

    /// Findings that do not block are left out when they have comments, so as not to show twice.
    pub fn annotate(&self, report: &Report, commented: bool) {
        if !report.problems.is_empty() || report.verdict() == Verdict::Incomplete {
            let level = match report.verdict() {
                Verdict::Pass => Level::Warning,
                _ => Level::Error,
            };
            self.say(
                level,
                &format!("The review is incomplete: {}", report.problems.join("; ")),
            );
        }
        let is_annotated =
            |f: &&Finding| f.origin == Origin::Introduced && (f.blocking || !commented);
        for finding in report
            .findings
            .iter()
            .filter(is_annotated)
            .take(MAX_ANNOTATIONS)
        {
            let Finding {
                severity,
                title,
                rule,
                id,
                ..
            } = finding;
            let properties = [
                ("file", finding.path.clone()),
                ("line", finding.line.to_string()),
                ("endLine", finding.end_line.to_string()),
                (
                    "title",
                    format!("{severity}: {}", finding.titled(&shortened(title, 200))),
                ),
            ];
            let level = if finding.blocking {
                Level::Error
            } else {
                Level::Warning
            };
            let mut lines = vec![shortened(&finding.message, MAX_MESSAGE_CHARS / 2)];
            lines.extend(
                summary::caveats(finding)
                    .iter()
                    .map(|text| shortened(text, 400)),
            );
            lines.push(format!("{rule}, id {id}"));
            // The head's file has other code on that line, if it has the file at all.
            let mut properties = &properties[..];
            if finding.commit.is_some() {
                lines.insert(0, format!("{}:{}", finding.path, finding.line));
                properties = &properties[properties.len() - 1..];
            }
            self.command(level, properties, &lines.join("\n"));
        }
    }

    pub fn summarise(&self, report: &Report, permalink_base: &str, notes: &[String]) -> Result<()> {
        let options = Options {
            permalink_base: Some(permalink_base),
            max_bytes: Some(MAX_SUMMARY_BYTES),
        };
        let mut page = markdown::render_with(report, options);
        for note in notes {
            page += &format!("\n> {}\n", prose(&shortened(note, MAX_MESSAGE_CHARS)));
        }
        append("GITHUB_STEP_SUMMARY", &page)
    }

    /// The values are counts, fixed words and the job's own paths; a line break would add an output.
    pub fn set_outputs(&self, outputs: &[(&str, String)]) -> Result<()> {
        let line = |(name, value): &(&str, String)| {
            format!("{name}={}\n", value.replace(['\r', '\n'], " "))
        };
        append(
            "GITHUB_OUTPUT",
            &outputs.iter().map(line).collect::<String>(),
        )
    }

    fn command(&self, level: Level, properties: &[(&str, String)], message: &str) {
        let level = match level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Notice => "notice",
        };
        let property = |(name, value): &(&str, String)| {
            format!(
                "{name}={}",
                escape(value).replace(':', "%3A").replace(',', "%2C")
            )
        };
        let properties: Vec<String> = properties.iter().map(property).collect();
        let message = escape(&shortened(message, MAX_MESSAGE_CHARS));
        let line = format!("::{level} {}::{message}\n", properties.join(","));
        match self.keep_stdout_clean {
            true => output::eprint(&line),
            // The same text is in the report and the summary.
            false => drop(output::print(&line)),
        }
    }
}

/// `terminal_safe` has already spelled out every carriage return.
fn escape(text: &str) -> String {
    terminal_safe(text).replace('%', "%25").replace('\n', "%0A")
}

fn append(variable: &str, text: &str) -> Result<()> {
    let Some(path) = env::var(variable) else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {variable} ({path})"))
}
