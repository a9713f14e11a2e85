//! `vetdiff hook`

use anyhow::Result;

use crate::report::Verdict;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Verdict> {
    anyhow::bail!("this command is not built yet")
}
