//! Brings the commits that a review needs from `origin`, as objects only.
//!
//! Nothing is checked out and no ref moves, so a pull request's code never reaches the disk as
//! files. The git program does the work: libgit2 is built without a network, and keeps the shallow
//! boundary that it saw when the repository was opened.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use git2::Oid;
use secrecy::ExposeSecret;

use super::Remote;
use super::pull::{PullRequest, whole_id};
use crate::change::{Repo, Selection, Sides, Snapshot};
use crate::config::env;

const FIRST_DEPTH: &str = "--depth=32";
const DEEPER: [&str; 3] = ["--deepen=256", "--deepen=2048", "--unshallow"];
const FETCH: [&str; 5] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--refmap=",
];

pub struct History<'a> {
    pub repo: &'a Repo,
    /// Set in a job, where nobody can type a password and the checkout is there to be filled.
    job: Option<&'a Remote>,
}

/// A commit, and a ref that leads to it on a server that refuses to be asked for ids.
pub struct Wanted {
    pub id: Oid,
    pub reference: Option<String>,
}

impl From<Oid> for Wanted {
    fn from(id: Oid) -> Self {
        Self {
            id,
            reference: None,
        }
    }
}

impl<'a> History<'a> {
    /// Fetches with the user's own git credentials.
    pub fn of_user(repo: &'a Repo) -> Self {
        Self { repo, job: None }
    }

    /// Fetches with the job's token, so that `persist-credentials: false` works.
    pub fn of_job(repo: &'a Repo, remote: &'a Remote) -> Self {
        Self {
            repo,
            job: Some(remote),
        }
    }

    /// The change as GitHub shows it: from the merge base to the head, under the base's policy.
    pub fn pull_request_sides(&self, pull: &PullRequest) -> Result<Sides> {
        let base = Wanted {
            id: pull.base,
            reference: pull.base_branch.as_ref().map(|b| format!("refs/heads/{b}")),
        };
        let head = Wanted {
            id: pull.head,
            reference: Some(format!("refs/pull/{}/head", pull.number)),
        };
        let merge_base = self.merge_base(base, head)?.with_context(|| {
            format!(
                "pull request {} shares no history with its base",
                pull.number
            )
        })?;
        let mut sides = self.sides(Some(merge_base), pull.head, Some(pull.base))?;
        sides.subject.description = format!("pull request {} at {:.7}", pull.number, pull.head);
        Ok(sides)
    }

    /// Under the policy of the commit `target`, or else of `base`.
    pub fn sides(&self, base: Option<Oid>, head: Oid, target: Option<Oid>) -> Result<Sides> {
        let known: Vec<Oid> = base.into_iter().chain(target).collect();
        let commits = base.map(|_| self.commits(head, &known));
        let (commits, parents) = commits.transpose()?.unwrap_or_default();
        let ends = known.into_iter().chain([head]);
        self.fetch_files(ends.chain(commits.iter().copied()).chain(parents))?;
        let mut sides = self.repo.sides(&Selection::Between { base, head })?;
        sides.commits = self.repo.listed_commits(commits);
        if let Some(target) = target {
            sides.policy.name = format!("{target:.12}");
            sides.policy.target = self.repo.snapshot(target)?;
        }
        Ok(sides)
    }

