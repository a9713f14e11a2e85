//! Docker Compose files.

use std::collections::{HashMap, HashSet};

use super::host;
use crate::analysis::files::tree::{self, Node};
use crate::analysis::files::{Candidate, Checked, Covered, Document, FileCheck, settings};
use crate::change::Snapshot;
use crate::report::Severity;
use crate::test_paths::serves_tests;
use crate::words::{has_word, holds_any, is_listed};

pub struct Compose;

impl FileCheck for Compose {
    fn applies(&self, file: Document<'_>) -> bool {
        let has_services = || {
            (file.text.as_str().starts_with("services:") || file.contains("\nservices:"))
                && file.contains("image:")
                && !holds_any(file.path, "gitlab travis")
        };
        file.is_yaml()
            && (has_word(file.name(), "compose") && file.contains("services") || has_services())
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let yaml = tree::yaml(file.text);
        let earlier = file.before.map(tree::yaml);
        let earlier = earlier.iter().flat_map(|yaml| yaml.documents());
        let earlier: HashMap<&str, Node<'_>> = earlier
            .flat_map(|root| root.entries_of("services"))
            .collect();
        let is_production = has_word(file.path, "prod production");
        let mut candidates = Vec::new();
        for (name, service) in yaml
            .documents()
            .flat_map(|root| root.entries_of("services"))
        {
            let mut flaws = host_flaws(service);
            flaws.extend(environment(service).filter(|flaw| {
                is_production
                    || flaw.rule == "tls-verification-disabled"
                    || flaw.rule == "exposed-management"
            }));
            flaws.extend(
                earlier
                    .get(name)
                    .and_then(|old| lost_protections(*old, service)),
            );
            candidates.extend(flaws.into_iter().map(|flaw| flaw.within(name)));
        }
        // Services may share a block through an alias.
        let mut seen = HashSet::new();
        candidates.retain(|flaw| seen.insert((flaw.line, flaw.message.clone())));
        let covered = match yaml.covered() {
            Covered::Unparsed { .. } if holds_any(file.text.as_str(), "{{ {% <%") => {
                Covered::Nothing
            }
            covered => covered,
        };
        let mut checked = Checked::new(candidates, covered).if_used(file);
        if settings::is_for_development(file.path)
            || file.path.contains(".devcontainer/")
            || serves_tests(file.path) && !is_production
        {
            checked
                .doubt("Whether this file, which is named for development, is used on a server.");
        }
        checked
    }
}

fn host_flaws(service: Node<'_>) -> Vec<Candidate> {
    let privileged = service.get("privileged").filter(|value| value.is_true());
    let mut flaws = Vec::from_iter(privileged.map(|value| host::privileged(value.line())));
    for key in ["pid", "ipc", "network_mode", "userns_mode"] {
        let shared = service.get(key).filter(|value| value.text() == "host");
        flaws.extend(
            shared.map(|value| host::namespace(key.trim_end_matches("_mode"), value.line())),
        );
    }
    let added = service.items_of("cap_add");
    flaws.extend(added.filter_map(|name| host::capability(name.text(), name.line())));
    let options = service
        .items_of("security_opt")
        .filter(|option| option.text().ends_with("unconfined"));
    flaws.extend(options.map(|option| host::unconfined(option.line())));
    for volume in service.items_of("volumes") {
        let short = volume
            .text()
            .split_once(':')
            .map(|(source, rest)| (source, rest.contains(":ro")));
        let is_read_only = volume.get("read_only").is_some_and(Node::is_true);
        let (source, is_read_only) = short.unwrap_or((volume.text_of("source"), is_read_only));
        // `${SOCKET:-/var/run/docker.sock}:…`
        let source = match source.starts_with("${") {
            true => volume
                .text()
                .split_once(":-")
                .and_then(|(_, rest)| rest.split_once("}:"))
                .map_or("", |(default, _)| default),
            false => source,
        };
        let line = volume.get("source").unwrap_or(volume).line();
        flaws.extend(host::sensitive_mount(source, is_read_only, line));
    }
    for port in service.items_of("ports") {
        let is_loopback = port.text().starts_with("127.") || port.text().starts_with("[::1]");
        if port.text().ends_with(":2375") && !is_loopback {
            let message = "Docker's API, which asks for no login on port 2375, is published on every interface.";
            flaws.push(Candidate::new(
                "open-port",
                Severity::High,
                port.line(),
                "2375",
                message,
            ));
        }
    }
    flaws
}

fn environment(service: Node<'_>) -> impl Iterator<Item = Candidate> {
    let named = service
        .entries_of("environment")
        .map(|(name, value)| (name, value.text(), value.line()));
    let listed = service.items_of("environment").filter_map(|item| {
        let (name, value) = item.text().split_once('=')?;
        Some((name, value, item.line()))
    });
    named
        .chain(listed)
        .filter_map(|(name, value, line)| settings::flaw(name, value, line))
}

fn protections(service: Node<'_>) -> Vec<(&'static str, u32)> {
    let item = |key, is_it: fn(&str) -> bool| service.items_of(key).find(|item| is_it(item.text()));
    let found = [
        (
            "read_only: true",
            item("read_only", |value| value == "true"),
        ),
        (
            "cap_drop: ALL",
            item("cap_drop", |name| name.eq_ignore_ascii_case("all")),
        ),
        (
            "no-new-privileges",
            item("security_opt", |o| {
                o.starts_with("no-new-privileges") && !o.ends_with("false")
            }),
        ),
        (
            "user",
            item("user", |user| {
                !is_listed("root 0", user.split(':').next().unwrap_or(user))
            }),
        ),
    ];
    (found
        .into_iter()
        .filter_map(|(name, node)| Some((name, node?.line()))))
    .collect()
}

fn lost_protections(old: Node<'_>, service: Node<'_>) -> Option<Candidate> {
    let (mut lost, kept) = (protections(old), protections(service));
    // With no `user`, the image's own applies, which is seldom root where one was named before.
    lost.retain(|(name, _)| {
        kept.iter().all(|(other, _)| other != name)
            && (*name != "user" || service.get("user").is_some())
    });
    let names: Vec<&str> = lost.iter().map(|(name, _)| *name).collect();
    let message = format!(
        "The change takes away the service's `{}`.",
        names.join("`, `")
    );
    Some(Candidate::removal(
        "removed-protection",
        lost.first()?.1,
        names.join(" "),
        message,
    ))
}
