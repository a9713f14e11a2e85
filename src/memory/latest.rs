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
    findings: Vec<Finding>,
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

/// The finding whose id starts with `id`, and the folder that its path starts from.
pub fn find(id: &str) -> Result<(Finding, PathBuf)> {
    let repo = Repo::discover().ok();
    let stored = location(repo.as_ref()).and_then(|path| std::fs::read(path).ok());
    let latest = stored.and_then(|bytes| serde_json::from_slice::<Latest>(&bytes).ok());
    let Some(mut latest) = latest.filter(|latest| latest.version == FORMAT_VERSION) else {
        bail!("the latest review here has no findings; run `vetdiff review` to get their ids");
    };
    let id = id.trim().to_lowercase();
    let ids: Vec<&str> = latest.findings.iter().take(10).map(|f| &*f.id).collect();
    let ids = ids.join(", ");
    latest
        .findings
        .retain(|f| id.len() >= 4 && f.id.starts_with(&id));
    let finding = match <[Finding; 1]>::try_from(latest.findings) {
        Ok([finding]) => finding,
        Err(none) if none.is_empty() => {
            bail!("the latest review has no finding `{id}`; its ids include {ids}")
        }
        Err(_) => bail!("several findings start with `{id}`; give the whole id"),
    };
    let work_tree = || Some(repo?.work_tree()?.to_owned());
    let root = latest.folder.or_else(work_tree);
    Ok((
        finding,
        root.context("a bare repository has no files to edit")?,
    ))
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
