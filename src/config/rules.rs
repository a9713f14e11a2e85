//! The policy for single rules: a severity of their own, off, or off for some paths.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::SettingsFile;
use super::layers::{Layers, strongest};
use crate::change::Globs;
use crate::report::{Finding, Severity};

#[derive(Clone, Default)]
pub struct RuleSettings(BTreeMap<String, OneRule>);

#[derive(Clone)]
struct OneRule {
    severity: Option<Severity>,
    only_raises: bool,
    enabled: bool,
    patterns: Vec<String>,
    excluded: Globs,
}

impl RuleSettings {
    /// `files` is in order of precedence, highest first.
    pub(super) fn resolve(
        files: &[(&'static str, &SettingsFile)],
        layers: &mut Layers,
    ) -> Result<Self> {
        let ids: BTreeSet<&String> = files
            .iter()
            .flat_map(|(_, file)| file.rules.keys())
            .collect();
        let mut rules = BTreeMap::new();
        for id in ids {
            let given = files
                .iter()
                .filter_map(|(source, file)| Some((*source, file.rules.get(id)?)));
            let severity = strongest(given.clone().map(|(source, rule)| (source, rule.severity)));
            if let Some((source, severity)) = severity {
                layers.record(
                    &format!("rules.{id}.severity"),
                    severity.to_string(),
                    source,
                );
            }
            let mut with_severity = given.clone().filter(|(_, rule)| rule.severity.is_some());
            let only_raises = with_severity
                .next()
                .is_some_and(|(_, rule)| rule.only_raises);
            let enabled = given.clone().map(|(source, rule)| (source, rule.enabled));
            let excluded = given.map(|(source, rule)| (source, rule.exclude.as_slice()));
            let patterns = layers.join(&format!("rules.{id}.exclude"), excluded, &[]);
            let rule = OneRule {
                severity: severity.map(|(_, severity)| severity),
                only_raises,
                enabled: layers
                    .pick_optional(&format!("rules.{id}.enabled"), enabled)
                    .unwrap_or(true),
                excluded: Globs::new(&patterns)?,
                patterns,
            };
            rules.insert(id.clone(), rule);
        }
        Ok(Self(rules))
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn is_on(&self, rule: &str, path: &str) -> bool {
        (self.0.get(rule))
            .is_none_or(|rule| rule.enabled && rule.excluded.first_match(path).is_none())
    }

    pub fn severity_of(&self, finding: &Finding) -> Severity {
        let Some(rule) = self.0.get(&finding.rule) else {
            return finding.severity;
        };
        let applies = |severity: &Severity| !rule.only_raises || *severity > finding.severity;
        rule.severity.filter(applies).unwrap_or(finding.severity)
    }

    /// "critical, off in legacy/". None for a rule that is left as it is.
    pub fn describe(&self, id: &str) -> Option<String> {
        let rule = self.0.get(id)?;
        if !rule.enabled {
            return Some("off".to_owned());
        }
        let paths =
            (!rule.patterns.is_empty()).then(|| format!("off in {}", rule.patterns.join(" ")));
        let parts: Vec<String> = rule
            .severity
            .map(|it| it.to_string())
            .into_iter()
            .chain(paths)
            .collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}
