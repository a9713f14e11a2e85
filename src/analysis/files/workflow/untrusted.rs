//! A pull request's code, artifacts and caches in a job that has the repository's secrets.

use super::expression::{self, Source};
use super::scope::{Scope, Taint};
use super::{Triggers, steps};
use crate::analysis::files::Candidate;
use crate::analysis::files::tree::Node;
use crate::report::Severity;
use crate::words::{holds_any, without_spaces};

const PULL_REQUEST_REFS: &str = "pull_request.head. head_ref refs/pull/ merge_commit_sha \
    workflow_run.head_sha workflow_run.head_branch workflow_run.head_commit.id";
/// Conditions that let only trusted people's code through.
const GATES: &str = "label author_association head.repo head_repository github.actor user.login \
    workflow_run.event permission approved authorized";

/// The value that makes this step check out a pull request's code, and how it got there.
pub fn checkout_by<'a>(step: Node<'a>, scope: &Scope) -> Option<(Node<'a>, Option<Taint>)> {
    if steps::action_of(step) == "actions/checkout" {
        let by_reference = step.at("with.ref").and_then(|reference| {
            let taint = scope.in_text(reference.text()).filter(names_code);
            (taint.is_some() || holds_any(reference.text(), PULL_REQUEST_REFS))
                .then_some((reference, taint))
        });
        // Every branch of a fork is its owner's.
        let is_fork = |name: &Node<'_>| holds_any(name.text(), ".head.repo. .head_repository.");
        return by_reference.or_else(|| Some((step.at("with.repository").filter(is_fork)?, None)));
    }
    let script = step.get("run")?;
    switches_to_pull_request(script.text(), scope).then_some((script, None))
}

fn names_code(taint: &Taint) -> bool {
    taint.source != Source::FreeText
}

fn switches_to_pull_request(script: &str, scope: &Scope) -> bool {
    let holds_revision = |after_dollar: &str| {
        let name = after_dollar.trim_start_matches('{');
        let name = name
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next();
        let context = format!("env.{}", name.unwrap_or_default().to_ascii_lowercase());
        scope.get(&context).is_some_and(|taint| names_code(&taint))
    };
    // The names that a `git fetch` gave to the pull request's commit.
    let mut fetched = Vec::new();
    script.split(['\n', ';', '&']).any(|command| {
        let words = Vec::from_iter(
            command
                .split_whitespace()
                .map(|w| w.trim_matches(['"', '\''])),
        );
        let is_theirs = holds_any(command, PULL_REQUEST_REFS)
            || command.split('$').skip(1).any(holds_revision)
            || (words.iter()).any(|word| word.starts_with("pull/") || fetched.contains(word));
        let subcommand = words.iter().skip_while(|word| **word != "git").nth(1);
        match subcommand.copied().filter(|_| is_theirs) {
            Some("fetch") => {
                let local = words
                    .iter()
                    .filter_map(|word| Some(word.rsplit_once(':')?.1));
                fetched.extend(local.chain(["FETCH_HEAD"]));
                false
            }
            Some("checkout" | "switch" | "merge" | "pull" | "reset") => true,
            _ => command.contains("gh pr checkout"),
        }
    })
}

/// `steps` starts with the checkout.
pub fn checkout(
    triggers: &Triggers<'_>,
    job: Node<'_>,
    steps: &[Node<'_>],
    value: Node<'_>,
) -> Option<Candidate> {
    let trigger = triggers.privileged()?;
    let key = without_spaces(value.text());
    if !steps.iter().any(|&step| steps::runs_workspace(step)) {
        let cache = steps.iter().find(|&&step| steps::saves_cache(step))?;
        let message = format!(
            "Under `{trigger}` a cache belongs to the default branch. This one is saved from a pull \
             request's checkout, and later runs restore it."
        );
        return Some(Candidate::new(
            "untrusted-artifact",
            Severity::Medium,
            cache.line(),
            key,
            message,
        ));
    }
    let conditions = [job.text_of("if"), steps.first()?.text_of("if")].into_iter();
    let conditions: String = conditions
        .filter(|text| !expression::is_always_true(text.trim()))
        .collect();
    // This condition picks out the runs that a fork can start.
    let conditions = without_spaces(&conditions).replace("workflow_run.event=='pull_request'", "");
    let is_gated = job.get("environment").is_some()
        || holds_any(&conditions, GATES)
        || (trigger == "workflow_run" && triggers.follows_branches);
    let (severity, caveat) = match is_gated {
        true => (
            Severity::Medium,
            " Only the job's condition stands in the way.",
        ),
        false => (Severity::High, ""),
    };
    let message = format!(
        "Under `{trigger}` this job has the repository's secrets and token. It checks out the \
         pull request's code here, and then runs it.{caveat}"
    );
    Some(Candidate::new(
        "untrusted-checkout",
        severity,
        value.line(),
        key,
        message,
    ))
}

/// Whether the step fetches an artifact of a run that a fork may have started.
pub fn fetches_artifact(triggers: &Triggers<'_>, job: Node<'_>, step: Node<'_>) -> bool {
    let condition = without_spaces(job.text_of("if"));
    let is_own_run = holds_any(&condition, "head_repository event=='push' event=='release'");
    triggers.names.contains(&"workflow_run")
        && !triggers.follows_branches
        && !is_own_run
        && steps::artifact_folder(step).is_some()
}

/// `steps` starts with the download.
pub fn artifact(steps: &[Node<'_>]) -> Option<Candidate> {
    let download = *steps.first()?;
    let folder = steps::artifact_folder(download)?;
    let runs_from_folder = |step: &Node<'_>| {
        let script = step.text_of("run").replace("./", " ./");
        let launchers = ["./", "sh ", "source ", "node ", "python ", "python3 "];
        let mut commands = script.split(['\n', ';', '&', '|']).map(str::trim);
        commands.any(|command| {
            let rest = launchers
                .iter()
                .find_map(|l| command.trim_start_matches("ba").strip_prefix(l));
            rest.is_some_and(|rest| {
                rest.trim_start()
                    .trim_start_matches("./")
                    .starts_with(folder)
            })
        })
    };
    let (severity, what) = match folder {
        "" if steps.iter().any(|&step| steps::runs_workspace(step)) => (
            Severity::Medium,
            "It is unpacked into the job's folder, where it can replace files that later steps run.",
        ),
        _ if !folder.is_empty() && steps.iter().any(runs_from_folder) => {
            (Severity::High, "A later step runs a file from it.")
        }
        _ => return None,
    };
    let message = format!(
        "Under `workflow_run` this job has the repository's secrets, and a pull request from a fork \
         made this artifact. {what}"
    );
    let key = download.text_of("with.name");
    Some(Candidate::new(
        "untrusted-artifact",
        severity,
        download.line(),
        key,
        message,
    ))
}
