//! Which `.vetdiff.toml` and which specs apply to a review.
//!
//! They come from the branch that the change would be merged into, with the user's uncommitted
//! edits on top. From the head come only the dismissals that it adds, which are always shown. A
//! shared policy is the floor under them.

mod edits;
mod shared;

use std::path::Path;

use anyhow::{Context, Result, bail};
use toml::Table;

pub use self::shared::SharedPolicy;
use crate::analysis;
use crate::change::{Repo, Selection, Sides, Snapshot, WorkTree};
use crate::config::{
    Caller, Dismissal, Flags, POLICY_FILE, PolicySide, Settings, SettingsFile, apply_floor,
    may_loosen,
};
use crate::report::{CustomRule, Rule};

#[derive(Default)]
pub struct Policy {
    pub file: SettingsFile,
    pub shared: SharedPolicy,
    /// The name and text of each extra spec file, the shared ones first.
    pub specs: Vec<(String, String)>,
    pub custom_rules: Vec<CustomRule>,
    /// The dismissals that the branch to be merged into has already.
    pub(super) merged_dismissals: Vec<Dismissal>,
    pub(super) added_dismissals: Vec<Dismissal>,
    pub warnings: Vec<String>,
}

impl Policy {
    /// The policy that a plain `vetdiff` would go by. Where that cannot run, the folder's own.
    pub fn here(repo: Option<&Repo>, flags: &Flags) -> Result<Self> {
        let Some(mut sides) = repo.and_then(|repo| repo.sides(&Selection::Branch).ok()) else {
            return Self::on_disk(repo, flags);
        };
        sides.takes_uncommitted_policy = true;
        Self::for_review(repo, &sides, flags)
    }

    /// As the files stand in the working tree, or else in the current folder.
    pub fn on_disk(repo: Option<&Repo>, flags: &Flags) -> Result<Self> {
        let root = repo.and_then(Repo::work_tree).unwrap_or(Path::new("."));
        Self::for_review(None, &Sides::of_folder(root)?, flags)
    }

    pub fn settings(&self, flags: &Flags, caller: Caller) -> Result<Settings> {
        Settings::resolve(flags, &self.file, &self.shared.file, caller)
    }

    /// Whether the repository may decide this setting for itself.
    pub fn may_loosen(&self, setting: &str) -> bool {
        self.shared.name.is_none() || may_loosen(&self.shared.file, setting)
    }

    pub fn for_review(repo: Option<&Repo>, sides: &Sides, flags: &Flags) -> Result<Self> {
        let shared = SharedPolicy::load(repo, Some(sides), flags)?;
        let work_tree = repo.filter(|_| sides.takes_uncommitted_policy);
        let work_tree = work_tree.map(WorkTree::of).transpose()?.flatten();
        let edited = |snapshot: &Snapshot| match &work_tree {
            Some(work_tree) => with_uncommitted_edits(snapshot, work_tree, sides, &shared),
            None => Ok(snapshot.clone()),
        };
        let (source, head) = (&sides.policy, edited(&sides.head)?);
        let in_target = dismissals_in(&source.target);
        let at_fork_point = dismissals_in(&source.fork_point);

        let mut policy = match flags.policy_side()? {
            _ if sides.subject.whole_tree => Self::read(&head, &shared)?,
            PolicySide::Head => {
                let mut policy = Self::read(&head, &shared)?;
                // Trying a policy out does not lift the base's ban on a change's own dismissals.
                let base = SettingsFile::of_repository(&source.target).unwrap_or_default();
                if base.change_may_dismiss == Some(false) {
                    policy.file.change_may_dismiss = Some(false);
                }
                policy
            }
            PolicySide::Base => {
                let target = edited(&source.target)?;
                let mut policy = Self::of_target(&target, &head, sides, &shared)?;
                policy.report_differences(&target, &head, sides);
                policy
            }
        };

        // One that the target has dropped since the fork point is not revived by a stale branch.
        let mut proposed = dismissals_in(&head);
        proposed.retain(|d| !holds(&at_fork_point, d) && !holds(&policy.file.dismissal, d));
        (policy.merged_dismissals, policy.added_dismissals) = (policy.file.dismissal.iter())
            .chain(&proposed)
            .cloned()
            .partition(|d| sides.subject.whole_tree || holds(&in_target, d));
        policy.under(shared, &head)
    }

