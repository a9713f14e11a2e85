//! Switches in an application's settings, or in its environment, that expose it or lower a guard.

use std::sync::LazyLock;

use serde::Deserialize;

use super::tree::{Node, Tree};
use super::{Candidate, Checked, Covered, Document, FileCheck, plain_name};
use crate::change::Snapshot;
use crate::report::Severity;
use crate::syntax::extension;
use crate::words::{has_word, holds_any, is_among, is_listed, quoted};

/// Words in a file's name or a profile's that keep it off production.
const DEVELOPMENT: &str = "dev development local localhost test tests testing debug e2e ci demo \
    example sample dist template";

const FILES: &str = "web.config web.release.config php.ini .user.ini grafana.ini .env .env.* \
    .flaskenv elasticsearch.yml opensearch.yml";

/// A row of `switches.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    names: String,
    values: String,
    rule: String,
    severity: Severity,
    effect: String,
    #[serde(default)]
    in_scripts: bool,
}

static SWITCHES: LazyLock<Vec<(Vec<String>, Switch)>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        switch: Vec<Switch>,
    }
    let file: File = toml::from_str(include_str!("switches.toml")).expect("switches.toml is valid");
    let names = |switch: &Switch| switch.names.split_whitespace().map(plain_name).collect();
    (file
        .switch
        .into_iter()
        .map(|switch| (names(&switch), switch)))
    .collect()
});

pub(super) struct ApplicationSettings;

impl FileCheck for ApplicationSettings {
    fn applies(&self, file: Document<'_>) -> bool {
        let name = file.name();
        let is_spring = is_among(name, "application* bootstrap*")
            && is_listed("properties yml yaml", extension(name))
            && !name.starts_with("application_")
            && !file.contains("apiVersion:");
        is_spring
            || is_among(name, "appsettings*") && name.ends_with(".json")
            || is_among(name, FILES)
            || file.is_yaml() && file.path.contains("config/packages/")
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let tree = Tree::of(file);
        let mut candidates = Vec::new();
        let is_shipped = !is_for_development(file.name())
            && !holds_any(file.path, "src/test/ packages/dev/ packages/test/");
        for root in tree.documents().filter(|_| is_shipped) {
            let settings = flattened(root);
            let is_development = |(name, value): &(String, Node<'_>)| {
                let profiles =
                    "springprofiles springconfigactivateonprofile appenv nodeenv flaskenv";
                is_listed(profiles, &plain_name(name))
                    && !value.text().contains('!')
                    && is_for_development(value.text())
            };
            if !settings.iter().any(is_development) {
                let flaw =
                    |(name, value): &(String, Node<'_>)| flaw(name, value.text(), value.line());
                candidates.extend(settings.iter().filter_map(flaw));
            }
        }
        let covered = match tree.covered() {
            // A build may fill in the file, as Maven does `@project.version@`.
            Covered::Unparsed { .. } if holds_any(file.text.as_str(), "@ {{ <% #{ \\$") => {
                Covered::Nothing
            }
            // It is mostly secrets, which a model is never sent and the secrets check reads.
            _ if file.name().starts_with(".env") => Covered::Nothing,
            covered => covered,
        };
        Checked::new(candidates, covered).if_used(file)
    }
}

pub fn is_for_development(name: &str) -> bool {
    has_word(name, DEVELOPMENT) && !has_word(name, "prod production")
}

/// Each scalar with its dotted name. A list's items share the list's name.
pub fn flattened(root: Node<'_>) -> Vec<(String, Node<'_>)> {
    let mappings = root.mappings();
    let mut settings = Vec::new();
    for mapping in &mappings {
        let prefix = mapping.dotted_prefix(&mappings);
        for (key, value) in mapping.node.entries() {
            let scalars = value.one_or_many().filter(|value| value.is_scalar());
            settings.extend(scalars.map(|value| (format!("{prefix}{key}"), value)));
        }
    }
    settings
}

/// For a setting, or a variable of a container's environment.
pub fn flaw(name: &str, value: &str, line: u32) -> Option<Candidate> {
    find(name, value, line, |_| true)
}

/// For a variable of a script or a pipeline, where debugging is at home.
pub fn in_script(name: &str, value: &str, line: u32) -> Option<Candidate> {
    let may_matter = holds_any(
        &name.to_ascii_uppercase(),
        "SSL TLS HTTPS UNSECURE DEBUG_TRACE",
    );
    may_matter.then(|| find(name, value, line, |switch| switch.in_scripts))?
}

fn find(name: &str, value: &str, line: u32, counts: impl Fn(&Switch) -> bool) -> Option<Candidate> {
    // `include[0]`, and Quarkus's `%prod.` before a name.
    let name = name
        .split('[')
        .next()
        .unwrap_or(name)
        .trim_start_matches("%prod.");
    let plain = plain_name(name);
    // `${NAME:default}`
    let (value, is_default) = match value
        .strip_prefix("${")
        .and_then(|rest| rest.split_once(':'))
    {
        Some((_, default)) => (default.trim_end_matches('}').trim_start_matches('-'), true),
        None => (value, false),
    };
    let items = || {
        value
            .split(',')
            .map(|item| item.trim().trim_matches(['"', '\'']))
    };
    let (switch, item) = SWITCHES.iter().find_map(|(names, switch)| {
        let is_risky = |item: &&str| {
            switch
                .values
                .split(' ')
                .any(|v| v.eq_ignore_ascii_case(item))
        };
        let item = (names.contains(&plain) && counts(switch)).then(|| items().find(is_risky))??;
        Some((switch, item))
    })?;
    let message = format!(
        "With {}, {}.",
        quoted(&format!("{name}={item}")),
        switch.effect
    );
    let doubt = is_default.then_some("Whether the environment overrides this default.");
    Some(Candidate::new(&switch.rule, switch.severity, line, plain, message).depending_on(doubt))
}
