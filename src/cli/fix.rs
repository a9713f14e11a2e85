//! `vetdiff fix`

use anyhow::{Context, Result};

use super::paths;
use crate::change::{Text, splice_lines};
use crate::memory::latest::Latest;
use crate::output::{self, sarif};
use crate::report::{Finding, Fix, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding of the latest review
    id: String,
}

pub fn run(args: Args) -> Result<Verdict> {
    let latest = Latest::load()?;
    let finding = &latest.find(&args.id)?;
    let (id, path) = (&finding.id, &finding.path);
    let fix = finding.fix.as_ref();
    let fix = fix.with_context(|| format!("no fix is offered for {id}; edit {path} yourself"))?;
    let file = paths::on_disk(latest.root()?, path)?;
    let stored = std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;

    let first = present_line(&stored, finding, fix).with_context(|| {
        format!("the flagged lines of {path} have changed since the review; run it again")
    })?;
    let lines = first..first + (fix.end_line - fix.line) + 1;
    let fixed = splice_lines(&stored, lines, &fix.text)
        .with_context(|| format!("{path} is not UTF-8, and the fix could garble its accented letters; save it as UTF-8 and review it again, or edit it yourself"))?;
    output::write_whole(&file, &fixed)?;
    super::say(&format!(
        "Fixed {id} at {path}:{first}. Read the edit, and run your tests."
    ))
}

/// Where the replaced lines are now: in their place, or moved together with what follows them.
fn present_line(stored: &[u8], finding: &Finding, fix: &Fix) -> Option<u32> {
    let text = Text::decode(stored);
    let extra_lines = fix.end_line.checked_sub(fix.line)?;
    let stands_at = |line: &u32| text.lines(*line..=line + extra_lines) == fix.replaces;
    if stands_at(&fix.line) {
        return Some(fix.line);
    }
    let hashes = (1..).zip(sarif::line_hashes(stored));
    let mut alike = hashes.filter(|(_, hash)| finding.line_hash.as_ref() == Some(hash));
    let (line, _): (u32, _) = alike.next()?;
    (line + fix.line)
        .checked_sub(finding.line)
        .filter(stands_at)
}
