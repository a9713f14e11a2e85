//! The latest review's report, for `vetdiff dismiss` and `vetdiff fix`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::change::Repo;
use crate::config::env;
use crate::digest::digest;
use crate::report::Finding;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Latest {
    version: u32,
    /// The folder that a `--dir` review's paths start from. Otherwise it is the working tree.
    folder: Option<PathBuf>,
    pub findings: Vec<Finding>,
}

/// Best effort: a read-only repository can still be reviewed.
pub fn save(repo: Option<&Repo>, folder: Option<&Path>, findings: &[Finding]) {
    let Some(path) = location(repo) else {
        return;
    };
    let latest = Latest {
        version: FORMAT_VERSION,
        folder: folder.and_then(|folder| std::path::absolute(folder).ok()),
        findings: findings.to_vec(),
    };
    let store = |json: Vec<u8>| super::store(&path, &json).is_ok();
    // An earlier review's findings must not pass for the latest.
    if findings.is_empty() || !serde_json::to_vec(&latest).is_ok_and(store) {
        let _ = std::fs::remove_file(path);
    }
}

impl Latest {
    pub fn load() -> Result<Self> {
        let repo = Repo::discover().ok();
        let stored = location(repo.as_ref()).and_then(|path| std::fs::read(path).ok());
        let latest = stored.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let Some(mut latest) = latest.filter(|latest| latest.version == FORMAT_VERSION) else {
            bail!("the latest review here has no findings; run `vetdiff review` to get their ids");
        };
        latest.folder = latest
            .folder
            .or_else(|| Some(repo?.work_tree()?.to_owned()));
        Ok(latest)
    }

    /// The folder that the findings' paths start from.
    pub fn root(&self) -> Result<&Path> {
        self.folder
            .as_deref()
            .context("a bare repository has no files to edit")
    }

    /// Each finding at each of its locations, which have ids of their own.
    pub fn places(&self) -> impl Iterator<Item = Finding> {
        self.findings.iter().flat_map(Finding::at_each_location)
    }

    /// The finding whose id starts with `id`.
    pub fn find(&self, id: &str) -> Result<Finding> {
        let id = id.trim().to_lowercase();
        let mut matching = self
            .places()
            .filter(|f| id.len() >= 4 && f.id.starts_with(&id));
        match (matching.next(), matching.next()) {
            (Some(finding), None) => Ok(finding),
            (Some(_), Some(_)) => bail!("several findings start with `{id}`; give the whole id"),
            (None, _) => {
                let ids: Vec<&str> = self.findings.iter().take(10).map(|f| &*f.id).collect();
                bail!(
                    "the latest review has no finding `{id}`; its ids include {}",
                    ids.join(", ")
                )
            }
        }
    }
}

/// Each worktree has its own. Outside git, each current folder has one in the user's cache.
fn location(repo: Option<&Repo>) -> Option<PathBuf> {
    if let Some(repo) = repo {
        return Some(repo.git().path().join("vetdiff-latest.json"));
    }
    let cache = (env::folder("XDG_CACHE_HOME"))
        .or_else(|| env::folder("LOCALAPPDATA"))
        .or_else(|| Some(env::folder("HOME")?.join(".cache")))?;
    let here = digest([&*std::env::current_dir().ok()?.to_string_lossy()]);
    Some(
        cache
            .join("vetdiff")
            .join(format!("latest-{here:.16}.json")),
    )
}
