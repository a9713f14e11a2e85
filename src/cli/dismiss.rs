//! `vetdiff dismiss`

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;

use super::paths;
use crate::change::{Globs, Text, splice_lines};
use crate::config::{POLICY_FILE, SettingsFile, today};
use crate::memory::latest::Latest;
use crate::output::summary::count;
use crate::report::{Finding, Verdict, literal_glob};
use crate::words::single_spaced;
use crate::{output, secrets};

#[derive(clap::Args)]
pub struct Args {
    /// The ids of findings of the latest review
    #[arg(value_name = "ID", required_unless_present = "rule")]
    ids: Vec<String>,
    /// Every finding of this rule in the latest review; later ones are still reported
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    /// With --rule, only in this file or folder from the root, or those that match; may be repeated
    #[arg(long, value_name = "GLOB", requires = "rule")]
    include: Vec<String>,
    /// Why it is not a flaw, or why the risk is accepted
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The last day on which it holds, as YYYY-MM-DD, in UTC
    #[arg(long, value_name = "DATE", value_parser = future_date)]
    until: Option<Date>,
}

fn future_date(text: &str) -> Result<Date, String> {
    match text.trim().parse() {
        Ok(date) if date >= today() => Ok(date),
        Ok(_) => Err(format!("that day has passed; today is {}", today())),
        Err(_) => Err(format!("expected a date such as {}", today())),
    }
}

pub fn run(args: Args) -> Result<Verdict> {
    let reason = single_spaced(&args.reason);
    ensure!(
        !reason.is_empty(),
        "--reason is empty; say why, for whoever reads it later"
    );
    let reason = secrets::mask("", &reason).into_owned();
    let latest = Latest::load()?;
    let chosen = args.choose(&latest)?;

    let file = paths::on_disk(latest.root()?, POLICY_FILE)?;
    let stored = match std::fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => b"version = 1\n".to_vec(),
        read => read.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let text = Text::decode(&stored);
    let recorded = SettingsFile::parse_policy(&text)?.dismissal;
    let is_recorded = |finding: &&Finding| {
        recorded
            .iter()
            .any(|old| old.is_of(&finding.id) && old.lasts_until(args.until))
    };
    let (old, new): (Vec<&Finding>, Vec<&Finding>) = chosen.iter().partition(is_recorded);
    let already =
        |finding: &&Finding| format!("{} is already dismissed in {POLICY_FILE}.", finding.id);
    let mut lines: Vec<String> = old.iter().map(already).collect();
    if new.is_empty() {
        return super::say(&lines.join("\n"));
    }

    // Appending leaves every byte of the file as it was: comments, order and encoding.
    let entries: Vec<String> = new
        .iter()
        .map(|finding| entry(finding, &reason, args.until))
        .collect();
    let end = text.line_count() + 1;
    let updated = splice_lines(&stored, end..end, &entries.join("\n")).with_context(|| {
        format!("{POLICY_FILE} is not UTF-8, and the new entry needs that; save it as UTF-8")
    })?;
    SettingsFile::parse_policy(&Text::decode(&updated)).with_context(|| {
        format!("cannot add to {POLICY_FILE}; write its dismissals as [[dismissal]] tables")
    })?;
    output::write_whole(&file, &updated)?;

    let what = match new[..] {
        [only] => format!("{} ({} in {})", only.id, only.rule, only.path),
        _ => count(new.len(), "finding"),
    };
    let until = args
        .until
        .map(|date| format!(" until {date}"))
        .unwrap_or_default();
    lines.push(format!("Dismissed {what}{until}. Commit {POLICY_FILE} to make it hold for pushes and pull requests."));
    super::say(&lines.join("\n"))
}

impl Args {
    /// Each finding once. One id or rule that is wrong stops them all.
    fn choose(&self, latest: &Latest) -> Result<Vec<Finding>> {
        let named = self.ids.iter().map(|id| latest.find(id));
        let mut chosen: Vec<Finding> = named.collect::<Result<_>>()?;
        let is_included = self.included_paths(latest)?;
        for rule in &self.rule {
            let is_its = |place: &Finding| place.rule.eq_ignore_ascii_case(rule.trim());
            let places = latest.places().filter(is_its);
            let before = chosen.len();
            chosen.extend(places.filter(|place| is_included(&place.path)));
            let rules =
                BTreeSet::from_iter(latest.findings.iter().map(|finding| finding.rule.as_str()));
            ensure!(
                chosen.len() > before,
                "the latest review has no finding of `{rule}`{}; its rules are {}",
                if self.include.is_empty() {
                    ""
                } else {
                    " in those paths"
                },
                Vec::from_iter(rules).join(", ")
            );
        }
        let mut seen = BTreeSet::new();
        chosen.retain(|finding| seen.insert(finding.id.clone()));
        Ok(chosen)
    }

    /// A folder is taken as the report's counts name it: `old/` is not also `web/old/`, `[id]/` is no
    /// pattern, and `./` holds the files at the root. Whatever names no finding's place is a glob.
    fn included_paths(&self, latest: &Latest) -> Result<impl Fn(&str) -> bool> {
        let as_glob = |typed: &String| {
            let path = typed.trim_start_matches("./").trim_end_matches('/');
            let is_there = |finding: Finding| Path::new(&finding.path).starts_with(path);
            match latest.places().any(is_there) {
                true => format!("/{}", literal_glob(path)),
                false => typed.clone(),
            }
        };
        let (root, others): (Vec<_>, Vec<_>) =
            (self.include.iter()).partition(|typed| matches!(typed.as_str(), "./" | "."));
        let globs = Vec::from_iter(others.into_iter().map(as_glob));
        let globs = Globs::new(&globs).context("cannot use --include")?;
        Ok(move |path: &str| {
            self.include.is_empty()
                || !root.is_empty() && !path.contains('/')
                || globs.first_match(path).is_some()
        })
    }
}

fn entry(finding: &Finding, reason: &str, until: Option<Date>) -> String {
    let texts = [
        ("id", finding.id.as_str()),
        ("rule", &finding.rule),
        ("path", &finding.path),
        ("reason", reason),
    ];
    let mut lines = texts
        .map(|(key, value)| format!("{key} = {}", toml::Value::from(value)))
        .to_vec();
    lines.push(format!("date = {}", today()));
    lines.extend(until.map(|date| format!("until = {date}")));
    format!("\n[[dismissal]]\n{}", lines.join("\n"))
}
