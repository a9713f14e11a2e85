//! `vetdiff hook`

use anyhow::{Result, anyhow};

use super::say;
use crate::change::Repo;
use crate::config::Flags;
use crate::hook::{self, Push};
use crate::interrupt;
use crate::memory::latest;
use crate::output::{self, Destinations, OutputFlags, terminal_safe};
use crate::report::Verdict;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Review every push from this repository; a hook that is already there keeps working
    Install(Install),
    /// Remove the hook, and put back the one that it replaced
    Uninstall,
    /// Review the push that git describes on standard input
    PrePush(Box<PrePush>),
}

#[derive(clap::Args)]
struct Install {
    /// Save the environment's endpoint and model, never the key, in your own settings
    #[arg(long)]
    save: bool,
    /// Save this model in your own settings
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Save this OpenAI-compatible endpoint in your own settings
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(clap::Args)]
struct PrePush {
    /// The remote's name, as git passes it
    remote: Option<String>,
    /// The remote's URL, as git passes it
    url: Option<String>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Result<Verdict> {
    match args.command {
        Command::Install(install) => {
            say(&hook::install(&Repo::discover()?)?.join("\n"))?;
            let flags = Flags {
                model: install.model,
                base_url: install.base_url,
                ..Flags::default()
            };
            hook::introduce_reviewer(&flags, install.save)?;
            Ok(Verdict::Pass)
        }
        Command::Uninstall => say(&hook::uninstall(&Repo::discover()?)?),
        Command::PrePush(args) => {
            let bypass = "to push without a review, use `git push --no-verify`";
            pre_push(*args).map_err(|error| anyhow!("{error:#}\n{bypass}"))
        }
    }
}

fn pre_push(args: PrePush) -> Result<Verdict> {
    let destinations = Destinations::open(&args.output)?;
    let repo = Repo::discover()?;
    let push = Push::receive(&repo, args.remote.or(args.url))?;
    interrupt::catch();
    let outcome = hook::review_push(&repo, &push, &args.flags, &output::progress(&args.output))?;
    latest::save(Some(&repo), None, &outcome.report.findings);
    let verdict = match super::deliver(&destinations, &outcome.report) {
        // Ctrl-C means "stop", so it never lets a push go.
        Verdict::Pass if interrupt::requested() => Verdict::Incomplete,
        verdict => verdict,
    };
    output::eprint(&terminal_safe(&outcome.advice(verdict)));
    Ok(verdict)
}
