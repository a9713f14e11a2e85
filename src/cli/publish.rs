//! `vetdiff publish`

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;

use crate::github::{self, Category, Publication};
use crate::output::{self, OutputFlags, terminal_safe};
use crate::report::{Report, Verdict};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("destination").args(["pr", "code_scanning"]).required(true).multiple(true)))]
pub struct Args {
    /// A report written by `vetdiff review --json` or `vetdiff merge --json`
    #[arg(value_name = "REPORT.json")]
    report: PathBuf,
    /// Post it as a review of this pull request
    #[arg(long, value_name = "N")]
    pr: Option<u64>,
    /// Upload it to code scanning, for the pull request or else for a branch
    #[arg(long)]
    code_scanning: bool,
    /// With --pr and --code-scanning, only upload
    #[arg(long, requires = "code_scanning")]
    no_comments: bool,
    /// The branch for code scanning [default: GITHUB_REF, else the current branch]
    #[arg(
        long = "ref",
        value_name = "REF",
        requires = "code_scanning",
        conflicts_with = "pr"
    )]
    reference: Option<String>,
    /// The repository [default: GITHUB_REPOSITORY, else that of `origin`]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// Keep these comments and alerts apart from another job's
    #[arg(long, value_name = "NAME")]
    category: Option<Category>,
}

/// The exit code tells how publishing went. What was found was the review's to say.
pub fn run(args: Args) -> Result<Verdict> {
    let publication = Publication {
        repository: args.repo.as_deref(),
        pull_request: args.pr,
        comments: !args.no_comments,
        code_scanning: args.code_scanning,
        reference: args.reference.as_deref(),
        category: &args.category.unwrap_or_default(),
    };
    let observer = output::progress(&OutputFlags::default());
    let receipt = github::publish(Report::load(&args.report)?, &publication, observer)?;
    for note in &receipt.notes {
        output::print(&terminal_safe(&format!("vetdiff: {note}\n")))?;
    }
    for failure in &receipt.failures {
        output::eprint(&terminal_safe(&format!("error: {failure}\n")));
    }
    Ok(match receipt.failures.is_empty() {
        true => Verdict::Pass,
        false => Verdict::Incomplete,
    })
}