    /// Adds what the shared policy has, and sets aside what is looser than that.
    fn under(mut self, shared: SharedPolicy, head: &Snapshot) -> Result<Self> {
        self.specs.splice(..0, shared.specs.iter().cloned());
        self.merged_dismissals
            .extend(shared.file.dismissal.iter().cloned());
        for (spec, rule) in analysis::custom_rules(&self.specs)? {
            match self.custom_rules.iter().find(|first| first.id == rule.id) {
                None => self.custom_rules.push(rule),
                Some(first) if *first != rule => self.warnings.push(format!(
                    "the rule `{}` in {spec} is ignored, since an earlier spec defines it",
                    rule.id
                )),
                Some(_) => {}
            }
        }
        if let Some(name) = &shared.name {
            let usual_severity = |id: &str| {
                let custom = self.custom_rules.iter().find(|rule| rule.id == id);
                (custom.map(|rule| rule.severity)).or_else(|| Some(Rule::named(id)?.severity))
            };
            let mut ignored = apply_floor(&mut self.file, &shared.file, usual_severity);
            // What the change would loosen is named before it is merged, too.
            let mut proposed = SettingsFile::of_repository(head).unwrap_or_default();
            for name in apply_floor(&mut proposed, &shared.file, usual_severity) {
                ignored.extend((!ignored.contains(&name)).then_some(name));
            }
            if !ignored.is_empty() {
                self.warnings.push(format!(
                    "{POLICY_FILE} cannot loosen the shared policy {name}, so this is ignored: {}",
                    ignored.join(", ")
                ));
            }
        }
        Ok(Self { shared, ..self })
    }

    fn read(snapshot: &Snapshot, shared: &SharedPolicy) -> Result<Self> {
        let file = SettingsFile::of_repository(snapshot)?;
        let read_spec = |path: &String| {
            let text = snapshot.read(spec_path(path)).with_context(|| {
                format!("{POLICY_FILE} names the spec file {path}, which is not in the repository")
            })?;
            Ok((path.clone(), text.as_str().to_owned()))
        };
        let specs: Vec<_> = file.specs.iter().map(read_spec).collect::<Result<_>>()?;
        analysis::custom_rules(&[shared.specs.as_slice(), &specs].concat())?;
        Ok(Self {
            file,
            specs,
            ..Self::default()
        })
    }

    /// A change that breaks the policy fails, and one that repairs it is reviewed under the defaults.
    fn of_target(
        target: &Snapshot,
        head: &Snapshot,
        sides: &Sides,
        shared: &SharedPolicy,
    ) -> Result<Self> {
        let source = &sides.policy;
        if let Some(path) = missing_file(target) {
            bail!(
                "this clone lacks {path} of {name}, whose policy applies; in a partial clone, \
                 `git show {name}:{path}` fetches it",
                name = source.name
            );
        }
        let is_untouched = source.fork_point.bytes(POLICY_FILE) == head.bytes(POLICY_FILE);
        let was_broken = || Self::read(&source.fork_point, shared).is_err();
        match (Self::read(target, shared), Self::read(head, shared)) {
            (Ok(policy), Ok(_)) => Ok(policy),
            // A stale branch may still hold a mistake that the target has since mended.
            (Ok(policy), Err(_)) if is_untouched && was_broken() => Ok(policy),
            (Ok(_), Err(error)) => bail!("this change breaks the settings: {error:#}"),
            (Err(error), Ok(_)) if !is_untouched || was_broken() => Ok(Self {
                warnings: vec![format!(
                    "the base's settings are broken ({error:#}), so this change is reviewed under \
                     the defaults"
                )],
                ..Self::default()
            }),
            (Err(error), _) => Err(error.context("the base's settings are broken")),
        }
    }

