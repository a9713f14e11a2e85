//! Arguments in, exit code out. Each command has a file.

mod action;
mod completions;
mod doctor;
mod eval;
mod hook;
mod publish;
mod rules;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Reviews a commit or pull request for security flaws.
#[derive(Parser)]
#[command(name = "vetdiff", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Install, remove or run the pre-push hook
    Hook(hook::Args),
    /// Review and publish inside GitHub Actions
    Action(action::Args),
    /// Post a saved report to a pull request or to code scanning
    Publish(publish::Args),
    /// Measure a model or the analysis on labelled changes
    Eval(eval::Args),
    /// Check that this set-up will work
    Doctor(doctor::Args),
    /// List and explain the rules
    Rules(rules::Args),
    /// Print shell completions or the man page
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Hook(args) => hook::run(args),
        Command::Action(args) => action::run(args),
        Command::Publish(args) => publish::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Completions(args) => completions::run(args),
    };
    match outcome {
        Ok(verdict) => ExitCode::from(verdict as u8),
        Err(error) => {
            anstream::eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
