//! One report for a whole push, and what to tell the person who pushes.

use std::time::Instant;

use anyhow::{Context, Result};

use super::Push;
use super::outgoing::{Outgoing, Range};
use crate::change::{PolicySource, Repo, Selection, Sides, Snapshot};
use crate::config::{Caller, Flags, Settings};
use crate::interrupt;
use crate::output::summary::count;
use crate::progress::Observer;
use crate::report::{Report, Status, Subject, Verdict};
use crate::review::{MODEL_NOT_ASKED, Policy, Request, Review};
use crate::words::first_few;

/// How many refs or commands are spelled out.
const MAX_NAMED: usize = 3;

pub struct Outcome {
    pub report: Report,
    /// The commands that review what was left.
    unfinished: Vec<String>,
}

pub fn review_push(
    repo: &Repo,
    push: &Push,
    flags: &Flags,
    progress: &Observer,
) -> Result<Outcome> {
    let started = Instant::now();
    let outgoing = Outgoing::of(repo, push).context("cannot tell which commits are new")?;
    let settings = settings_for(repo, &outgoing, flags)?;
    let run = Run {
        repo,
        outgoing: &outgoing,
        settings: &settings,
        deadline: started + settings.deadline,
        progress,
    };
    // With several refs, run the local checks on all first: if any blocks, the model is not needed.
    if let (Some(model), [_, _, ..]) = (&settings.model, &outgoing.ranges[..]) {
        let local_flags = Flags {
            no_model: true,
            ..flags.clone()
        };
        let mut local = run.all_ranges(&local_flags)?;
        if local.report.verdict() == Verdict::Fail {
            local.report.model = Some(model.name.clone());
            local.report.note_unread_code();
            local.report.warnings.push(MODEL_NOT_ASKED.to_owned());
            return Ok(local);
        }
    }
    run.all_ranges(flags)
}

/// The deadline and the handling of an incomplete review hold for the whole push. They come from
/// its last ref; each ref's findings are judged by the policy that applies to that ref.
fn settings_for(repo: &Repo, outgoing: &Outgoing, flags: &Flags) -> Result<Settings> {
    if let Some(range) = outgoing.ranges.last() {
        let policy = Policy::for_review(Some(repo), &sides_of(repo, range)?, flags)?;
        return policy.settings(flags, Caller::Hook);
    }
    // With no new commit, a broken policy is no reason to stop the push.
    let checked_out = repo.sides(&Selection::All("HEAD".to_owned()));
    let policy = checked_out.and_then(|sides| Policy::for_review(Some(repo), &sides, flags));
    policy.unwrap_or_default().settings(flags, Caller::Hook)
}

fn sides_of(repo: &Repo, range: &Range) -> Result<Sides> {
    let (base, head) = (range.base(repo.git()), range.head);
    let mut sides = repo.sides(&Selection::Between { base, head })?;
    sides.policy = match &range.policy {
        Some(target) => repo.policy_source(target, head)?,
        None => PolicySource::at("the remote", &Snapshot::empty()),
    };
    Ok(sides)
}

struct Run<'a> {
    repo: &'a Repo,
    outgoing: &'a Outgoing,
    settings: &'a Settings,
    deadline: Instant,
    progress: &'a Observer,
}

