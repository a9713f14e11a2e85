//! `vetdiff completions`

use anyhow::Result;
use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::output;
use crate::report::Verdict;

#[derive(clap::Args)]
pub struct Args {
    /// A shell, or `man` for the manual page
    #[arg(value_name = "SHELL", ignore_case = true)]
    target: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Bash,
    Elvish,
    Fish,
    Powershell,
    Zsh,
    Man,
}

pub fn run(args: Args) -> Result<Verdict> {
    let mut command = super::Cli::command();
    let mut text = Vec::new();
    let mut complete = |shell| clap_complete::generate(shell, &mut command, "vetdiff", &mut text);
    match args.target {
        Target::Bash => complete(Shell::Bash),
        Target::Elvish => complete(Shell::Elvish),
        Target::Fish => complete(Shell::Fish),
        Target::Powershell => complete(Shell::PowerShell),
        Target::Zsh => complete(Shell::Zsh),
        Target::Man => clap_mangen::Man::new(command).render(&mut text)?,
    }
    output::print(&String::from_utf8_lossy(&text))?;
    Ok(Verdict::Pass)
}
