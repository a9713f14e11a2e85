//! `vetdiff review`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::paths;
use super::selection::{SelectionFlags, WHAT};
use crate::change::Repo;
use crate::config::{Caller, Flags};
use crate::memory;
use crate::output::{self, Destinations, Format, OutputFlags};
use crate::report::Verdict;
use crate::review::{Request, Review, ShardChoice};

#[derive(clap::Args)]
pub struct Args {
    /// Review only these files and folders of the change
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    selection: SelectionFlags,
    /// Only part I of N; `vetdiff merge` joins the parts
    #[arg(long, value_name = "I/N", help_heading = WHAT)]
    shard: Option<ShardChoice>,
    /// Print what would be sent to a model, and about how many tokens; send nothing
    #[arg(long, conflicts_with = "history", help_heading = WHAT)]
    dry_run: bool,

    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Result<Verdict> {
    let destinations = Destinations::open(&args.output)?;
    let (repo, mut sides, from_fork) = args.selection.choose()?;
    sides.takes_uncommitted_policy = true;
    let root = args
        .selection
        .dir
        .as_deref()
        .or(repo.as_ref().and_then(Repo::work_tree));
    let paths = paths::from_root(&args.paths, root, &sides)?;
    let mut review = Review::prepare(Request {
        repo: repo.as_ref(),
        sides,
        paths,
        flags: &args.flags,
        caller: Caller::Command,
    })?;
    review.shard = args.shard;
    review.root = root.map_or(review.root, PathBuf::from);
    review.settings.change_may_dismiss &= !from_fork;
    if args.dry_run {
        return print_dry_run(&review, &args.output);
    }

    let report = review.run(&output::progress(&args.output))?;
    let repo = repo.or_else(|| Repo::discover().ok());
    memory::latest::save(
        repo.as_ref(),
        args.selection.dir.as_deref(),
        &report.findings,
    );
    Ok(super::deliver(&destinations, &report))
}

fn print_dry_run(review: &Review, flags: &OutputFlags) -> Result<Verdict> {
    ensure!(
        flags.sarif.is_none()
            && flags.markdown.is_none()
            && flags.gitlab.is_none()
            && !matches!(flags.format, Format::Sarif | Format::Gitlab),
        "a dry run has no results to write as SARIF, as Markdown or for GitLab; use text or JSON"
    );
    let dry_run = review.dry_run();
    let json = output::json(&dry_run);
    if let Some(path) = &flags.json {
        output::write_whole(path, json.as_bytes())?;
    }
    match flags.format {
        Format::Json => output::print(&json)?,
        _ => output::print(&output::terminal_safe(&dry_run.to_string()))?,
    }
    Ok(Verdict::Pass)
}
