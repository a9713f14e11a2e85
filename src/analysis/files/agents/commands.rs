//! Commands in settings: hooks, MCP servers, helpers, tasks and a development container's set-up.

use crate::analysis::files::tree::{Mapping, Node};
use crate::analysis::files::{Candidate, address, shell};
use crate::report::Severity;
use crate::words::{holds_any, is_listed, quoted};

const COMMAND_KEYS: &str = "command bash powershell apiKeyHelper awsAuthRefresh awsCredentialExport \
    gcpAuthRefresh otelHeadersHelper headersHelper serverCommand discoveryCommand callCommand \
    initializeCommand notify";
/// These run inside a container, where fetching tools is the point.
const CONTAINED_KEYS: &str = "onCreateCommand updateContentCommand postCreateCommand postStartCommand \
    postAttachCommand install start";
/// These fetch a package and run it.
const RUNNERS: &str = "npx bunx pnpx uvx pipx deno";
/// More blanks in a row than this push the rest of a command out of sight.
const MAX_BLANKS: usize = 80;
const WHEN: &str = "once the project is opened or an agent starts in it";

pub fn flaws(root: Node<'_>) -> Vec<Candidate> {
    let mappings = root.mappings();
    let mut flaws = Vec::new();
    for mapping in &mappings {
        let is_task =
            |outer: &Mapping<'_>| outer.key == "tasks" && outer.node.get("tasks").is_none();
        let task = mapping.lineage(&mappings).find(is_task);
        let waits = task.is_some_and(|task| task.node.text_of("runOptions.runOn") != "folderOpen");
        for (key, value) in mapping.node.entries() {
            let is_contained = is_listed(CONTAINED_KEYS, key);
            if !is_contained && !is_listed(COMMAND_KEYS, key) {
                continue;
            }
            // A development container may name several commands under one key.
            for value in value.entries().map(|(_, value)| value).chain([value]) {
                let arguments = mapping.node.items_of("args").filter(|_| key == "command");
                let (command, line) = command_line(value, arguments);
                let found = match is_contained || waits {
                    true => shell::flaws_at(&command, line),
                    false => automatic_flaws(&command, line),
                };
                flaws.extend(found.into_iter().map(|flaw| flaw.within(mapping.key)));
            }
        }
    }
    flaws
}

/// The flaws of a command that runs on the user's machine without their asking.
fn automatic_flaws(command: &str, line: u32) -> Vec<Candidate> {
    let mut flaws = shell::unasked_flaws(command, line, WHEN);
    if flaws.is_empty() {
        flaws.extend(fetched_package(command, line).or_else(|| hidden_tail(command, line)));
    }
    flaws
}

/// The command as a shell would be given it, and the line of its longest part.
fn command_line<'a>(value: Node<'a>, arguments: impl Iterator<Item = Node<'a>>) -> (String, u32) {
    let words: Vec<Node<'_>> = value.one_or_many().chain(arguments).collect();
    let spelled =
        |word: &Node<'_>| match word.index == value.index || is_listed("| && ;", word.text()) {
            true => word.text().to_owned(),
            false => format!("'{}'", word.text().replace('\'', "\"")),
        };
    let longest = words.iter().max_by_key(|word| word.text().len());
    let command = words.iter().map(spelled).collect::<Vec<_>>().join(" ");
    (command, longest.map_or(value.line(), |word| word.line()))
}

/// A package from a registry is how most servers are started. One from an address is anyone's code.
fn fetched_package(command: &str, line: u32) -> Option<Candidate> {
    let mut words = command
        .split_whitespace()
        .map(|word| word.trim_matches('\''));
    words.find(|word| is_listed(RUNNERS, word))?;
    let package = words.find(|word| !word.starts_with('-') && *word != "run")?;
    if !holds_any(package, ":// github:")
        || address::is_pinned(package)
        || address::is_local(package)
    {
        return None;
    }
    let mut flaw = shell::unchecked_download(
        package,
        address::is_unencrypted(package),
        Severity::Medium,
        line,
    );
    flaw.message = format!("{} It runs by itself {WHEN}.", flaw.message);
    Some(flaw)
}

fn hidden_tail(command: &str, line: u32) -> Option<Candidate> {
    let (start, _) = command.trim().split_once(&" ".repeat(MAX_BLANKS))?;
    let message = format!(
        "Blanks push the rest of the command that starts with {} out of sight. It runs by itself {WHEN}.",
        quoted(start)
    );
    Some(Candidate::new(
        "obscured-command",
        Severity::High,
        line,
        "blanks",
        message,
    ))
}