    /// The files of a commit.
    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        self.fetch_files([commit].into_iter())?;
        self.repo.snapshot(commit)
    }

    /// The commits that lead to `head` and to none of `known`, parents first, and those that they
    /// build on. A shallow clone is deepened until it has them all.
    fn commits(&self, head: Oid, known: &[Oid]) -> Result<(Vec<Oid>, Vec<Oid>)> {
        let ends: Vec<Wanted> = known.iter().chain([&head]).map(|&id| id.into()).collect();
        let list = || {
            let mut list = self.git();
            list.args(["rev-list", "--topo-order", "--reverse", "--boundary"]);
            let hidden = known.iter().map(|id| format!("^{id}"));
            self.run(list.arg(head.to_string()).args(hidden))
        };
        let mut listed = list()?;
        for deeper in DEEPER {
            let edge = self.shallow_commits();
            if !listed.lines().any(|id| edge.contains(id)) {
                break;
            }
            self.fetch(Some(deeper), &Vec::from_iter(&ends))?;
            listed = list()?;
        }
        let boundary = listed
            .lines()
            .filter_map(|line| whole_id(line.strip_prefix('-')?));
        Ok((
            listed.lines().filter_map(whole_id).collect(),
            boundary.collect(),
        ))
    }

    pub fn whole_tree(&self, commit: Oid) -> Result<Sides> {
        self.fetch_files([commit].into_iter())?;
        self.repo.sides(&Selection::All(commit.to_string()))
    }

    /// None when the two share no history. A shallow clone is deepened only as far as it takes.
    pub fn merge_base(&self, one: Wanted, other: Wanted) -> Result<Option<Oid>> {
        let (ends, both) = ([one.id, other.id], [one, other]);
        self.fetch_missing(&both)?;
        for deeper in DEEPER {
            let found = self.local_merge_base(ends)?;
            if !self.may_hide_merge_base(ends, found)? {
                return Ok(found);
            }
            self.fetch(Some(deeper), &both.iter().collect::<Vec<_>>())?;
        }
        self.local_merge_base(ends)
    }

    /// Where a branch of `origin` is now, or else where it was when it was last fetched.
    pub fn tip(&self, reference: &str) -> Result<Wanted> {
        let listed = self.run(self.git().args(["ls-remote", "origin", reference]));
        let current = listed.as_deref().ok().and_then(|listed| {
            let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
            refs.find_map(|(id, name)| whole_id(id).filter(|_| name == reference))
        });
        let tracking = reference.replacen("refs/heads/", "refs/remotes/origin/", 1);
        match current.or_else(|| self.repo.resolve(&tracking).ok()) {
            Some(id) => Ok(Wanted {
                id,
                reference: Some(reference.to_owned()),
            }),
            None => listed.and_then(|_| bail!("`origin` has no {reference}")),
        }
    }

    /// As `refs/heads/NAME`.
    pub fn default_branch(&self) -> Option<String> {
        let listed = self
            .run(self.git().args(["ls-remote", "--symref", "origin", "HEAD"]))
            .ok()?;
        Some(listed.strip_prefix("ref: ")?.split('\t').next()?.to_owned())
    }

    /// The parents that a commit names, even at the edge of a shallow clone.
    pub fn parents(&self, commit: Oid) -> Vec<Oid> {
        let text = self.run(self.git().args(["cat-file", "commit", &commit.to_string()]));
        let text = text.unwrap_or_default();
        let headers = text.lines().take_while(|line| !line.is_empty());
        headers
            .filter_map(|line| whole_id(line.strip_prefix("parent ")?))
            .collect()
    }

    pub fn fetch_missing(&self, wanted: &[Wanted]) -> Result<()> {
        let missing: Vec<&Wanted> = wanted.iter().filter(|w| !self.has(w.id)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let depth = self.repo.git().is_shallow().then_some(FIRST_DEPTH);
        self.fetch(depth, &missing)?;
        match missing.iter().find(|wanted| !self.has(wanted.id)) {
            Some(lost) => bail!("`origin` no longer has commit {:.7}", lost.id),
            None => Ok(()),
        }
    }

    fn has(&self, id: Oid) -> bool {
        self.repo
            .git()
            .odb()
            .is_ok_and(|objects| objects.exists(id))
    }

    fn fetch(&self, depth: Option<&str>, wanted: &[&Wanted]) -> Result<()> {
        let attempt = |names: &[String]| {
            self.run(self.git().args(FETCH).args(depth).arg("origin").args(names))
        };
        let ids: Vec<String> = wanted.iter().map(|w| w.id.to_string()).collect();
        let name = |w: &&Wanted| w.reference.clone().unwrap_or_else(|| w.id.to_string());
        let refs: Vec<String> = wanted.iter().map(name).collect();
        let outcome = attempt(&ids).or_else(|error| match refs == ids {
            true => Err(error),
            false => attempt(&refs).map_err(|_| error),
        });
        let advice = match self.job {
            Some(_) => "give the job `contents: read`, or set `fetch-depth: 0` on actions/checkout",
            None => "`origin` must be the repository that the pull request is made to",
        };
        match outcome {
            Ok(_) => Ok(()),
            Err(error) => bail!("cannot fetch the commits to review ({error:#}); {advice}"),
        }
    }

    fn local_merge_base(&self, ends: [Oid; 2]) -> Result<Option<Oid>> {
        let output = self
            .git()
            .arg("merge-base")
            .args(ends.map(|id| id.to_string()))
            .output();
        let output = output.context("cannot run the git program")?;
        Ok(whole_id(String::from_utf8_lossy(&output.stdout).trim()))
    }

    /// Whether a nearer merge base than `found` could lie behind the shallow boundary.
    fn may_hide_merge_base(&self, ends: [Oid; 2], found: Option<Oid>) -> Result<bool> {
        let boundary = self.shallow_commits();
        if boundary.is_empty() || found.is_some_and(|found| ends.contains(&found)) {
            return Ok(false);
        }
        let mut parentless = self.git();
        parentless.args(["rev-list", "--max-parents=0"]);
        parentless.args(ends.map(|id| id.to_string()));
        parentless.args(found.map(|id| format!("^{id}")));
        Ok(self
            .run(&mut parentless)?
            .lines()
            .any(|id| boundary.contains(id)))
    }

    /// The ids at the edge of a shallow clone, a line each, as the latest fetch has left them.
    fn shallow_commits(&self) -> String {
        std::fs::read_to_string(self.repo.common_dir().join("shallow")).unwrap_or_default()
    }

    /// A sparse or filtered checkout has the commits but not their files.
    fn fetch_files(&self, commits: impl Iterator<Item = Oid>) -> Result<()> {
        let config = self.repo.git().config();
        let partial = config.and_then(|config| config.get_bool("remote.origin.promisor"));
        if self.job.is_none() || !partial.unwrap_or(false) {
            return Ok(());
        }
        let commits: Vec<String> = commits.map(|id| id.to_string()).collect();
        // A missing tree hides the files in it, so those show only in a second round.
        for _ in 0..2 {
            let list = ["rev-list", "--objects", "--no-walk", "--missing=print"];
            let objects = self.run(self.git().args(list).args(&commits))?;
            let missing: Vec<&str> = objects
                .lines()
                .filter_map(|l| l.strip_prefix('?'))
                .collect();
            if missing.is_empty() {
                break;
            }
            let mut ids = tempfile::tempfile()?;
            writeln!(ids, "{}", missing.join("\n"))?;
            ids.rewind()?;
            let mut fetch = self.git();
            fetch
                .args(["-c", "fetch.negotiationAlgorithm=noop"])
                .args(&FETCH[..4]);
            fetch.args(["--filter=blob:none", "--stdin", "origin"]);
            self.run(fetch.stdin(ids))
                .context("cannot fill this partial clone")?;
        }
        Ok(())
    }

    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.stdin(Stdio::null()).arg("--no-replace-objects");
        git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        if let Some(remote) = self.job {
            git.args(["-c", "safe.directory=*"])
                .env("GIT_TERMINAL_PROMPT", "0");
            authorise(&mut git, remote);
        }
        git
    }

    fn run(&self, git: &mut Command) -> Result<String> {
        let output = git.output().context("cannot run the git program")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let cause = complaint.lines().find(|line| line.starts_with("fatal"));
        ensure!(
            output.status.success(),
            "git: {}",
            cause.unwrap_or(complaint.trim())
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// The header is tied to GitHub's own address, so git sends it nowhere else, and it travels in the
/// environment, which other users cannot list.
fn authorise(git: &mut Command, remote: &Remote) {
    let Some(token) = &remote.token else {
        return;
    };
    let login = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
    let key = format!("http.{}/.extraheader", remote.server);
    let mut count: u64 = env::var("GIT_CONFIG_COUNT").map_or(0, |n| n.parse().unwrap_or(0));
    // The empty value clears the header that actions/checkout may have left: two are refused.
    for value in [String::new(), format!("Authorization: Basic {login}")] {
        git.env(format!("GIT_CONFIG_KEY_{count}"), &key);
        git.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count = count.saturating_add(1);
    }
    git.env("GIT_CONFIG_COUNT", count.to_string());
}
