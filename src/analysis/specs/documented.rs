//! Holds the tables of `docs/analysis.md` against the specs. `VETDIFF_UPDATE=1` rewrites them.

use std::collections::BTreeSet;

use super::{Class, File};
use crate::analysis::limits::Limit;
use crate::report::Rule;
use crate::syntax::{LANGUAGES, Language};

const START: &str = "<!-- Generated: VETDIFF_UPDATE=1 cargo test --lib documented -->\n";
const END: &str = "<!-- End of what is generated. -->";

fn files(language: &Language) -> Vec<File> {
    super::built_in::of(language)
        .iter()
        .map(|(name, text)| super::read(name, text).unwrap())
        .collect()
}

/// The rules that the rows name, and those that the engine checks by itself.
fn rules(language: &Language) -> BTreeSet<&'static str> {
    let mut rules = BTreeSet::from([
        "partial-path-check",
        "hardcoded-secret",
        "missing-authentication",
        "missing-authorization",
        "missing-ownership-check",
        "csrf-disabled",
        "removed-protection",
    ]);
    rules.extend(language.traits.backtracks.then_some("exponential-regex"));
    rules.extend(language.traits.prototypes.then_some("prototype-pollution"));
    let is_used = |other: &&Language| [language.name, language.family()].contains(&other.name);
    for file in LANGUAGES.into_iter().filter(is_used).flat_map(files) {
        let classes = file
            .sink
            .iter()
            .filter(|sink| !sink.lead)
            .flat_map(|sink| sink.class.iter());
        rules.extend(
            classes
                .filter(|class| !matches!(class, Class::Header | Class::Log))
                .map(Class::rule),
        );
        rules.extend(
            file.misuse
                .iter()
                .filter(|row| !row.lead)
                .map(|row| row.rule.0.as_str()),
        );
    }
    rules
}

fn tables() -> String {
    let mut text = "| Language | Files | Libraries |\n| --- | --- | --- |\n".to_owned();
    for language in LANGUAGES {
        let mut libraries: Vec<_> = files(language)
            .into_iter()
            .flat_map(|file| file.libraries)
            .collect();
        libraries.sort_by_key(|name| name.to_lowercase());
        libraries.dedup();
        text += &format!(
            "| {} | {} | {} |\n",
            language.name,
            language.extensions.join(" "),
            libraries.join(", ")
        );
    }
    let names = LANGUAGES.map(|language| language.name).join(" | ");
    text += &format!(
        "\n| Rule | {names} |\n| --- |{}\n",
        " --- |".repeat(LANGUAGES.len())
    );
    let covered = LANGUAGES.map(rules);
    for rule in Rule::all()
        .iter()
        .filter(|rule| covered.iter().any(|rules| rules.contains(&*rule.id)))
    {
        assert!(
            !rule.needs_model,
            "the specs report {}, which is listed as needing a model",
            rule.id
        );
        let marks = covered.each_ref().map(|rules| {
            if rules.contains(&*rule.id) {
                "yes"
            } else {
                "-"
            }
        });
        text += &format!("| {} | {} |\n", rule.id, marks.join(" | "));
    }
    text
}

fn limits() -> String {
    let row = |limit: &Limit| {
        format!(
            "| `{}` | {} | {} |\n",
            limit.name(),
            limit.value(),
            limit.description()
        )
    };
    let rows: String = Limit::ALL.iter().map(row).collect();
    format!("| Limit | Value | What it counts |\n| --- | --- | --- |\n{rows}")
}

#[test]
fn the_documented_libraries_and_rules_are_those_of_the_specs() {
    assert_generated("analysis.md", &tables());
}

#[test]
fn the_documented_limits_are_those_of_the_code() {
    assert_generated("engine.md", &limits());
}

fn assert_generated(page: &str, tables: &str) {
    let path = format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(&path)
        .unwrap()
        .replace("\r\n", "\n");
    let (before, rest) = page.split_once(START).unwrap();
    let (written, after) = rest.split_once(END).unwrap();
    if std::env::var_os("VETDIFF_UPDATE").is_some() {
        std::fs::write(path, [before, START, tables, END, after].concat()).unwrap();
    } else {
        assert_eq!(
            written, tables,
            "run: VETDIFF_UPDATE=1 cargo test --lib documented"
        );
    }
}
