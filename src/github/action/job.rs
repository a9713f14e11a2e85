//! Carrying out a plan: the review, and then its report to every place that should have it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Options;
use super::check::Status;
use super::event::Cause;
use super::plan::{Audience, Check, Plan};
use super::runner::{Level, Runner};
use crate::change::Repo;
use crate::config::{Caller, Settings};
use crate::github::Client;
use crate::github::comments::{Context, Discussion, FailedRun};
use crate::github::delivery::Delivery;
use crate::github::error::Error;
use crate::github::publish::ensure_whole;
use crate::github::pull::PullRequest;
use crate::interrupt;
use crate::output::Destinations;
use crate::progress::Observer;
use crate::report::{self, Origin, Report, Verdict};
use crate::review::{Request, Review};

pub struct Job<'a> {
    pub client: &'a Client,
    pub options: &'a Options,
    pub runner: &'a Runner,
    pub plan: &'a Plan,
}

impl<'a> Job<'a> {
    pub fn review(&self, repo: &Repo, observer: &Observer) -> Result<(Report, Settings)> {
        let mut flags = self.options.flags.clone();
        flags.no_model |= !self.plan.may_use_model;
        flags.no_analysis &= self.plan.may_use_model;
        let mut review = Review::prepare(Request {
            repo: Some(repo),
            sides: self.plan.sides.clone(),
            paths: Vec::new(),
            flags: &flags,
            caller: Caller::Command,
        })?;
        if let Some(path) = &self.options.saved_report {
            return Ok((self.saved_report(path)?, review.settings));
        }

        let settings = &mut review.settings;
        settings.change_may_dismiss &= !self.plan.from_fork;
        let is_withheld = match &settings.model {
            Some(model) => model.api_key.is_none(),
            // A fork gets no variables either, so its run cannot tell whether the repository names one.
            None => self.plan.from_fork && !flags.no_model,
        };
        if self.plan.restricted && is_withheld {
            (settings.model, settings.use_analysis) = (None, true);
            review.model_withheld = true;
            review.warnings.push(
                "no model ran, so this review is partial: GitHub keeps secrets from forks and from \
                 Dependabot, and variables from forks. A `workflow_run` workflow can ask one"
                    .to_owned(),
            );
        }
        review.shard = self.options.shard;
        Ok((review.run(observer)?, review.settings))
    }

    fn saved_report(&self, path: &Path) -> Result<Report> {
        let mut report = Report::load(path)?;
        ensure_whole(&report)?;
        let (due, found) = (&self.plan.sides.subject, &report.change);
        ensure!(
            (&due.base, &due.head) == (&found.base, &found.head),
            "{} is a report of other commits than this event's; make it in the same workflow run",
            path.display()
        );
        let (flags, saved) = (&self.options.flags, report.gate);
        report.apply_gate(saved.overridden(
            flags.fail_on,
            flags.on_incomplete,
            flags.advisory_model,
        ));
        Ok(report)
    }

    /// The report is on disk and in the log before anything is sent.
    pub fn deliver(
        &self,
        mut report: Report,
        author_may_dismiss: bool,
        to: &Destinations,
    ) -> Verdict {
        let mut delivery = Delivery::new(self.client, &self.options.category, self.plan.restricted);
        let mut discussion = None;
        match &self.plan.audience {
            Audience::PullRequest(pull, _) if self.options.comments => {
                discussion = Some(delivery.read_discussion(
                    pull,
                    &mut report,
                    self.context(),
                    author_may_dismiss,
                ));
            }
            _ => self.apply_reply_dismissals(&delivery, &mut report, author_may_dismiss),
        }
        if let Err(error) = to.write(&report) {
            delivery.failures.push(format!("{error:#}"));
        }

        let mut commented = false;
        if ensure_whole(&report).is_err() {
            delivery
                .done
                .push("a shard publishes nothing; that is left to the merged report".to_owned());
        } else if interrupt::requested() {
            delivery
                .remarks
                .push("nothing was published: the job was cancelled".to_owned());
        } else {
            match &self.plan.audience {
                Audience::PullRequest(pull, check) => {
                    commented = self.publish_to_pull_request(
                        &mut delivery,
                        discussion,
                        &report,
                        pull,
                        *check,
                    );
                }
                Audience::Branch { reference, .. } if self.options.code_scanning => {
                    delivery.upload(&report, reference);
                }
                Audience::Branch { .. } | Audience::Queue(_) => {}
            }
        }
        self.publish_to_runner(&mut delivery, &report, commented);
        match report.verdict() {
            Verdict::Pass if !delivery.failures.is_empty() => Verdict::Incomplete,
            verdict => verdict,
        }
    }

