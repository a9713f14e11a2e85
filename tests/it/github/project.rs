//! A project on the fake GitHub: a developer's clone, and jobs that start as a runner starts them.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::github::{FakeGitHub, NUMBER, REPOSITORY, TOKEN};
use crate::support::{Run, TestRepo};

pub const HEADER: &str = "import os\nfrom flask import Flask, request\n\napp = Flask(__name__)\n";
/// A blocking finding on its fifth line.
pub const PING: &str =
    "\n\n@app.route('/ping')\ndef ping():\n    os.system('ping ' + request.args['host'])\n";
pub const SAFE_PING: &str =
    "\n\n@app.route('/ping')\ndef ping():\n    os.system('ping localhost')\n";
/// Another, also on its fifth line.
pub const CALC: &str = "\n\n@app.route('/calc')\ndef calc():\n    eval(request.args['sum'])\n";

pub fn many_flaws(count: usize) -> String {
    (0..count)
        .map(|n| PING.replace("ping", &format!("ping{n}")))
        .collect()
}

pub struct Project {
    pub clone: TestRepo,
    pub origin: TestRepo,
    pub github: FakeGitHub,
    runs: Cell<u64>,
}

pub struct Job {
    pub checkout: TestRepo,
    pub run_id: u64,
    pub variables: BTreeMap<String, String>,
}

