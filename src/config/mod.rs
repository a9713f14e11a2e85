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

pub use address::{clone_url, has_domain};
use anyhow::Result;
pub use file::{Dismissal, SettingsFile, today};
pub use flags::{Api, Flags, PolicySide, ScopeKind, ToolMode};
pub use floor::{apply_floor, may_loosen};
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

        let files = Files {
            policy,
            shared,
            user,
        };
        let excluded = files.each(|file| file.exclude.as_slice());
        let accepted = files.each(|file| file.accept_shallow.as_slice());
        let confidence = files.under(flags.min_confidence, |file| file.min_confidence);
        let by_change = files.each(|file| file.change_may_dismiss);
        let by_author = files.each(|file| file.author_may_dismiss);
        let required = files.under(flags.require_model.then_some(true), |file| {
            file.require_model
        });

        Ok(Self {
            gate: files.gate(flags, caller, &mut layers),
            scope: files.scope(flags, &mut layers),
            include: flags.include.clone(),
            import_sarif: flags.import_sarif.clone(),
            // The last glob wins, so a repository's `!` cannot undo the others' globs.
            accept_shallow: layers.join("accept_shallow", accepted, &flags.accept_shallow),
            exclude: layers.join("exclude", excluded, &flags.exclude),
            rules: RuleSettings::resolve(&files.each(|file| file), &mut layers)?,
            list_preexisting: flags.preexisting,
            min_confidence: layers.pick("min_confidence", confidence, Confidence::Medium),
            notes: files.notes(),
            change_may_dismiss: layers.pick("change_may_dismiss", by_change, true),
            author_may_dismiss: layers.pick("author_may_dismiss", by_author, true),
            use_analysis: !flags.no_analysis,
            use_verifier: !flags.no_verifier,
            use_memory: !flags.no_memory,
            memory_dir: flags.memory_dir.clone(),
            require_model: layers.pick("require_model", required, false) && !flags.no_model,
            model,
            deadline: files.deadline(flags, caller, &mut layers),
            transcript: flags.transcript.clone(),
            provenance: layers.provenance,
            warnings,
        })
    }
}

/// The three files that settings come from.
struct Files<'a> {
    policy: &'a SettingsFile,
    shared: &'a SettingsFile,
    user: &'a SettingsFile,
}

impl<'a> Files<'a> {
    /// One setting as each file has it, in order of precedence, with the file's name.
    fn each<T>(&self, setting: impl Fn(&'a SettingsFile) -> T) -> [(&'static str, T); 3] {
        [
            (POLICY_FILE, setting(self.policy)),
            (SHARED_POLICY, setting(self.shared)),
            (USER_FILE, setting(self.user)),
        ]
    }

    /// The same, after its flag.
    fn under<T>(
        &self,
        flag: Option<T>,
        setting: impl Fn(&'a SettingsFile) -> Option<T>,
    ) -> [(&'static str, Option<T>); 4] {
        let [policy, shared, user] = self.each(setting);
        [(FLAG, flag), policy, shared, user]
    }

    fn gate(&self, flags: &Flags, caller: Caller, layers: &mut Layers) -> Gate {
        let fail_on = self.under(flags.fail_on, |file| file.fail_on);
        let on_incomplete = self.under(flags.on_incomplete, |file| match caller {
            Caller::Command => file.on_incomplete,
            Caller::Hook => file.hook.on_incomplete,
        });
        let usual = match caller {
            Caller::Command => OnIncomplete::Fail,
            Caller::Hook => OnIncomplete::Warn,
        };
        let advisory = self.under(flags.advisory_model.then_some(true), |file| {
            file.advisory_model
        });
        Gate {
            fail_on: layers.pick("fail_on", fail_on, FailOn::High),
            on_incomplete: layers.pick("on_incomplete", on_incomplete, usual),
            advisory_model: layers.pick("advisory_model", advisory, false),
        }
    }

    fn deadline(&self, flags: &Flags, caller: Caller, layers: &mut Layers) -> Duration {
        let given = self.under(flags.deadline, |file| match caller {
            Caller::Command => file.deadline.map(NonZeroU64::get),
            Caller::Hook => file.hook.deadline.map(NonZeroU64::get),
        });
        let usual = match caller {
            Caller::Command => DEADLINE,
            Caller::Hook => HOOK_DEADLINE,
        };
        seconds(layers.pick("deadline", given, usual))
    }

    /// The user's scope is a ceiling: a repository can narrow it and not widen it.
    fn scope(&self, flags: &Flags, layers: &mut Layers) -> ScopeKind {
        let is_allowed = |scope: &ScopeKind| self.user.scope.is_none_or(|most| *scope <= most);
        let given = self.under(flags.scope, |file| file.scope.filter(is_allowed));
        layers.pick("scope", given, ScopeKind::Changed)
    }

    /// The organisation's and the repository's together, or else the user's.
    fn notes(&self) -> Option<String> {
        match (&self.shared.notes, &self.policy.notes) {
            (Some(shared), Some(own)) => Some(format!("{shared}\n{own}")),
            (shared, own) => shared
                .as_ref()
                .or(own.as_ref())
                .or(self.user.notes.as_ref())
                .cloned(),
        }
    }
}

/// Capped at a year, so that adding it to the clock cannot overflow.
fn seconds(count: u64) -> Duration {
    Duration::from_secs(count.min(365 * 24 * 3600))
}
