//! The checks that need no model: the built-in analysis and the text checks.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Kind, Review};
use crate::agent::Knowledge;
use crate::analysis::{self, Analysed, FunctionsByFile, Lead, Options, Surroundings};
use crate::change::{ChangedFile, third_party_folder};
use crate::config::ScopeKind;
use crate::progress::{Observer, silent};
use crate::report::{Finding, Origin, Reviewer, Route, Severity};
use crate::scope::{Masker, Scope};
use crate::secrets::{KnownSecrets, Scanner};
use crate::test_paths::{is_in_served_folder, is_test_path, uses_test_framework};
use crate::{memory, threads};

/// Fewer commits are searched too quickly to be worth a word.
const MIN_COMMITS_FOR_PROGRESS: usize = 1000;

pub(super) struct Local {
    pub findings: Vec<Finding>,
    pub routes: Vec<Route>,
    pub analysed: BTreeMap<String, Analysed>,
    functions: FunctionsByFile,
    tests: BTreeSet<String>,
    surroundings: Vec<Surroundings>,
    /// Why some code was not analysed, or not searched for secrets.
    pub problems: Vec<String>,
    /// The other scanners whose whole results were imported.
    pub tools: Vec<Reviewer>,
    pub limits: Vec<String>,
    pub warnings: Vec<String>,
    /// Those of the changed files, and of earlier commits.
    pub secret_values: KnownSecrets,
    /// Made once a model needs it.
    pub masker: OnceCell<Masker>,
    doubtful: Vec<Lead>,
    pub related: BTreeSet<String>,
}

impl Local {
    /// What the model starts from: the analysis's findings, then the flows that it doubts.
    fn leads(&self) -> Vec<Lead> {
        let is_lead = |f: &&Finding| {
            f.origin == Origin::Introduced && !f.is_secret() && !f.is_only_imported()
        };
        let found = self.findings.iter().filter(is_lead).map(|finding| Lead {
            rule: finding.rule.clone(),
            path: finding.path.clone(),
            line: finding.line,
            note: match &finding.depends_on {
                Some(link) => format!("Not seen: {link} {}", finding.message),
                None => finding.message.clone(),
            },
            trace: finding.trace.clone(),
        });
        found.chain(self.doubtful.iter().cloned()).collect()
    }
}

impl Review {
    pub(super) fn check_locally(&self, progress: &Observer) -> Local {
        self.check_locally_for(self.settings.model.is_some(), progress)
    }

    /// `for_model` also works out what only a model is told.
    pub(super) fn check_locally_for(&self, for_model: bool, progress: &Observer) -> Local {
        let (change, settings) = (&self.change, &self.settings);
        let outcome = match settings.use_analysis || settings.scope == ScopeKind::Related {
            true => self.analyse(
                change,
                &Options {
                    for_model,
                    ..self.analysis_options()
                },
            ),
            false => analysis::Outcome::default(),
        };
        let related = outcome.links.values().flatten().cloned().collect();
        let outcome = Some(outcome)
            .filter(|_| settings.use_analysis)
            .unwrap_or_default();

        let mut flows = outcome.findings;
        flows.retain(|flow| !self.is_third_party_noise(flow));
        let scanner = Scanner::new(change, &self.filter, &flows, Some(self.deadline));
        let secrets = threads::map(&change.files, |file| scanner.findings(file));
        let (mut findings, mut analysed) = (secrets.concat(), outcome.coverage);
        if settings.use_analysis {
            let mut checked = analysis::files::check(change);
            (checked.findings).retain(|finding| !self.is_third_party_noise(finding));
            findings.extend(checked.findings);
            let is_theirs = |file: &ChangedFile| {
                !analysis::reads(file) && Kind::of_change(file).suits_file_checks()
            };
            (checked.analysed).retain(|path, _| change.file(path).is_some_and(is_theirs));
            analysed.extend(checked.analysed);
        }
        let is_long = self.subject.history || self.commits.ids.len() >= MIN_COMMITS_FOR_PROGRESS;
        let progress = if is_long { progress } else { &silent() };
        // The search names what it lacks in its own words.
        let buried =
            self.ignoring_missing_objects(|| scanner.search_history(&self.commits, progress));
        let (secret_values, problems) = scanner.finish();
        super::merge::add_flows(&mut findings, flows);
        findings.extend(buried);

        Local {
            findings,
            analysed,
            routes: outcome.routes,
            functions: outcome.functions,
            tests: outcome.tests,
            surroundings: outcome.surroundings,
            problems: [outcome.problems, problems].concat(),
            tools: Vec::new(),
            limits: outcome.limits,
            warnings: outcome.warnings,
            secret_values,
            masker: OnceCell::new(),
            doubtful: outcome.leads,
            related,
        }
    }

    /// A lesser flaw in a third-party folder is for its makers to mend. One that would fail the run
    /// is kept, so that a folder's name never changes the verdict.
    fn is_third_party_noise(&self, finding: &Finding) -> bool {
        let is_theirs = |path: &str| third_party_folder(&self.change.head, path).is_some();
        finding.severity < Severity::High
            && self.settings.rules.severity_of(finding) == finding.severity
            && !self.settings.gate.blocks(finding)
            && is_theirs(&finding.path)
            && finding.trace.iter().all(|step| is_theirs(&step.path))
    }

    pub(super) fn analysis_options(&self) -> Options {
        Options {
            extra_specs: self.policy.specs.clone(),
            shared_specs: self.policy.shared.specs.len(),
            custom_rules: self.policy.custom_rules.clone(),
            preexisting: self.settings.list_preexisting,
            links: self.settings.scope == ScopeKind::Related,
            for_model: false,
            deadline: Some(self.deadline),
            index_directory: self
                .memory_dir
                .as_ref()
                .map(|directory| directory.join(memory::INDEX)),
        }
    }

    pub(super) fn knowledge(&self, local: &Local) -> Knowledge {
        // In other languages, a test is known by its name together with its framework.
        let is_other_test = |file: &&ChangedFile| {
            let (path, text) = (
                &file.path,
                file.head.as_ref().map_or("", |text| text.as_str()),
            );
            !(self.settings.use_analysis && analysis::reads(file))
                && is_test_path(path)
                && !is_in_served_folder(path)
                && uses_test_framework(path, text)
        };
        let other_tests = self.change.files.iter().filter(is_other_test);
        let other_tests = other_tests.map(|file| file.path.clone());
        let abandoned =
            (local.analysed.iter()).filter(|(_, how)| matches!(how, Analysed::OverLimit(_)));
        Knowledge {
            leads: local.leads(),
            surroundings: local.surroundings.clone(),
            routes: local.routes.clone(),
            functions: local.functions.clone(),
            tests: local.tests.iter().cloned().chain(other_tests).collect(),
            abandoned: abandoned.map(|(path, _)| path.clone()).collect(),
            options: self.analysis_options(),
        }
    }

    pub(super) fn scope<'a>(&'a self, local: &'a Local) -> Scope<'a> {
        let (kind, related) = (self.settings.scope, local.related.clone());
        let masker = local.masker.get_or_init(|| self.masker_for_model(local));
        Scope::new(&self.change, kind, related, &self.filter.exclude, masker)
    }
}
