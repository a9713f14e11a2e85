//! The event that started the workflow, reduced to what decides the review.

use anyhow::{Context, Result, bail};
use git2::Oid;
use serde_json::Value;

use crate::change::Text;
use crate::config::env;
use crate::github::pull::{PullRequest, commit_id, whole_id};

const DEPENDABOT: &str = "dependabot[bot]";

pub enum Event {
    PullRequest {
        pull: PullRequest,
        cause: Cause,
        /// GitHub has withheld the secrets, and most likely the right to write.
        restricted: bool,
    },
    /// Another workflow has finished, and this one follows with secrets.
    WorkflowRun(WorkflowRun),
    Push(Push),
    MergeGroup {
        base: Oid,
        head: Oid,
        pull_request: Option<u64>,
    },
    /// Any event, with a pull request named by `--pr`.
    Request(u64),
    /// A schedule, or a run started by hand.
    WholeTree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Commits,
    /// A review comment, which may be a dismissal, or a request to look again.
    Reply,
}

pub struct WorkflowRun {
    pub head: Oid,
    pub head_repository: Option<u64>,
    /// Empty for a fork.
    pub pull_requests: Vec<u64>,
    pub cause: Cause,
    /// The first workflow's run, if it reviewed these commits and failed.
    pub failed_run: Option<u64>,
}

pub struct Push {
    pub reference: String,
    pub default_branch: Option<String>,
    /// None for a new ref.
    pub before: Option<Oid>,
    /// None for a deleted ref.
    pub after: Option<Oid>,
    pub forced: bool,
    pub restricted: bool,
}

impl Event {
    pub fn read() -> Result<Self> {
        let name = env::var("GITHUB_EVENT_NAME").context(
            "`vetdiff action` runs inside GitHub Actions, and GITHUB_EVENT_NAME is not set; \
             elsewhere use `vetdiff review --pr N` and `vetdiff publish`",
        )?;
        let lacks =
            |field: &str| format!("the {name} event in GITHUB_EVENT_PATH has no usable {field}");
        let by_dependabot = env::var("GITHUB_ACTOR").as_deref() == Some(DEPENDABOT);
        Ok(match name.as_str() {
            "pull_request"
            | "pull_request_target"
            | "pull_request_review"
            | "pull_request_review_comment" => {
                let mut payload = payload()?;
                let number = payload["number"].clone();
                if let Some(Value::Object(pull)) = payload.get_mut("pull_request") {
                    pull.entry("number").or_insert(number);
                }
                let pull = PullRequest::from_json(&payload["pull_request"]);
                let pull = pull.with_context(|| lacks("pull_request"))?;
                Self::PullRequest {
                    cause: cause(&name),
                    restricted: (pull.from_fork && name != "pull_request_target")
                        || by_dependabot
                        || pull.author == DEPENDABOT,
                    pull,
                }
            }
            "workflow_run" => {
                let run = workflow_run(&payload()?["workflow_run"]);
                Self::WorkflowRun(run.with_context(|| lacks("workflow_run.head_sha"))?)
            }
            "push" => Self::Push(push(&payload()?, by_dependabot).with_context(|| lacks("after"))?),
            "merge_group" => {
                merge_group(&payload()?["merge_group"]).with_context(|| lacks("merge_group"))?
            }
            "schedule" | "workflow_dispatch" => Self::WholeTree,
            _ => bail!(
                "vetdiff does not know what to review on the `{name}` event; use pull_request, \
                 pull_request_review_comment, push, merge_group, workflow_run, schedule or \
                 workflow_dispatch, or name a pull request with --pr N"
            ),
        })
    }
}

/// The commit that the runner checked out for this event.
pub fn runner_commit() -> Option<Oid> {
    whole_id(&env::var("GITHUB_SHA")?)
}

/// The workflow run that this job is a part of.
pub fn run_id() -> Option<u64> {
    env::var("GITHUB_RUN_ID")?.parse().ok()
}

fn payload() -> Result<Value> {
    let path = env::var("GITHUB_EVENT_PATH").context("GITHUB_EVENT_PATH is not set")?;
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read the event in {path}"))?;
    serde_json::from_str(Text::decode(&bytes).as_str())
        .with_context(|| format!("the event in {path} is not JSON"))
}

fn cause(event_name: &str) -> Cause {
    match event_name.starts_with("pull_request_review") {
        true => Cause::Reply,
        false => Cause::Commits,
    }
}

fn workflow_run(run: &Value) -> Option<WorkflowRun> {
    let cause = cause(run["event"].as_str().unwrap_or_default());
    let pulls = run["pull_requests"].as_array().into_iter().flatten();
    let failed = cause == Cause::Commits && run["conclusion"] == "failure";
    Some(WorkflowRun {
        head: commit_id(&run["head_sha"])?,
        // After a review, GitHub may name the base's repository here.
        head_repository: run["head_repository"]["id"]
            .as_u64()
            .filter(|_| cause == Cause::Commits),
        pull_requests: pulls.filter_map(|pull| pull["number"].as_u64()).collect(),
        cause,
        failed_run: run["id"].as_u64().filter(|_| failed),
    })
}

fn push(payload: &Value, restricted: bool) -> Option<Push> {
    let is_zero = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte == b'0');
    let deleted = payload["deleted"] == true || payload["after"].as_str().is_some_and(is_zero);
    let reference = payload["ref"].as_str().map(str::to_owned);
    let default_branch = payload["repository"]["default_branch"].as_str();
    // For an annotated tag, `after` is the tag and not its commit.
    let commit = commit_id(&payload["head_commit"]["id"]).or_else(|| commit_id(&payload["after"]));
    Some(Push {
        reference: reference
            .or_else(|| env::var("GITHUB_REF"))
            .unwrap_or_default(),
        default_branch: default_branch.map(|name| format!("refs/heads/{name}")),
        before: commit_id(&payload["before"]),
        after: if deleted { None } else { Some(commit?) },
        forced: payload["forced"] == true,
        restricted,
    })
}

/// The only trace of the pull request is the ref's name: `gh-readonly-queue/main/pr-12-BASE`.
fn merge_group(group: &Value) -> Option<Event> {
    let reference = group["head_ref"].as_str().map(str::to_owned);
    let number = reference
        .or_else(|| env::var("GITHUB_REF"))
        .and_then(|name| {
            let (_, last) = name.rsplit_once("/pr-")?;
            last.split('-').next()?.parse().ok()
        });
    Some(Event::MergeGroup {
        base: commit_id(&group["base_sha"])?,
        head: commit_id(&group["head_sha"])?,
        pull_request: number,
    })
}