impl Run<'_> {
    fn all_ranges(&self, flags: &Flags) -> Result<Outcome> {
        let Outgoing {
            ranges,
            problems,
            warnings,
        } = self.outgoing;
        let mut report = Report::new(self.subject(), self.settings.gate);
        report.warnings.clone_from(warnings);
        problems
            .iter()
            .for_each(|problem| report.add_problem(problem.clone()));
        let mut unfinished = Vec::new();
        for (index, range) in ranges.iter().enumerate() {
            if index > 0 && (Instant::now() >= self.deadline || interrupt::requested()) {
                let left = &ranges[index..];
                let cause = match interrupt::requested() {
                    true => "the review was interrupted",
                    false => "the deadline passed",
                };
                report.add_problem(format!("{cause} before the turn of {}", names(left)));
                unfinished.extend(left.iter().map(Range::review_command));
                break;
            }
            let part = self.one_range(range, flags)?;
            // The same command would leave the same code unread.
            if part.failures().next().is_some() {
                unfinished.push(range.review_command());
            }
            report.absorb(part);
        }
        Ok(Outcome { report, unfinished })
    }

    fn one_range(&self, range: &Range, flags: &Flags) -> Result<Report> {
        let mut sides = sides_of(self.repo, range)?;
        sides.commits = (self.repo).listed_commits(range.commits.iter().rev().copied().collect());
        let mut review = Review::prepare(Request {
            repo: Some(self.repo),
            sides,
            paths: Vec::new(),
            flags,
            caller: Caller::Hook,
        })?;
        review.deadline = self.deadline;
        review.run(self.progress)
    }

    fn subject(&self) -> Subject {
        let ranges = &self.outgoing.ranges;
        let commits = count(
            ranges.iter().map(|range| range.commits.len()).sum(),
            "new commit",
        );
        let only = ranges.first().filter(|_| ranges.len() == 1);
        let base = only.filter(|range| range.boundary.len() == 1);
        Subject {
            base: base.map(|range| range.boundary[0].to_string()),
            head: only.map(|range| range.head.to_string()),
            description: match ranges.is_empty() {
                true => "this push, which has no new commit".to_owned(),
                false => format!("the push of {} ({commits})", names(ranges)),
            },
            ..Subject::default()
        }
    }
}

fn names(ranges: &[Range]) -> String {
    first_few(ranges.iter().map(|range| &range.name), MAX_NAMED)
}

impl Outcome {
    /// What happens to the push and what to do next. Empty when it is simply clean.
    pub fn advice(&self, verdict: Verdict) -> String {
        let mut lines = match (verdict, self.report.status) {
            (Verdict::Pass, Status::Complete) => return String::new(),
            (Verdict::Fail, _) => self.advice_for_findings(),
            (Verdict::Incomplete, _) => self.advice_for_incomplete("The push is stopped"),
            (Verdict::Pass, _) => self.advice_for_incomplete("The push goes ahead"),
        };
        if verdict != Verdict::Pass {
            lines.push("  To bypass the hook: git push --no-verify".to_owned());
        }
        format!("\n{}\n", lines.join("\n"))
    }

    fn advice_for_findings(&self) -> Vec<String> {
        let blocking: Vec<_> = self.report.findings.iter().filter(|f| f.blocking).collect();
        let id = match blocking[..] {
            [only] => only.id.as_str(),
            _ => "ID",
        };
        let mut lines = vec![
            format!(
                "The push is stopped by {}.",
                count(blocking.len(), "finding")
            ),
            "  To fix it: change the code, commit, and push again".to_owned(),
        ];
        if blocking.iter().any(|finding| finding.is_secret()) {
            let rewrite = "  A secret must leave the commit that added it: git commit --amend, or git rebase -i";
            lines.push(rewrite.to_owned());
        }
        lines.push(format!(
            "  To dismiss a false alarm: vetdiff dismiss {id} --reason \"…\", then commit .vetdiff.toml"
        ));
        lines
    }

    fn advice_for_incomplete(&self, outcome: &str) -> Vec<String> {
        let mut lines = vec![format!("{outcome}, and the review is incomplete.")];
        let commands = self.unfinished.iter().take(MAX_NAMED);
        lines.extend(commands.map(|command| format!("  To finish the review: {command}")));
        if let rest @ 1.. = self.unfinished.len().saturating_sub(MAX_NAMED) {
            lines.push(format!("  and likewise for {}", count(rest, "more ref")));
        }
        if self.report.unread_code().next().is_some() {
            let install = "vetdiff hook install --model NAME --base-url URL";
            lines.push(format!("  To have a model read all the code: {install}"));
        }
        lines
    }
}