    /// Says what the uncommitted edits change now, and what the head would change once merged.
    fn report_differences(&mut self, target: &Snapshot, head: &Snapshot, sides: &Sides) {
        let source = &sides.policy;
        let table = |snapshot| table_in(snapshot, POLICY_FILE).unwrap_or_default();
        let in_force = table(target);
        let uncommitted = edits::describe(&table(&source.target), &in_force);
        if !uncommitted.is_empty() {
            self.warnings.push(format!(
                "your uncommitted edits to {POLICY_FILE} apply: {}",
                uncommitted.join("; ")
            ));
        }

        let mut once_merged = in_force.clone();
        edits::apply(&mut once_merged, &table(&source.fork_point), &table(head));
        let mut pending = edits::describe(&in_force, &once_merged);
        for (name, _) in &self.specs {
            let differs =
                |other: &Snapshot| head.bytes(spec_path(name)) != other.bytes(spec_path(name));
            if differs(&source.fork_point) && differs(target) {
                pending.push(format!("the spec {name} changes"));
            }
        }
        if !pending.is_empty() {
            self.warnings.push(format!(
                "this change's own policy does not apply to its review. Once it is merged: {}. \
                 To try it out, use `--policy head` or VETDIFF_POLICY=head",
                pending.join("; ")
            ));
        }
    }
}

/// `snapshot` with the user's uncommitted edits to the policy file and its specs. Only the edits
/// are carried over, so that one added line does not bring in all that a branch has committed.
fn with_uncommitted_edits(
    snapshot: &Snapshot,
    work_tree: &WorkTree<'_>,
    sides: &Sides,
    shared: &SharedPolicy,
) -> Result<Snapshot> {
    let (committed, on_disk) = (&work_tree.committed, &work_tree.on_disk);
    // `git checkout BRANCH -- .` puts the reviewed commit's own file on the disk.
    let is_copy_of_head =
        |path: &str| sides.subject.head.is_some() && sides.head.read(path) == on_disk.read(path);
    let is_edited = |path: &str| anyhow::Ok(!is_copy_of_head(path) && work_tree.is_edited(path)?);
    let edited_version = |path: &str| {
        if snapshot.read(path) == committed.read(path) {
            return on_disk.bytes(path);
        }
        let merged = || {
            let mut table = table_in(snapshot, path)?;
            let (old, new) = (table_in(committed, path)?, table_in(on_disk, path)?);
            edits::apply(&mut table, &old, &new);
            Some(table.to_string().into_bytes())
        };
        merged().or_else(|| snapshot.bytes(path))
    };
    let specs_of = |files: &Snapshot| SettingsFile::of_repository(files).unwrap_or_default().specs;

    let mut result = snapshot.clone();
    if is_edited(POLICY_FILE)? {
        // Read as it is first, so that an error names a line of the user's file.
        Policy::read(on_disk, shared)?;
        result = result.with_files([(POLICY_FILE.to_owned(), edited_version(POLICY_FILE))]);
    }
    let known_specs = specs_of(snapshot);
    for name in specs_of(&result) {
        let path = spec_path(&name);
        let bytes = if !known_specs.contains(&name) {
            on_disk.bytes(path)
        } else if is_edited(path)? {
            Policy::read(on_disk, shared)?;
            edited_version(path)
        } else {
            continue;
        };
        result = result.with_files([(path.to_owned(), bytes)]);
    }
    Ok(result)
}

/// The policy file or a spec that the commit holds and the clone does not.
fn missing_file(snapshot: &Snapshot) -> Option<String> {
    let is_missing = |path: &&str| snapshot.is_file(path) && snapshot.size(path).is_none();
    if snapshot.is_missing() || is_missing(&POLICY_FILE) {
        return Some(POLICY_FILE.to_owned());
    }
    let specs = SettingsFile::of_repository(snapshot).ok()?.specs;
    let mut paths = specs.iter().map(|name| spec_path(name));
    paths.find(is_missing).map(str::to_owned)
}

fn spec_path(name: &str) -> &str {
    name.trim_start_matches("./")
}

/// Empty when there is no such file, and None when it is not TOML.
fn table_in(snapshot: &Snapshot, path: &str) -> Option<Table> {
    let text = snapshot.read(path).unwrap_or_default();
    text.as_str().parse().ok()
}

pub(super) fn dismissals_in(snapshot: &Snapshot) -> Vec<Dismissal> {
    let file = SettingsFile::of_repository(snapshot);
    file.unwrap_or_default().dismissal
}

/// One that lasts longer is another dismissal.
pub(super) fn holds(list: &[Dismissal], dismissal: &Dismissal) -> bool {
    list.iter()
        .any(|other| other.is_of(&dismissal.id) && other.lasts_until(dismissal.until))
}