    fn context(&self) -> Context<'a> {
        Context {
            head: Some(&self.plan.sides.head),
            spans_pull_request: true,
        }
    }

    /// A dismissal by reply still holds in the queue, and for the push that merges its pull request.
    fn apply_reply_dismissals(
        &self,
        delivery: &Delivery<'_>,
        report: &mut Report,
        author_may_dismiss: bool,
    ) {
        if report.findings.is_empty() {
            return;
        }
        let pulls = match &self.plan.audience {
            Audience::PullRequest(pull, _) | Audience::Queue(Some(pull)) => vec![pull.clone()],
            // Many workflows give a push no right to read pull requests, and need none.
            Audience::Branch {
                merge: Some(commit),
                ..
            } if self.client.remote.token.is_some() => {
                PullRequest::merged_as(self.client, *commit).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        for pull in &pulls {
            if let Err(error) =
                delivery.read_discussion(pull, report, self.context(), author_may_dismiss)
            {
                report
                    .warnings
                    .push(format!("dismissals by reply were not read: {error}"));
            }
        }
    }

    /// Returns whether the findings have comments.
    fn publish_to_pull_request(
        &self,
        delivery: &mut Delivery<'_>,
        discussion: Option<Result<Discussion<'_>, Error>>,
        report: &Report,
        pull: &PullRequest,
        check: Check,
    ) -> bool {
        let sets_status = check.detached || check.cause == Cause::Reply;
        if discussion.is_none() && !self.options.code_scanning && !sets_status {
            return false;
        }
        let newer = pull.newer_head(self.client);
        match delivery.attempt("read the pull request", "`pull-requests: write`", newer) {
            Some(None) => {}
            Some(Some(newer)) => {
                let remark = format!(
                    "nothing was posted: {newer:.7} has superseded {:.7}",
                    pull.head
                );
                delivery.remarks.push(remark);
                return false;
            }
            None => return false,
        }

        let failed_run = match check.cause {
            Cause::Reply => FailedRun::AsRecorded,
            Cause::Commits => FailedRun::Is(
                check
                    .run
                    .filter(|_| check.detached || report.verdict() != Verdict::Pass),
            ),
        };
        let published =
            discussion.and_then(|d| delivery.comment(d, report, self.context(), failed_run));
        if self.options.code_scanning {
            delivery.upload(report, &format!("refs/pull/{}/head", pull.number));
        }
        if sets_status {
            let outcome = Status::of(report).set(self.client, pull.head, &self.options.category);
            // After a reply the status is optional, so a missing permission is no failure.
            if check.detached {
                delivery.attempt("set the commit's status", "`statuses: write`", outcome);
            }
        }
        if let (Cause::Reply, Verdict::Pass) = (check.cause, report.verdict())
            && let Some(run) = published
                .as_ref()
                .and_then(|published| published.failed_run)
        {
            self.rerun(delivery, run);
        }
        published.is_some()
    }

    fn rerun(&self, delivery: &mut Delivery<'_>, run: u64) {
        match self.client.rerun_failed_jobs(run) {
            Ok(()) => {
                let done = format!("started run {run} again, to replace its failed check");
                delivery.done.push(done);
            }
            Err(error) => delivery.remarks.push(format!(
                "the review passes now, but its failed run {run} was not started again ({error}); \
                 re-run it by hand, or give the job `actions: write`"
            )),
        }
    }

    fn publish_to_runner(&self, delivery: &mut Delivery<'_>, report: &Report, commented: bool) {
        let head = report.change.head.as_deref().unwrap_or_default();
        let permalinks = self.client.remote.page(&format!("blob/{head}"));
        let notes = [&delivery.failures[..], &delivery.remarks[..]].concat();
        let written = [
            self.runner.summarise(report, &permalinks, &notes),
            self.runner.set_outputs(&self.outputs(report)),
        ];
        let errors = written.into_iter().filter_map(Result::err);
        delivery
            .failures
            .extend(errors.map(|error| format!("{error:#}")));

        // Only the first ten of a level are shown, so these go before the findings.
        delivery
            .failures
            .iter()
            .for_each(|failure| self.runner.say(Level::Error, failure));
        delivery
            .remarks
            .iter()
            .for_each(|remark| self.runner.say(Level::Notice, remark));
        if ensure_whole(report).is_ok() {
            self.runner.annotate(report, commented);
        }
        delivery.done.iter().for_each(|step| self.runner.log(step));
    }

    fn outputs(&self, report: &Report) -> [(&'static str, String); 6] {
        let findings = report
            .findings
            .iter()
            .filter(|f| f.origin == Origin::Introduced);
        let path = |path: &Option<PathBuf>| path.clone().unwrap_or_default().display().to_string();
        let status = match report.status {
            report::Status::Complete => "complete",
            report::Status::Incomplete => "incomplete",
        };
        [
            ("status", status.to_owned()),
            ("findings", findings.clone().count().to_string()),
            (
                "blocking",
                findings.filter(|f| f.blocking).count().to_string(),
            ),
            ("dismissed", report.dismissed.len().to_string()),
            ("json", path(&self.options.output.json)),
            ("sarif", path(&self.options.output.sarif)),
        ]
    }
}
