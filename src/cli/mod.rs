//! Arguments in, exit code out. Each command has a file.

mod action;
mod completions;
mod dismiss;
mod doctor;
mod eval;
mod explain;
mod fix;
mod hook;
mod init;
mod merge;
mod paths;
mod publish;
mod review;
mod rules;
mod selection;
mod test_spec;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::output::{self, Destinations};
use crate::report::{Report, Verdict};
use crate::secrets;

const COULD_NOT_START: u8 = 2;
const EXIT_CODES: &str = "\
Exit codes:
  0  complete, and no finding blocks
  1  a finding blocks: one of high confidence, at or above --fail-on
  2  could not start
  3  incomplete: the report says what was left and why";

/// Reviews a commit or pull request for security flaws. With no command, it runs `review`.
#[derive(Parser)]
#[command(name = "vetdiff", version, args_conflicts_with_subcommands = true)]
#[command(after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    review: review::Args,
}

// Deferred, so that only the command that is run pays for building its flags.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Review a change
    #[command(after_help = EXIT_CODES)]
    Review(Box<review::Args>),
    /// Set this repository up: its policy, its CI job and the hook
    Init(init::Args),
    /// Say why a line was or was not reported
    Explain(Box<explain::Args>),
    /// Record in .vetdiff.toml that findings are not to be reported again
    Dismiss(dismiss::Args),
    /// Apply a finding's fix to the working tree
    Fix(fix::Args),
    /// Install, remove or run the pre-push hook, or a coding agent's
    Hook(Box<hook::Args>),
    /// Review and publish inside GitHub Actions
    Action(Box<action::Args>),
    /// Post a saved report to a pull request or to code scanning
    Publish(Box<publish::Args>),
    /// Join the reports of a review that was split with --shard
    Merge(merge::Args),
    /// Measure a model or the analysis on labelled changes
    #[command(after_long_help = eval::CASE_FORMAT)]
    Eval(Box<eval::Args>),
    /// Check that this set-up will work
    #[command(after_long_help = doctor::RECIPES)]
    Doctor(Box<doctor::Args>),
    /// List and explain the rules
    Rules(rules::Args),
    /// Test a spec against annotated samples
    #[command(after_help = test_spec::HELP)]
    TestSpec(test_spec::Args),
    /// Print shell completions or the man page
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let is_agents_hook = std::env::args_os().skip(1).take(2).eq(["hook", "agent"]);
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if is_agents_hook && error.use_stderr() => {
            hook::answer_agent(Err(error.into()));
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let outcome = match cli.command {
        None => review::run(cli.review),
        Some(Command::Review(args)) => review::run(*args),
        Some(Command::Init(args)) => init::run(args),
        Some(Command::Explain(args)) => explain::run(*args),
        Some(Command::Dismiss(args)) => dismiss::run(args),
        Some(Command::Fix(args)) => fix::run(args),
        Some(Command::Hook(args)) => hook::run(*args),
        Some(Command::Action(args)) => action::run(*args),
        Some(Command::Publish(args)) => publish::run(*args),
        Some(Command::Merge(args)) => merge::run(args),
        Some(Command::Eval(args)) => eval::run(*args),
        Some(Command::Doctor(args)) => doctor::run(*args),
        Some(Command::Rules(args)) => rules::run(args),
        Some(Command::TestSpec(args)) => test_spec::run(args),
        Some(Command::Completions(args)) => completions::run(args),
    };
    ExitCode::from(match outcome {
        Ok(verdict) => verdict as u8,
        Err(error) => {
            complain(&error);
            COULD_NOT_START
        }
    })
}

/// Writes the report. One that could not be written in full never passes.
fn deliver(destinations: &Destinations, report: &Report) -> Verdict {
    let written = destinations.write(report).inspect_err(complain);
    match report.verdict() {
        Verdict::Pass if written.is_err() => Verdict::Incomplete,
        verdict => verdict,
    }
}

/// Ends a command that succeeded with one line.
fn say(line: &str) -> Result<Verdict> {
    output::print(&format!("{}\n", output::terminal_safe(line)))?;
    Ok(Verdict::Pass)
}

fn complain(error: &anyhow::Error) {
    let message = format!("error: {error:#}");
    output::eprint(&format!(
        "{}\n",
        output::terminal_safe(&secrets::mask("", &message))
    ));
}
