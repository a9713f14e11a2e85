//! From an event to a plan: which commits to review, with which reviewers, and where the report goes.

use anyhow::{Result, bail};
use git2::Oid;

use super::Options;
use super::event::{Cause, Event, Push, WorkflowRun, run_id, runner_commit};
use crate::change::{Sides, is_trunk};
use crate::config::env;
use crate::github::Client;
use crate::github::history::{History, Wanted};
use crate::github::pull::PullRequest;

pub struct Plan {
    pub sides: Sides,
    pub audience: Audience,
    pub may_use_model: bool,
    /// GitHub has withheld the secrets, and most likely the right to write.
    pub restricted: bool,
    /// The change comes from a fork, so the dismissals that it adds do not count.
    pub from_fork: bool,
}

pub enum Audience {
    PullRequest(PullRequest, Check),
    /// A merge queue. The pull request's dismissals count, and nothing is posted.
    Queue(Option<PullRequest>),
    Branch {
        reference: String,
        /// The pushed commit, if it may be where a pull request was merged.
        merge: Option<Oid>,
    },
}

/// How the verdict reaches the pull request's checks.
#[derive(Clone, Copy)]
pub struct Check {
    pub cause: Cause,
    /// This job does not run on the pull request's head, so the verdict needs a commit status.
    pub detached: bool,
    /// The run whose failure a dismissal would have to undo: this one, or the one that it follows.
    pub run: Option<u64>,
}

pub enum Planned {
    Review(Box<Plan>),
    Nothing(&'static str),
}

pub struct Planner<'a> {
    pub client: &'a Client,
    pub history: History<'a>,
    pub options: &'a Options,
}

