//! The file that runs vetdiff in a repository's CI.

use clap::ValueEnum;

use crate::change::{Repo, Snapshot};
use crate::config::{POLICY_FILE, clone_url};

const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
const GITLAB_JOB: &str = ".gitlab/vetdiff.yml";
const WORKFLOWS: &str = ".github/workflows";
/// Hosts that run neither GitHub's workflows nor GitLab's pipelines.
const OTHER_HOSTS: [&str; 3] = ["bitbucket", "dev.azure.com", "visualstudio.com"];
/// A release knows which repository and commit it was built from.
const OWN_ACTION: Option<&str> = option_env!("VETDIFF_ACTION");

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Ci {
    Github,
    Gitlab,
    None,
}

pub struct Pipeline {
    pub path: String,
    /// None when that file runs vetdiff already.
    pub text: Option<String>,
    /// Stands in `text` for the place that vetdiff comes from, where that is not known.
    pub placeholder: Option<&'static str>,
    /// What the user has still to do before it runs.
    pub steps: Vec<String>,
}

impl Ci {
    pub fn of(repo: &Repo, files: &Snapshot) -> Self {
        let origin = repo.git().find_remote("origin").ok();
        let url = origin.and_then(|origin| clone_url(str::from_utf8(origin.url_bytes()).ok()?));
        let host = url.and_then(|url| Some(url.host_str()?.to_lowercase()));
        let is_on = |name: &str| host.as_ref().is_some_and(|host| host.contains(name));
        if is_on("github") {
            Self::Github
        } else if is_on("gitlab") || files.is_file(GITLAB_PIPELINE) {
            Self::Gitlab
        } else if OTHER_HOSTS.into_iter().any(is_on) {
            Self::None
        } else {
            Self::Github
        }
    }

    /// `uses` is where the job gets vetdiff: an action, a reusable workflow or an image.
    pub fn pipeline(self, files: &Snapshot, uses: Option<&str>) -> Option<Pipeline> {
        let (path, template, uses, placeholder, others) = match self {
            Self::None => return None,
            Self::Github => (
                ".github/workflows/vetdiff.yml",
                match uses.is_some_and(|uses| uses.contains(WORKFLOWS)) {
                    true => include_str!("templates/github-caller.yml"),
                    false => include_str!("templates/github.yml"),
                },
                uses.or(OWN_ACTION),
                "OWNER/vetdiff@COMMIT",
                files.files_under(WORKFLOWS),
            ),
            Self::Gitlab => (
                if files.is_file(GITLAB_PIPELINE) {
                    GITLAB_JOB
                } else {
                    GITLAB_PIPELINE
                },
                include_str!("templates/gitlab.yml"),
                uses,
                "REGISTRY/vetdiff:TAG",
                vec![GITLAB_PIPELINE.to_owned()],
            ),
        };
        let read = |path: &str| files.read(path).unwrap_or_default();
        if let Some(path) = others
            .into_iter()
            .find(|path| runs_vetdiff(read(path).as_str()))
        {
            return Some(Pipeline {
                path,
                text: None,
                placeholder: None,
                steps: Vec::new(),
            });
        }

        let mut steps = Vec::new();
        if path == GITLAB_JOB {
            steps.push(format!(
                "In {GITLAB_PIPELINE}, add `- local: {GITLAB_JOB}` under `include:`."
            ));
            if lacks_default_stage(read(GITLAB_PIPELINE).as_str()) {
                steps.push(format!(
                    "In {GITLAB_JOB}, name one of your stages with `stage:`. The default is `test`, \
                     which {GITLAB_PIPELINE} lacks."
                ));
            }
        }
        Some(Pipeline {
            path: path.to_owned(),
            text: Some(template.replace("{uses}", uses.unwrap_or(placeholder))),
            placeholder: uses.is_none().then_some(placeholder),
            steps,
        })
    }
}

fn without_comments(yaml: &str) -> impl Iterator<Item = &str> {
    let lines = yaml
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.map(|line| line.split_once(" #").map_or(line, |(code, _)| code))
}

/// A filter on paths may name the policy file, and that runs nothing.
fn runs_vetdiff(yaml: &str) -> bool {
    without_comments(yaml).any(|line| line.replace(POLICY_FILE, "").contains("vetdiff"))
}

/// GitLab refuses the whole pipeline when a job's stage is not among its `stages`.
fn lacks_default_stage(pipeline: &str) -> bool {
    let mut lines = without_comments(pipeline);
    let Some(inline) = lines.find_map(|line| line.strip_prefix("stages:")) else {
        return false;
    };
    let below = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '-', ']']));
    let mut names = std::iter::once(inline)
        .chain(below)
        .flat_map(|line| line.split([' ', '[', ']', ',', '"', '\'']));
    !names.any(|name| name == "test")
}
