//! `vetdiff completions`

use std::io;

use anyhow::Result;
use clap::{Command, CommandFactory, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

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
        Target::Man => text = manual(command)?.into_bytes(),
    }
    output::print(&String::from_utf8_lossy(&text))?;
    Ok(Verdict::Pass)
}

/// One page for every command, since there is one file to install.
fn manual(command: Command) -> io::Result<String> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let main = Man::new(command.clone());
    let mut page = Vec::new();
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_options_section(&mut page)?;
    main.render_extra_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned();
    // The options above are those of `review`.
    for inner in command
        .get_subcommands()
        .filter(|c| c.get_name() != "review")
    {
        page += &sections(inner)?;
    }
    Ok(page)
}

fn sections(command: &Command) -> io::Result<String> {
    let man = Man::new(command.clone());
    let mut body = Vec::new();
    man.render_description_section(&mut body)?;
    man.render_synopsis_section(&mut body)?;
    man.render_options_section(&mut body)?;
    let name = command.get_bin_name().unwrap_or_default().to_uppercase();
    let body = String::from_utf8_lossy(&body).replace("\n.SH ", "\n.SS ");
    let inner = command.get_subcommands().map(sections);
    Ok(format!(
        ".SH \"{name}\"\n{body}{}",
        inner.collect::<io::Result<String>>()?
    ))
}
