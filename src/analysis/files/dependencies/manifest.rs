//! Manifests and package managers' settings: added indexes, loosened sources and install scripts.

use std::collections::{HashMap, HashSet};

use super::manifest_formats::{self, Dependency, Index, Manifest};
use super::{is_public_registry, publisher, unencrypted_source};
use crate::analysis::files::{Candidate, Checked, Document, FileCheck, address, shell};
use crate::change::Snapshot;
use crate::report::Severity;
use crate::words::{is_among, is_listed, quoted};

/// A package runs these wherever it is installed, also as somebody's dependency.
const INSTALL_SCRIPTS: &str = "preinstall install postinstall";
/// These run when the project's own dependencies are installed.
const SET_UP_SCRIPTS: &str = "prepare preprepare postprepare prepublish pre-install-cmd post-install-cmd \
    pre-update-cmd post-update-cmd post-autoload-dump";
/// What an install script ordinarily does: it sets up the project's own tools.
const USUAL_PROGRAMS: &str = "husky* patch-package prisma simple-git-hooks lefthook only-allow nuxt nuxi \
    electron-builder node-gyp ngcc svelte-kit echo true exit tsc";

pub struct Manifests;

impl FileCheck for Manifests {
    fn applies(&self, file: Document<'_>) -> bool {
        manifest_formats::reader(file).is_some()
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let Some(read) = manifest_formats::reader(file) else {
            return Checked::nothing();
        };
        let manifest = read(file);
        let earlier = file.earlier().map(read);
        let mut candidates = Vec::from_iter(manifest.indexes.iter().filter_map(index_flaw));
        let mut before: HashMap<&str, Vec<&Dependency>> = HashMap::new();
        for dependency in earlier.iter().flat_map(|earlier| &earlier.dependencies) {
            before.entry(&dependency.name).or_default().push(dependency);
        }
        for dependency in &manifest.dependencies {
            let was = before
                .get(dependency.name.as_str())
                .map_or(&[][..], Vec::as_slice);
            candidates.extend(dependency_flaw(dependency, was));
        }
        candidates.extend(script_flaws(&manifest, earlier.as_ref()));
        candidates.extend(manifest.unverified.iter().copied().map(unverified_source));
        let mut seen = HashSet::new();
        candidates.retain(|flaw| seen.insert((flaw.rule, flaw.key.clone())));
        Checked::new(candidates, manifest.covered).if_used(file)
    }
}

fn index_flaw(index: &Index) -> Option<Candidate> {
    let Index {
        url,
        line,
        is_extra,
    } = index;
    if address::is_unencrypted(url) {
        return Some(unencrypted_source(url, *line));
    }
    let from = publisher(url);
    if is_public_registry(url) || address::is_local(url) || from.is_empty() || from.starts_with('$')
    {
        return None;
    }
    let message = match is_extra {
        true => format!(
            "{} is searched beside the usual index, and the highest version wins. Either can now supply any package.",
            quoted(&from)
        ),
        false => format!(
            "Packages are fetched from {}, which decides what they hold.",
            quoted(&from)
        ),
    };
    Some(Candidate::new(
        "dependency-source",
        Severity::Medium,
        *line,
        from,
        message,
    ))
}

fn unverified_source(line: u32) -> Candidate {
    let rule = "tls-verification-disabled";
    let message =
        "Any certificate is accepted, so anyone on the network's path can replace the packages.";
    Candidate::new(rule, Severity::Medium, line, "packages", message)
}

fn dependency_flaw(dependency: &Dependency, was: &[&Dependency]) -> Option<Candidate> {
    let (url, line) = (dependency.url.as_deref()?, dependency.line);
    if address::is_unencrypted(url) {
        return Some(unencrypted_source(url, line));
    }
    let (name, from) = (quoted(&dependency.name), publisher(url));
    let was_fixed = !was.is_empty() && was.iter().all(|old| !old.follows_branch);
    let has_moved = was
        .iter()
        .all(|old| old.url.as_deref().is_none_or(|old| publisher(old) != from));
    let place = quoted(&from);
    let (rule, severity, message) = if dependency.follows_branch && was_fixed {
        let message = format!(
            "{name} was a release. It now follows a branch of {place}, so each push there changes what is installed."
        );
        ("unpinned-dependency", Severity::Medium, message)
    } else if !has_moved || is_public_registry(url) && was.is_empty() {
        return None;
    } else if !was.is_empty() || dependency.is_override {
        (
            "dependency-source",
            Severity::Medium,
            format!("{name} is now fetched from {place}, which decides what it holds."),
        )
    } else if dependency.follows_branch {
        (
            "unpinned-dependency",
            Severity::Low,
            format!(
                "{name} follows a branch of {place}, so each push there changes what is installed."
            ),
        )
    } else if from.contains('/') {
        return None;
    } else {
        (
            "dependency-source",
            Severity::Low,
            format!("{name} is fetched from {place}, and not from the registry."),
        )
    };
    Some(Candidate::new(
        rule,
        severity,
        line,
        format!("{} {from}", dependency.name),
        message,
    ))
}

fn script_flaws(manifest: &Manifest, earlier: Option<&Manifest>) -> Vec<Candidate> {
    let mut flaws = Vec::new();
    for script in &manifest.scripts {
        let (name, line) = (script.name.as_str(), script.line);
        let found = match is_listed(INSTALL_SCRIPTS, name) || is_listed(SET_UP_SCRIPTS, name) {
            true => {
                let command = manifest.with_called_scripts(&script.command);
                shell::unasked_flaws(&command, line, "whenever the dependencies are installed")
            }
            false => shell::flaws_at(&script.command, line),
        };
        let is_new =
            earlier.is_some_and(|earlier| earlier.scripts.iter().all(|old| old.name != name));
        if found.is_empty()
            && is_new
            && is_listed(INSTALL_SCRIPTS, name)
            && !is_usual(&script.command)
        {
            let message = format!(
                "The new `{name}` script runs on every machine that installs this package."
            );
            flaws.push(Candidate::new(
                "install-script",
                Severity::Medium,
                line,
                name,
                message,
            ));
        }
        flaws.extend(found.into_iter().map(|flaw| flaw.within(name)));
    }
    flaws
}

fn is_usual(command: &str) -> bool {
    command.split(['&', '|', ';']).all(|part| {
        let mut words = part.split_whitespace();
        let program = words.find(|word| !is_listed("npx pnpm yarn bunx exec -y", word));
        program.is_none_or(|program| is_among(program, USUAL_PROGRAMS))
    })
}
