//! Settings. Flags win over the environment, then the repository's file, the shared policy, and the
//! user's file.

mod address;
mod credentials;
pub mod env;
mod file;
mod flags;
mod floor;
mod layers;
mod model;
mod rules;

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

pub use address::has_domain;
pub use file::{Dismissal, SettingsFile, today};
pub use flags::{Api, Flags, PolicySide, ScopeKind, ToolMode};
pub use floor::apply_floor;
pub use layers::Provenance;
use layers::{FLAG, Layers, SHARED_POLICY, USER_FILE};
pub use model::ModelSettings;
pub use rules::RuleSettings;

pub use crate::change::POLICY_FILE;
use crate::report::{Confidence, FailOn, Gate, OnIncomplete};

/// In seconds.
const DEADLINE: u64 = 1800;
const HOOK_DEADLINE: u64 = 120;

/// Who asks for the review. A few defaults depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Command,
    Hook,
}

#[derive(Clone)]
pub struct Settings {
    pub gate: Gate,
    pub scope: ScopeKind,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// Globs of program code that may pass with the text checks only.
    pub accept_shallow: Vec<String>,
    pub rules: RuleSettings,
    pub list_preexisting: bool,
    pub min_confidence: Confidence,
    /// What the reviewer should know about this code base.
    pub notes: Option<String>,
    /// Whether the dismissals that a change adds count for its own review.
    pub change_may_dismiss: bool,
    /// Whether a pull request's author may dismiss its findings by replying.
    pub author_may_dismiss: bool,

    pub use_analysis: bool,
    /// Files with other scanners' results.
    pub import_sarif: Vec<PathBuf>,
    pub use_verifier: bool,
    pub use_memory: bool,
    pub memory_dir: Option<PathBuf>,
    pub require_model: bool,
    pub model: Option<ModelSettings>,
    pub deadline: Duration,
    pub transcript: Option<PathBuf>,

    pub provenance: Vec<Provenance>,
    pub warnings: Vec<String>,
}

impl Settings {
    pub fn without_policy(flags: &Flags, caller: Caller) -> Result<Self> {
        let none = SettingsFile::default();
        Self::resolve(flags, &none, &none, caller)
    }

    /// `policy` has been through [`apply_floor`], so nothing in it is looser than `shared` allows.
    pub fn resolve(
        flags: &Flags,
        policy: &SettingsFile,
        shared: &SettingsFile,
        caller: Caller,
    ) -> Result<Self> {
        let user = &SettingsFile::of_user()?;
        let mut layers = Layers::default();
        let mut warnings = Vec::new();
        let model = match flags.no_model {
            true => None,
            false => ModelSettings::resolve(flags, user, &mut layers, &mut warnings)?,
        };
        if flags.no_analysis && model.is_none() {
            warnings.push("with --no-analysis and no model, only the secrets check ran".to_owned());
        }

        macro_rules! layered {
            ($flag:expr, $($key:ident).+) => {
                [(FLAG, $flag), (POLICY_FILE, policy.$($key).+), (SHARED_POLICY, shared.$($key).+), (USER_FILE, user.$($key).+)]
            };
        }
        let deadline_flag = flags.deadline.and_then(NonZeroU64::new);
        let (on_incomplete, usual_outcome, deadline, usual_deadline) = match caller {
            Caller::Command => (
                layered!(flags.on_incomplete, on_incomplete),
                OnIncomplete::Fail,
                layered!(deadline_flag, deadline),
                DEADLINE,
            ),
            Caller::Hook => (
                layered!(flags.on_incomplete, hook.on_incomplete),
                OnIncomplete::Warn,
                layered!(deadline_flag, hook.deadline),
                HOOK_DEADLINE,
            ),
        };
        let deadline = deadline.map(|(source, value)| (source, value.map(NonZeroU64::get)));
        let advisory = layered!(flags.advisory_model.then_some(true), advisory_model);
        let required = layered!(flags.require_model.then_some(true), require_model);
        // The user's scope is a ceiling: a repository can narrow it and not widen it.
        let mut scope = layered!(flags.scope, scope);
        for (_, wanted) in &mut scope[1..] {
            wanted.take_if(|wanted| user.scope.is_some_and(|ceiling| *wanted > ceiling));
        }
        // The last glob wins, so a repository's `!` cannot undo the others' globs.
        let files = [
            (POLICY_FILE, policy),
            (SHARED_POLICY, shared),
            (USER_FILE, user),
        ];
        let excluded = files.map(|(source, file)| (source, file.exclude.as_slice()));
        let accepted = files.map(|(source, file)| (source, file.accept_shallow.as_slice()));
        let notes: Vec<&str> = [&shared.notes, &policy.notes]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect();

        Ok(Self {
            gate: Gate {
                fail_on: layers.pick("fail_on", layered!(flags.fail_on, fail_on), FailOn::High),
                on_incomplete: layers.pick("on_incomplete", on_incomplete, usual_outcome),
                advisory_model: layers.pick("advisory_model", advisory, false),
            },
            scope: layers.pick("scope", scope, ScopeKind::Changed),
            include: flags.include.clone(),
            import_sarif: flags.import_sarif.clone(),
            accept_shallow: layers.join("accept_shallow", accepted, &flags.accept_shallow),
            exclude: layers.join("exclude", excluded, &flags.exclude),
            rules: RuleSettings::resolve(&files, &mut layers)?,
            list_preexisting: flags.preexisting,
            min_confidence: layers.pick(
                "min_confidence",
                layered!(flags.min_confidence, min_confidence),
                Confidence::Medium,
            ),
            notes: (!notes.is_empty())
                .then(|| notes.join("\n"))
                .or_else(|| user.notes.clone()),
            change_may_dismiss: layers.pick(
                "change_may_dismiss",
                layered!(None, change_may_dismiss),
                true,
            ),
            author_may_dismiss: layers.pick(
                "author_may_dismiss",
                layered!(None, author_may_dismiss),
                true,
            ),
            use_analysis: !flags.no_analysis,
            use_verifier: !flags.no_verifier,
            use_memory: !flags.no_memory,
            memory_dir: flags.memory_dir.clone(),
            require_model: layers.pick("require_model", required, false) && !flags.no_model,
            model,
            deadline: seconds(layers.pick("deadline", deadline, usual_deadline)),
            transcript: flags.transcript.clone(),
            provenance: layers.provenance,
            warnings,
        })
    }
}

/// Capped at a year, so that adding it to the clock cannot overflow.
fn seconds(count: u64) -> Duration {
    Duration::from_secs(count.min(365 * 24 * 3600))
}
