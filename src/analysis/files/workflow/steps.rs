//! What a step does, by the action that it uses or the commands that it runs.

use crate::analysis::files::tree::Node;
use crate::words::{holds_any, is_listed};

/// Programs that run what the checkout's own files tell them to.
const BUILD_TOOLS: &str = "ant bash bazel bun bundle cargo cmake composer deno docker dotnet go \
    gradle make mvn node nox npm npx pip pip3 pnpm poetry pre-commit pytest python python3 rake \
    ruby sbt sh source terraform tox uv yarn";
/// Actions that do the same.
const BUILD_ACTIONS: &str = "docker/build-push-action gradle/gradle-build-action pre-commit/action \
    bahmutov/npm-install cypress-io/github-action goreleaser/goreleaser-action \
    ramsey/composer-install github/codeql-action/autobuild";

/// Actions with an input that they run as code.
const SCRIPT_INPUTS: [(&str, &str); 9] = [
    ("actions/github-script", "script"),
    ("addnab/docker-run-action", "run"),
    ("appleboy/ssh-action", "script"),
    ("azure/cli", "inlineScript"),
    ("azure/powershell", "inlineScript"),
    ("devcontainers/ci", "runCmd"),
    ("mikefarah/yq", "cmd"),
    ("nick-fields/retry", "command"),
    ("nick-invision/retry", "command"),
];

/// Actions with outputs that hold a branch's name or the names of a pull request's files.
const GIT_OUTPUTS: [(&str, &str); 4] = [
    (
        "tj-actions/branch-names",
        "current_branch head_ref_branch ref_branch",
    ),
    ("xt0rted/pull-request-comment-branch", "head_ref"),
    (
        "jitterbit/get-changed-files",
        "all added modified added_modified",
    ),
    (
        "ana06/get-changed-files",
        "all added modified added_modified",
    ),
];

pub fn action_of(step: Node<'_>) -> String {
    let name = step.text_of("uses").split('@').next();
    name.unwrap_or_default().to_ascii_lowercase()
}

pub fn script_of(step: Node<'_>) -> Option<Node<'_>> {
    step.get("run").or_else(|| {
        let action = action_of(step);
        let (_, input) = SCRIPT_INPUTS.iter().find(|(name, _)| *name == action)?;
        step.get("with")?.get(input)
    })
}

pub fn git_outputs(step: Node<'_>) -> impl Iterator<Item = &'static str> {
    let action = action_of(step);
    let known = GIT_OUTPUTS.iter().find(|(name, _)| *name == action);
    known
        .into_iter()
        .flat_map(|(_, outputs)| outputs.split(' '))
}

/// Whether the step runs code from the job's folder.
pub fn runs_workspace(step: Node<'_>) -> bool {
    let commands = step.text_of("run").split(['\n', ';', '&', '|']);
    let mut programs = commands.filter_map(|command| {
        let mut words = command.split_whitespace();
        words.find(|word| *word != "sudo" && !word.contains('='))
    });
    step.text_of("uses").starts_with("./")
        || is_listed(BUILD_ACTIONS, &action_of(step))
        || programs.any(|program| program.starts_with("./") || is_listed(BUILD_TOOLS, program))
}

pub fn saves_cache(step: Node<'_>) -> bool {
    let action = action_of(step);
    let is_on = |input| {
        step.at(input)
            .is_some_and(|v| !v.is_false() && !v.text().is_empty())
    };
    is_listed(
        "actions/cache actions/cache/save swatinem/rust-cache",
        &action,
    ) || action.starts_with("actions/setup-") && is_on("with.cache")
}

/// The folder into which the step puts an artifact of another run. Empty for the job's own folder.
pub fn artifact_folder(step: Node<'_>) -> Option<&str> {
    let script = script_of(step).map_or("", Node::text);
    let is_foreign = match action_of(step).as_str() {
        "actions/download-artifact" => step.at("with.run-id").is_some(),
        "dawidd6/action-download-artifact" => true,
        _ => script.contains("gh run download") || script.contains("downloadArtifact"),
    };
    let elsewhere = holds_any(script, "runner.temp RUNNER_TEMP /tmp --dir").then_some("elsewhere");
    let folder = elsewhere.unwrap_or(step.text_of("with.path"));
    is_foreign.then(|| folder.trim_start_matches("./").trim_end_matches(['.', '/']))
}