impl Planner<'_> {
    pub fn plan(&self, event: Event) -> Result<Planned> {
        let plan = match event {
            Event::PullRequest {
                mut pull,
                cause,
                restricted,
            } => {
                pull.base = self.base_of_test_merge(&pull).unwrap_or(pull.base);
                let run = run_id().filter(|_| cause == Cause::Commits);
                let plan = self.pull_request(
                    pull,
                    Check {
                        cause,
                        detached: false,
                        run,
                    },
                )?;
                Plan { restricted, ..plan }
            }
            Event::Request(number) => {
                let check = Check {
                    cause: Cause::Reply,
                    detached: false,
                    run: None,
                };
                self.pull_request(PullRequest::get(self.client, number)?, check)?
            }
            Event::WorkflowRun(run) => match self.pull_request_of(&run)? {
                Some(pull) => {
                    let check = Check {
                        cause: run.cause,
                        detached: true,
                        run: run.failed_run,
                    };
                    self.pull_request(pull, check)?
                }
                None => {
                    return Ok(Planned::Nothing(
                        "no open pull request is at that run's commit any more",
                    ));
                }
            },
            Event::Push(push) => match push.after {
                Some(after) => self.push(push, after)?,
                None => return Ok(Planned::Nothing("this push only deletes a ref")),
            },
            Event::MergeGroup {
                base,
                head,
                pull_request,
            } => self.queue(base, head, pull_request)?,
            Event::WholeTree => {
                let commit =
                    runner_commit().map_or_else(|| self.history.repo.resolve("HEAD"), Ok)?;
                self.baseline(commit, env::var("GITHUB_REF").unwrap_or_default())?
            }
        };
        Ok(Planned::Review(Box::new(plan)))
    }

    fn pull_request(&self, pull: PullRequest, check: Check) -> Result<Plan> {
        Ok(Plan {
            from_fork: pull.from_fork,
            ..Plan::new(
                self.history.pull_request_sides(&pull)?,
                Audience::PullRequest(pull, check),
            )
        })
    }

    /// The payload's `base.sha` can lag behind the branch; the test merge's first parent does not.
    fn base_of_test_merge(&self, pull: &PullRequest) -> Option<Oid> {
        let is_test_merge = env::var("GITHUB_REF")? == format!("refs/pull/{}/merge", pull.number);
        match self
            .history
            .parents(runner_commit().filter(|_| is_test_merge)?)[..]
        {
            [base, head] if head == pull.head => Some(base),
            _ => None,
        }
    }

    /// Nothing is taken from the first workflow's artifacts, which the pull request controls.
    fn pull_request_of(&self, run: &WorkflowRun) -> Result<Option<PullRequest>> {
        // The list may also name a pull request of another repository, whose number means nothing here.
        let named = run.pull_requests.iter();
        let mut named = named.filter_map(|number| PullRequest::get(self.client, *number).ok());
        match named.find(|pull| pull.head == run.head) {
            Some(pull) => Ok(Some(pull)),
            None => PullRequest::open_at(self.client, run.head, run.head_repository),
        }
    }

    fn push(&self, push: Push, after: Oid) -> Result<Plan> {
        let default_branch = push
            .default_branch
            .or_else(|| self.history.default_branch());
        let to_default = default_branch.as_ref() == Some(&push.reference);
        if self.options.code_scanning && to_default {
            return self.baseline(after, push.reference);
        }
        let pushed = || Wanted {
            id: after,
            reference: Some(push.reference.clone()),
        };
        self.history.fetch_missing(&[pushed()])?;
        let merge_base_with = |before: Oid| self.history.merge_base(before.into(), pushed());
        let since_before = match (push.before, push.forced, to_default) {
            (Some(before), false, true) => merge_base_with(before)?,
            (Some(before), false, false) => merge_base_with(before)?.filter(|base| *base == before),
            // The tip that was overwritten may be gone. Then every file counts as new.
            (Some(before), true, true) => merge_base_with(before).ok().flatten(),
            // After a rebase, the commits since the old tip would include the default branch's.
            (Some(_), true, false) | (None, ..) => None,
        };
        let is_trunk = is_trunk(push.reference.trim_start_matches("refs/heads/"));
        let sides = match (since_before, default_branch) {
            (base, _) if to_default => self.history.sides(base, after, base.and(push.before))?,
            (Some(base), name) if is_trunk || name.is_none() => {
                self.history.sides(Some(base), after, None)?
            }
            (_, None) => bail!("cannot tell which branch is the default one"),
            // What earlier pushes to the branch did to the policy is not merged either.
            (base, Some(name)) => {
                let default = self.history.tip(&name)?;
                let target = default.id;
                let fork_point = self.history.merge_base(default, pushed())?;
                let mut sides = self
                    .history
                    .sides(base.or(fork_point), after, Some(target))?;
                sides.policy.fork_point = self.history.snapshot(fork_point.unwrap_or(target))?;
                sides
            }
        };
        let audience = Audience::Branch {
            reference: push.reference,
            merge: to_default.then_some(after),
        };
        Ok(Plan {
            restricted: push.restricted,
            ..Plan::new(sides, audience)
        })
    }

    /// Each entry had its model review as a pull request. Asking again could give another result.
    fn queue(&self, base: Oid, head: Oid, number: Option<u64>) -> Result<Plan> {
        self.history.fetch_missing(&[base.into(), head.into()])?;
        let mut sides = self.history.sides(Some(base), head, Some(base))?;
        let pull = number
            .map(|number| PullRequest::get(self.client, number))
            .transpose();
        let pull = pull.unwrap_or_else(|error| {
            sides
                .warnings
                .push(format!("dismissals by reply were not read: {error:#}"));
            None
        });
        Ok(Plan {
            may_use_model: false,
            from_fork: pull.as_ref().is_some_and(|pull| pull.from_fork),
            ..Plan::new(sides, Audience::Queue(pull))
        })
    }

    fn baseline(&self, commit: Oid, reference: String) -> Result<Plan> {
        self.history.fetch_missing(&[commit.into()])?;
        let audience = Audience::Branch {
            reference,
            merge: None,
        };
        Ok(Plan {
            may_use_model: self.options.baseline_model,
            ..Plan::new(self.history.whole_tree(commit)?, audience)
        })
    }
}

impl Plan {
    fn new(sides: Sides, audience: Audience) -> Self {
        Self {
            sides,
            audience,
            may_use_model: true,
            restricted: false,
            from_fork: false,
        }
    }
}