impl Project {
    /// `main` holds these files, and the clone is on a new branch `feature`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let clone = TestRepo::with(files);
        let origin = clone.at(clone.outside("origin.git"));
        clone.git(&["clone", "-q", "--bare", ".", origin.root.to_str().unwrap()]);
        clone.git(&["remote", "add", "origin", origin.root.to_str().unwrap()]);
        clone.git(&["checkout", "-q", "-b", "feature"]);
        Self {
            github: FakeGitHub::start(origin.clone()),
            clone,
            origin,
            runs: Cell::new(100),
        }
    }

    /// A pull request that adds `code` below `HEADER` in `app.py`.
    pub fn proposing(code: &str) -> Self {
        let project = Self::new(&[("app.py", HEADER)]);
        project.push_app(code);
        project
    }

    pub fn push_app(&self, code: &str) -> String {
        self.push(&[("app.py", &format!("{HEADER}{code}"))])
    }

    /// Commits, and makes that the pull request's head.
    pub fn push(&self, files: &[(&str, &str)]) -> String {
        let head = self.clone.commit_files(files);
        self.clone.git(&[
            "push",
            "-qf",
            "origin",
            &format!("HEAD:refs/pull/{NUMBER}/head"),
        ]);
        head
    }

    pub fn advance_main(&self, files: &[(&str, &str)]) -> String {
        self.clone.git(&["checkout", "-q", "main"]);
        let tip = self.clone.commit_files(files);
        self.clone.git(&["push", "-q", "origin", "main"]);
        self.clone.git(&["checkout", "-q", "feature"]);
        tip
    }

    /// The pull request merged into `main`, at this ref of the origin.
    pub fn merge_as(&self, reference: &str) -> String {
        let head = self.github.state().head();
        let tree = self
            .origin
            .git(&["merge-tree", "--write-tree", "main", &head]);
        let merge = self.origin.git(&[
            "commit-tree",
            &tree,
            "-p",
            "main",
            "-p",
            &head,
            "-m",
            "Merge",
        ]);
        self.origin.git(&["update-ref", reference, &merge]);
        merge
    }

    pub fn pull_request_job(&self) -> Job {
        self.pull_request_event("pull_request")
    }

    pub fn reply_job(&self) -> Job {
        self.pull_request_event("pull_request_review_comment")
    }

    fn pull_request_event(&self, event: &str) -> Job {
        let reference = format!("refs/pull/{NUMBER}/merge");
        self.merge_as(&reference);
        let pull = self.github.state().pull_request();
        self.job(event, &reference, json!({ "pull_request": pull }))
    }

    pub fn queue_job(&self) -> Job {
        let base = self.github.state().base();
        let reference = format!("refs/heads/gh-readonly-queue/main/pr-{NUMBER}-{base}");
        let head = self.merge_as(&reference);
        let group = json!({ "base_sha": base, "head_sha": head, "head_ref": reference });
        self.job("merge_group", &reference, json!({ "merge_group": group }))
    }

    /// `before` is None for a new branch.
    pub fn push_job(&self, branch: &str, before: Option<&str>, forced: bool) -> Job {
        let reference = format!("refs/heads/{branch}");
        let push = json!({
            "ref": reference,
            "before": before.unwrap_or(&"0".repeat(40)),
            "after": self.origin.git(&["rev-parse", &reference]),
            "forced": forced,
        });
        self.job("push", &reference, push)
    }

    /// The second workflow, after run 99 of the first, which `event` started, has failed.
    pub fn follow_up_job(&self, event: &str) -> Job {
        let head = self.github.state().pull_request()["head"].take();
        let run = json!({
            "id": 99, "event": event, "conclusion": "failure", "pull_requests": [],
            "head_sha": head["sha"], "head_repository": head["repo"],
        });
        self.job(
            "workflow_run",
            "refs/heads/main",
            json!({ "workflow_run": run }),
        )
    }

    /// With a checkout of one commit, as actions/checkout makes by default.
    pub fn job(&self, event: &str, reference: &str, mut payload: Value) -> Job {
        let run_id = self.runs.replace(self.runs.get() + 1);
        let machine = self.clone.outside(&format!("run-{run_id}"));
        let checkout = self.clone.at(machine.join("checkout"));
        std::fs::create_dir_all(&checkout.root).unwrap();
        std::fs::create_dir(machine.join("temp")).unwrap();
        let commit = self.origin.git(&["rev-parse", reference]);
        checkout.git(&["init", "-q"]);
        checkout.git(&[
            "remote",
            "add",
            "origin",
            self.origin.root.to_str().unwrap(),
        ]);
        checkout.git(&["fetch", "-q", "--depth=1", "origin", reference]);
        checkout.git(&["checkout", "-q", "FETCH_HEAD"]);

        payload["repository"] = json!({ "full_name": REPOSITORY, "default_branch": "main" });
        std::fs::write(machine.join("event.json"), payload.to_string()).unwrap();
        let path = |name: &str| machine.join(name).to_str().unwrap().to_owned();
        let variables = [
            ("GITHUB_EVENT_NAME", event.to_owned()),
            ("GITHUB_EVENT_PATH", path("event.json")),
            ("GITHUB_REF", reference.to_owned()),
            ("GITHUB_SHA", commit),
            ("GITHUB_RUN_ID", run_id.to_string()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_API_URL", self.github.api_url()),
            ("GITHUB_SERVER_URL", self.github.url()),
            ("GITHUB_TOKEN", TOKEN.to_owned()),
            ("GITHUB_OUTPUT", path("output")),
            ("GITHUB_STEP_SUMMARY", path("summary")),
            ("RUNNER_TEMP", path("temp")),
        ];
        Job {
            checkout,
            run_id,
            variables: variables
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
        }
    }

    /// `vetdiff action` for the pull request as it stands.
    pub fn review(&self, arguments: &[&str]) -> Run {
        self.pull_request_job().run(arguments)
    }

    /// The API requests that `action` makes, as `METHOD path`.
    pub fn requests_during(&self, action: impl FnOnce()) -> Vec<String> {
        let before = self.github.requests().len();
        action();
        let requests = self.github.requests().into_iter().skip(before);
        requests
            .map(|r| format!("{} {}", r.method, r.path))
            .collect()
    }
}

impl Job {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn command(&self) -> std::process::Command {
        let mut command = self.checkout.vetdiff(&["action"]);
        command.envs(&self.variables);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let run = Run::of(self.command().args(arguments));
        assert!(!run.all_output().contains(TOKEN));
        run
    }

    pub fn outputs(&self) -> BTreeMap<String, String> {
        let text = std::fs::read_to_string(&self.variables["GITHUB_OUTPUT"]).unwrap_or_default();
        let pairs = text.lines().map(|line| line.split_once('=').unwrap());
        pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect()
    }

    pub fn step_summary(&self) -> String {
        std::fs::read_to_string(&self.variables["GITHUB_STEP_SUMMARY"]).unwrap()
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&std::fs::read_to_string(&self.outputs()["json"]).unwrap()).unwrap()
    }

    /// The paths of the files that the review covered.
    pub fn covered(&self) -> Vec<String> {
        let report = self.report();
        let files = report["coverage"]["files"].as_array().unwrap();
        files
            .iter()
            .map(|file| file["path"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[track_caller]
pub fn expect_in(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
