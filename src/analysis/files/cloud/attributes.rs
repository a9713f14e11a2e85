//! Single attributes that make a resource public, or turn its encryption or its access control off.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::value::Value;
use super::{Resource, flaw};
use crate::analysis::files::{Candidate, plain_name};
use crate::report::Severity;
use crate::words::holds_any;

/// A row of `attributes.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attribute {
    #[serde(default)]
    resources: String,
    #[serde(default)]
    blocks: String,
    #[serde(default)]
    parameters: String,
    names: String,
    #[serde(default)]
    off_by_default: String,
    values: String,
    rule: String,
    severity: Severity,
    message: String,
}

impl Attribute {
    fn first_name(&self) -> &str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

static ATTRIBUTES: LazyLock<Vec<Attribute>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        attribute: Vec<Attribute>,
    }
    let file: File =
        toml::from_str(include_str!("attributes.toml")).expect("attributes.toml is valid");
    let plain = |list: &str| Vec::from_iter(list.split_whitespace().map(plain_name)).join(" ");
    let respelled = |row: Attribute| Attribute {
        resources: plain(&row.resources),
        blocks: plain(&row.blocks),
        names: plain(&row.names),
        off_by_default: plain(&row.off_by_default),
        ..row
    };
    file.attribute.into_iter().map(respelled).collect()
});

pub fn flaws(resource: &Resource) -> Vec<Candidate> {
    let maps = resource.body.maps();
    let mut flaws = Vec::new();
    let fits = |text: &str, list: &str| list.is_empty() || holds_any(text, list);
    for row in ATTRIBUTES
        .iter()
        .filter(|row| fits(&resource.kind, &row.resources))
    {
        for (block, map) in maps.iter().filter(|(block, _)| fits(block, &row.blocks)) {
            if (row.parameters.is_empty() || map.find("name", &row.parameters).is_some())
                && let Some(value) = map.find(&row.names, &row.values)
            {
                let key = format!("{block} {}", row.first_name());
                flaws.push(flaw(&row.rule, row.severity, value, &[], key, &row.message));
            }
        }
    }
    flaws
}

/// The protections that a resource had turned on, and now leaves to a default that is off.
pub fn deleted(before: &[Resource], after: &[Resource]) -> Vec<Candidate> {
    let (before, after) = (by_block(before), by_block(after));
    let mut flaws = Vec::new();
    for (place @ (resource, block), old) in &before {
        let Some(now) = after.get(place) else {
            continue;
        };
        for row in ATTRIBUTES.iter() {
            let is_gone = |name: &&str| now.iter().all(|map| map.all(name).is_empty());
            let mut gone = row.off_by_default.split_whitespace().filter(is_gone);
            if let Some(value) =
                gone.find_map(|name| old.iter().find_map(|map| map.find(name, "true")))
            {
                let message = format!(
                    "This setting is deleted, and its default is off. {}",
                    row.message
                );
                let key = format!("{resource}\n{block} no {}", row.first_name());
                flaws.push(Candidate::removal(&row.rule, value.used.line, key, message));
            }
        }
    }
    flaws
}

/// The maps of all instances, by the names of their resource and their block.
fn by_block(resources: &[Resource]) -> BTreeMap<(&str, String), Vec<&Value>> {
    let mut blocks: BTreeMap<_, Vec<&Value>> = BTreeMap::new();
    for resource in resources {
        for (block, map) in resource.body.maps() {
            let place = (resource.name.as_str(), block);
            blocks.entry(place).or_default().push(map);
        }
    }
    blocks
}
