//! `vetdiff merge`

use std::path::PathBuf;

use anyhow::Result;

use crate::output::{Destinations, OutputFlags};
use crate::report::{FailOn, OnIncomplete, Report, Verdict};
use crate::review::merge_shards;

#[derive(clap::Args)]
pub struct Args {
    /// The JSON report of each shard
    #[arg(value_name = "REPORT.json", required = true)]
    reports: Vec<PathBuf>,
    /// Fail on a finding of this severity or worse [default: as in the shards]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<FailOn>,
    /// Whether an incomplete review fails [default: as in the shards]
    #[arg(long, value_name = "ACTION", ignore_case = true)]
    on_incomplete: Option<OnIncomplete>,
    /// Never fail on a finding that only the model made
    #[arg(long)]
    advisory_model: bool,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Result<Verdict> {
    let destinations = Destinations::open(&args.output)?;
    let load = |path: &PathBuf| Ok((path.display().to_string(), Report::load(path)?));
    let mut report = merge_shards(args.reports.iter().map(load).collect::<Result<_>>()?)?;
    let gate = report.gate;
    report.apply_gate(gate.overridden(args.fail_on, args.on_incomplete, args.advisory_model));
    Ok(super::deliver(&destinations, &report))
}
