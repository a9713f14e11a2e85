//! `vetdiff init`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{paths, say};
use crate::change::{Repo, Selection};
use crate::config::{Caller, Flags, POLICY_FILE};
use crate::init::{Ci, Inventory, Pipeline};
use crate::report::Verdict;
use crate::review::Policy;
use crate::{hook, output};

#[derive(clap::Args)]
pub struct Args {
    /// Install the pre-push hook [default: ask, on a terminal]
    #[arg(long)]
    hook: bool,
    /// Do not offer the hook
    #[arg(long, conflicts_with = "hook")]
    no_hook: bool,
    /// The CI system to write a job for [default: by the remote and the files]
    #[arg(long, value_name = "SYSTEM", ignore_case = true)]
    ci: Option<Ci>,
    /// Where that job gets vetdiff: an action, a reusable workflow, or for GitLab an image
    #[arg(long, value_name = "REFERENCE", value_parser = reference)]
    uses: Option<String>,
    /// Leave out what this shared policy settles already [env: VETDIFF_SHARED_POLICY]
    #[arg(long, value_name = "FILE")]
    shared_policy: Option<PathBuf>,
}

fn reference(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./@:+".contains(c);
    match text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
        && text.chars().all(is_plain)
    {
        true => Ok(text.to_owned()),
        false => Err("expected a reference such as OWNER/vetdiff@COMMIT"),
    }
}

pub fn run(args: Args) -> Result<Verdict> {
    let repo = Repo::discover()?;
    let root = repo
        .work_tree()
        .context("a bare repository has no files to set up; run this in a clone")?;
    let flags = Flags {
        shared_policy: args.shared_policy,
        no_model: true,
        ..Flags::default()
    };
    let policy = Policy::on_disk(Some(&repo), &flags)?;
    let files = repo.sides(&Selection::Uncommitted)?.head;
    let inventory = Inventory::of(&files, &policy.settings(&flags, Caller::Command)?)?;
    say(&format!("{}\n", inventory.sentences.join("\n")))?;

    let mut steps = Vec::new();
    let may_accept = policy.may_loosen("accept_shallow");
    let mut written = Vec::new();
    if create(root, POLICY_FILE, &inventory.policy(may_accept))? {
        written.push(POLICY_FILE.to_owned());
    }
    let has_accepted = may_accept && !written.is_empty();
    if let Some(line) = inventory.accept_shallow().filter(|_| !has_accepted) {
        let file = if may_accept {
            POLICY_FILE
        } else {
            "the shared policy"
        };
        steps.push(format!(
            "Name a model, or let the unread code pass with this in {file}: {line}"
        ));
    }
    let ci = args.ci.unwrap_or_else(|| Ci::of(&repo, &files));
    match ci.pipeline(&files, args.uses.as_deref()) {
        Some(pipeline) => written.extend(add_pipeline(root, pipeline, &mut steps)?),
        None => {
            steps.push("In your CI, run `vetdiff review --base origin/TARGET_BRANCH`.".to_owned())
        }
    }
    let is_ignored = |path: &&String| repo.git().is_path_ignored(path) == Ok(true);
    steps.extend(
        written
            .iter()
            .filter(is_ignored)
            .map(|path| format!("Git ignores {path}, so add it with `git add --force {path}`.")),
    );
    if !written.is_empty() {
        steps.push("Commit the new files and merge them. A policy applies once it is on the default branch.".to_owned());
    }

    if hook::status(&repo).is_active() {
        say("The pre-push hook is installed already.")?;
    } else if args.hook
        || !args.no_hook && output::agrees("Review every push with a pre-push hook?")?
    {
        say(&hook::install(&repo)?.join("\n"))?;
    } else if !args.no_hook {
        steps.push("To review every push, run `vetdiff hook install`. For a coding agent, add `--agent NAME`.".to_owned());
    }
    steps.push("To see what is there today, run `vetdiff review --all`.".to_owned());
    say(&format!("\nNext:\n- {}", steps.join("\n- ")))
}

/// Returns its path, if it was written.
fn add_pipeline(
    root: &Path,
    pipeline: Pipeline,
    steps: &mut Vec<String>,
) -> Result<Option<String>> {
    let path = pipeline.path;
    let Some(text) = &pipeline.text else {
        say(&format!(
            "{path} runs vetdiff already, and is left as it is."
        ))?;
        return Ok(None);
    };
    let is_written = create(root, &path, text)?;
    if let Some(placeholder) = pipeline.placeholder.filter(|_| is_written) {
        steps.push(format!(
            "In {path}, replace {placeholder} with where you take vetdiff from."
        ));
    }
    steps.extend(pipeline.steps);
    Ok(is_written.then_some(path))
}

/// False, with a word, when something of that name is there.
fn create(root: &Path, path: &str, text: &str) -> Result<bool> {
    if root.join(path).symlink_metadata().is_ok() {
        say(&format!("{path} exists already, and is left as it is."))?;
        return Ok(false);
    }
    let file = paths::on_disk(root, path)?;
    let write = || {
        std::fs::create_dir_all(file.with_file_name(""))?;
        std::fs::File::create_new(&file)?.write_all(text.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    say(&format!("Wrote {path}."))?;
    Ok(true)
}
