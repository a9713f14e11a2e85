//! `vetdiff action`

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Flags;
use crate::github::{Category, action};
use crate::output::OutputFlags;
use crate::report::Verdict;
use crate::review::ShardChoice;

#[derive(clap::Args)]
pub struct Args {
    /// Post no review comments and no summary comment
    #[arg(long, help_heading = "GitHub")]
    no_comments: bool,
    /// Upload the result to code scanning; a push to the default branch then reviews every file
    #[arg(long, alias = "upload-sarif", help_heading = "GitHub")]
    code_scanning: bool,
    /// Keep this job's comments, alerts and status apart from another job's
    #[arg(long, value_name = "NAME", help_heading = "GitHub")]
    category: Option<Category>,
    /// Ask the model too when every file is reviewed
    #[arg(long, help_heading = "GitHub")]
    baseline_model: bool,
    /// Review this pull request, whatever the event
    #[arg(long, value_name = "N", help_heading = "GitHub")]
    pr: Option<u64>,
    /// Review only part I of N, and publish nothing
    #[arg(
        long,
        value_name = "I/N",
        conflicts_with = "report",
        help_heading = "GitHub"
    )]
    shard: Option<ShardChoice>,
    /// Publish this report, merged from shards, instead of reviewing
    #[arg(long, value_name = "FILE", help_heading = "GitHub")]
    report: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Result<Verdict> {
    action::run(action::Options {
        flags: args.flags,
        output: args.output,
        comments: !args.no_comments,
        code_scanning: args.code_scanning,
        category: args.category.unwrap_or_default(),
        baseline_model: args.baseline_model,
        pull_request: args.pr,
        shard: args.shard,
        saved_report: args.report,
    })
}
