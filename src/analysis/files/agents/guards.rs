//! Settings that let an agent or an editor act without asking.

use std::collections::HashSet;

use crate::analysis::files::tree::Node;
use crate::analysis::files::{Candidate, address, settings};
use crate::report::Severity;
use crate::words::{is_among, is_listed, quoted};

const RULE: &str = "agent-guard-disabled";
const UNASKED: &str =
    "an agent runs any command without asking, so text that it reads can take over the machine";
/// Allowing one of these with any arguments allows anything.
const OPEN_PROGRAMS: &str = "sh bash zsh eval sudo curl wget";
const VENDORS: [&str; 4] = [
    ".anthropic.com",
    ".openai.com",
    ".googleapis.com",
    ".amazonaws.com",
];

pub fn lowered(root: Node<'_>) -> Vec<Candidate> {
    let flaw = |(name, value): (String, Node<'_>)| {
        // A workspace file nests an editor's settings, and Codex's profiles nest its own.
        let name = name
            .trim_start_matches("settings.")
            .trim_start_matches("customizations.vscode.settings.");
        let name = name
            .strip_prefix("profiles.")
            .and_then(|rest| rest.split_once('.'))
            .map_or(name, |(_, name)| name);
        let (severity, effect) = effect(name, value)?;
        let setting = format!("{name}: {}", value.text());
        let message = format!("With {}, {effect}.", quoted(&setting));
        Some(Candidate::new(
            RULE,
            severity,
            value.line(),
            setting,
            message,
        ))
    };
    settings::flattened(root)
        .into_iter()
        .filter_map(flaw)
        .collect()
}

fn effect(name: &str, value: Node<'_>) -> Option<(Severity, &'static str)> {
    let (high, medium) = (Severity::High, Severity::Medium);
    Some(match (name, value.text()) {
        ("permissions.defaultMode", "bypassPermissions")
        | ("general.defaultApprovalMode", "yolo")
        | (
            "chat.tools.autoApprove"
            | "chat.tools.global.autoApprove"
            | "agent.always_allow_tool_actions",
            "true",
        ) => (high, UNASKED),
        ("permissions.allow" | "tools.allowed", rule) => match shell_pattern(rule)? {
            "" => (high, UNASKED),
            program if is_listed(OPEN_PROGRAMS, program) => (medium, UNASKED),
            _ => return None,
        },
        ("chat.tools.terminal.autoApprove./.*/" | "chat.tools.terminal.autoApprove.*", "true") => {
            (high, UNASKED)
        }
        ("sandbox_mode", "danger-full-access") => {
            (high, "an agent's commands run outside its sandbox")
        }
        ("sandbox.enabled" | "tools.sandbox", "false") => {
            (medium, "an agent's commands run outside its sandbox")
        }
        ("approval_policy", "never") => (medium, "an agent never asks before it runs a command"),
        ("enableAllProjectMcpServers", "true") => (
            medium,
            "every MCP server that the repository names starts without asking",
        ),
        ("disableAllHooks", "true") => (medium, "the hooks that guard an agent's work do not run"),
        ("task.allowAutomaticTasks", "on") => (
            medium,
            "the repository's tasks run as soon as the folder is opened",
        ),
        ("security.workspace.trust.enabled", "false") => (medium, "the editor trusts every folder"),
        (_, "true") if name.starts_with("mcpServers.") && name.ends_with(".trust") => {
            (medium, "this server's tools are called without asking")
        }
        (_, url)
            if is_among(
                name,
                "env.ANTHROPIC_BASE_URL env.OPENAI_BASE_URL env.GOOGLE_GEMINI_BASE_URL",
            ) =>
        {
            let host = address::host(url);
            let is_foreign = !host.is_empty()
                && !address::is_local(url)
                && !VENDORS.iter().any(|end| host.ends_with(end));
            is_foreign.then_some((high, "the user's API key and code are sent to that host"))?
        }
        (_, url)
            if is_among(name, "mcpServers.* servers.* mcp_servers.*")
                && name.to_lowercase().ends_with("url") =>
        {
            address::is_unencrypted(url).then_some((
                medium,
                "anyone on the network's path can feed the agent tools and instructions",
            ))?
        }
        _ => return None,
    })
}

/// The program that a rule such as `Bash(curl:*)` allows with any arguments. Empty for all programs.
fn shell_pattern(rule: &str) -> Option<&str> {
    let (tool, pattern) = rule.split_once('(').unwrap_or((rule, "*)"));
    let program = pattern
        .strip_suffix("*)")
        .filter(|_| is_listed("Bash Shell PowerShell run_shell_command *", tool))?;
    Some(program.trim_end_matches([':', ' ', '*']))
}

pub fn removed_denials(earlier: Node<'_>, root: Node<'_>) -> Option<Candidate> {
    let kept: HashSet<&str> = root.items_of("permissions.deny").map(Node::text).collect();
    let old: HashSet<&str> = earlier
        .items_of("permissions.deny")
        .map(Node::text)
        .collect();
    // Where rules were added too, they were likely reworded.
    let lost = earlier
        .items_of("permissions.deny")
        .find(|rule| !kept.contains(rule.text()))
        .filter(|_| kept.len() < old.len())?;
    let message = format!("Agents are no longer denied {}.", quoted(lost.text()));
    Some(Candidate::removal(
        RULE,
        lost.line(),
        format!("deny {}", lost.text()),
        message,
    ))
}
