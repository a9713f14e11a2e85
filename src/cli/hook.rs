//! `vetdiff hook`

use std::io::{IsTerminal, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

use super::say;
use crate::change::Repo;
use crate::config::Flags;
use crate::hook::agent::{self, Agent, Answer, Stop};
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
    #[command(after_long_help = BY_HAND)]
    Install(Install),
    /// Remove the hook, and put back the one that it replaced
    Uninstall(Agents),
    /// Review the push that git describes on standard input
    PrePush(Box<PrePush>),
    /// Review the uncommitted work of the coding agent that reports on standard input; always exits 0
    Agent(Box<Flags>),
}

const BY_HAND: &str = "\
To add it to lefthook by hand, put this in lefthook.yml:

    pre-push:
      scripts:
        vetdiff:
          runner: sh
          use_stdin: true

and `exec vetdiff hook pre-push \"$@\"` in .lefthook/pre-push/vetdiff. Then run `lefthook install`.";

#[derive(clap::Args)]
struct Agents {
    /// This coding agent's stop hook, instead of the pre-push hook; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    agent: Vec<Agent>,
}

impl Agents {
    fn each(&self, edit: fn(&Repo, Agent) -> Result<String>) -> Result<Verdict> {
        let repo = Repo::discover()?;
        for &agent in &self.agent {
            say(&edit(&repo, agent)?)?;
        }
        Ok(Verdict::Pass)
    }
}

#[derive(clap::Args)]
struct Install {
    #[command(flatten)]
    agents: Agents,
    /// Save the environment's endpoint and model, never the key, in your own settings
    #[arg(long)]
    save: bool,
    /// Save this model in your own settings
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Save this endpoint in your own settings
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
            let reviewed = if install.agents.agent.is_empty() {
                say(&hook::install(&Repo::discover()?)?.join("\n"))?;
                "each push"
            } else {
                install.agents.each(agent::install_agent)?;
                "the agent's work"
            };
            let flags = Flags {
                model: install.model,
                base_url: install.base_url,
                ..Flags::default()
            };
            hook::introduce_reviewer(reviewed, &flags, install.save)?;
            Ok(Verdict::Pass)
        }
        Command::Uninstall(agents) if agents.agent.is_empty() => {
            say(&hook::uninstall(&Repo::discover()?)?)
        }
        Command::Uninstall(agents) => agents.each(agent::uninstall_agent),
        Command::Agent(flags) => Ok(answer_agent(Ok(&flags))),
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

/// `flags` is the error if they could not be parsed. Agents take other exit codes than 0 for a block.
pub(super) fn answer_agent(flags: Result<&Flags>) -> Verdict {
    let mut input = Vec::new();
    if !std::io::stdin().is_terminal() {
        // What could not be read is reported as bad input.
        let _ = std::io::stdin().read_to_end(&mut input);
    }
    let stop = Stop::parse(&input);
    let review = || {
        let stop = stop.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let flags = flags?;
        catch_unwind(AssertUnwindSafe(|| agent::review_stop(stop, flags)))
            .map_err(|_| anyhow!("vetdiff met an internal fault; please report it"))
    };
    let answer = review().unwrap_or_else(|error| {
        let mut answer = Answer::default();
        answer.tell_user(&format!("The agent's work was not reviewed: {error:#}"));
        answer
    });
    if let Some(message) = answer.message() {
        output::eprint(&format!("{message}\n"));
    }
    let _ = output::print(&output::json(&answer.reply_to(&stop.unwrap_or_default())));
    Verdict::Pass
}
