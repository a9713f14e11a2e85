//! Lock files, which nobody reads: a package that was repointed, or whose content changed.

use std::collections::{HashMap, HashSet};

use super::lock_formats::{self, Hash, Package};
use super::{is_public_registry, publisher, unencrypted_source};
use crate::analysis::files::{Candidate, Checked, Covered, Document, FileCheck, address};
use crate::change::Snapshot;
use crate::report::Severity;
use crate::syntax::{folders_above, join_path};
use crate::words::{is_listed, quoted};

/// Where a project names its sources in the open.
const MANIFESTS: &str = "package.json .npmrc .yarnrc .yarnrc.yml pnpm-workspace.yaml pyproject.toml \
    uv.toml Pipfile Cargo.toml .cargo/config.toml Gemfile composer.json pubspec.yaml";
/// Copies of the public registries, which a developer's own settings leak into a lock file.
const MIRRORS: &str = "registry.npmmirror.com registry.npm.taobao.org registry.nlark.com r.cnpmjs.org \
    mirrors.aliyun.com mirrors.tencent.com mirrors.cloud.tencent.com repo.huaweicloud.com \
    mirrors.huaweicloud.com pypi.tuna.tsinghua.edu.cn pub.flutter-io.cn";

pub struct LockFiles;

impl FileCheck for LockFiles {
    fn applies(&self, file: Document<'_>) -> bool {
        lock_formats::reader(file).is_some()
    }

    fn run(&self, file: Document<'_>, snapshot: &Snapshot) -> Checked {
        let Some(read) = lock_formats::reader(file) else {
            return Checked::nothing();
        };
        let (packages, covered) = read(file);
        let sources = packages
            .iter()
            .filter_map(|package| package.source.as_ref());
        let exposed = sources.filter(|(url, _)| address::is_unencrypted(url));
        let mut candidates =
            Vec::from_iter(exposed.map(|(url, line)| unencrypted_source(url, *line)));
        let earlier = file
            .earlier()
            .map(|earlier| read(earlier).0)
            .unwrap_or_default();
        if !earlier.is_empty() {
            let comparison = Comparison::new(&earlier, file, snapshot);
            candidates.extend(
                packages
                    .iter()
                    .flat_map(|package| comparison.flaws(package)),
            );
        }
        // A registry that moves takes hundreds of packages with it, which is one finding.
        candidates.sort_by_key(|flaw| std::cmp::Reverse(flaw.severity));
        let mut seen = HashSet::new();
        candidates.retain(|flaw| seen.insert((flaw.rule, flaw.key.clone())));
        let covered = match covered {
            Covered::Whole if packages.is_empty() && earlier.is_empty() => Covered::Nothing,
            covered => covered,
        };
        Checked::new(candidates, covered).if_used(file)
    }
}

struct Comparison<'a> {
    by_name: HashMap<&'a str, Vec<&'a Package>>,
    publishers: HashSet<String>,
    /// The base says which packages have install scripts. Older formats do not.
    knows_scripts: bool,
    /// The text of the manifests in the lock file's folder and above, in lower case.
    manifests: String,
}

fn url_of(package: &Package) -> &str {
    package.source.as_ref().map_or("", |(url, _)| url)
}

/// No source means the package manager's own registry.
fn is_from_registry(package: &Package) -> bool {
    package
        .source
        .as_ref()
        .is_none_or(|(url, _)| is_public_registry(url))
}

impl<'a> Comparison<'a> {
    fn new(earlier: &'a [Package], file: Document<'_>, snapshot: &Snapshot) -> Self {
        let mut by_name: HashMap<&str, Vec<&Package>> = HashMap::new();
        for package in earlier {
            by_name.entry(&package.name).or_default().push(package);
        }
        let paths = folders_above(file.path).flat_map(|folder| {
            MANIFESTS
                .split_whitespace()
                .filter_map(move |name| join_path(folder, name))
        });
        let manifests = paths.filter_map(|path| snapshot.read(&path));
        Self {
            by_name,
            publishers: earlier
                .iter()
                .map(|package| publisher(url_of(package)))
                .collect(),
            knows_scripts: earlier.iter().any(|package| package.lists_scripts),
            manifests: manifests
                .map(|text| text.as_str().to_ascii_lowercase())
                .collect(),
        }
    }

    fn flaws(&self, package: &Package) -> Vec<Candidate> {
        let namesakes = self
            .by_name
            .get(package.name.as_str())
            .map_or(&[][..], Vec::as_slice);
        let same: Vec<&Package> = namesakes
            .iter()
            .copied()
            .filter(|old| old.version == package.version)
            .collect();
        let source = self
            .new_source(package, namesakes, &same)
            .or_else(|| other_package(package, namesakes));
        let hash = source
            .is_none()
            .then(|| changed_hash(package, &same))
            .flatten();
        [source, hash, self.new_script(package, namesakes)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// `namesakes` are the base's packages of its name, and `same` those of its version too.
    fn new_source(
        &self,
        package: &Package,
        namesakes: &[&Package],
        same: &[&Package],
    ) -> Option<Candidate> {
        let (url, line) = package.source.as_ref()?;
        let (from, name) = (publisher(url), quoted(&package.name));
        if from.is_empty()
            || address::is_unencrypted(url)
            || namesakes.iter().any(|old| publisher(url_of(old)) == from)
        {
            return None;
        }
        let (severity, message) = if is_public_registry(url) {
            let message = format!(
                "{name} came from a private registry, and now comes from the public one, where anyone may have taken its name."
            );
            was_private(package, namesakes, same).then_some((Severity::Medium, message))?
        } else {
            self.other_publisher(package, &from, namesakes, same)?
        };
        Some(Candidate::new(
            "dependency-source",
            severity,
            *line,
            from,
            message,
        ))
    }

    /// What it means that the package now comes `from` a host or a repository that is no public registry.
    fn other_publisher(
        &self,
        package: &Package,
        from: &str,
        namesakes: &[&Package],
        same: &[&Package],
    ) -> Option<(Severity, String)> {
        let repository = from.split_once('/').map(|(_, repository)| repository);
        let is_forge = repository.is_some();
        let is_declared = self.manifests.contains(repository.unwrap_or(from));
        let is_usual = !is_forge && self.publishers.contains(from);
        // Composer fetches every package from its own repository, which may be renamed.
        let is_renamed =
            package.is_hosted_by_author && is_forge && changed_hash(package, same).is_none();
        if is_usual || is_renamed || is_declared && namesakes.is_empty() {
            return None;
        }
        let (name, place) = (quoted(&package.name), quoted(from));
        let (is_grave, message) = if is_declared || is_listed(MIRRORS, from) {
            let message =
                format!("{name} is now fetched from {place}, which decides what it holds.");
            (false, message)
        } else if namesakes.is_empty() {
            let message =
                format!("The new package {name} is fetched from {place}, which no manifest names.");
            (false, message)
        } else {
            let message = format!(
                "{name} is now fetched from {place}. Only the lock file says so, and that decides what is installed."
            );
            (!same.is_empty() || !is_forge, message)
        };
        let severity = if is_grave {
            Severity::High
        } else {
            Severity::Medium
        };
        Some((severity, message))
    }

    fn new_script(&self, package: &Package, namesakes: &[&Package]) -> Option<Candidate> {
        let line = package.script_line.filter(|_| self.knows_scripts)?;
        if namesakes.iter().any(|old| old.script_line.is_some()) {
            return None;
        }
        let name = quoted(&package.name);
        let (severity, message) = match namesakes {
            // An ordinary upgrade brings new packages of its own.
            [] if !self.manifests.contains(&format!("\"{}\"", package.name)) => return None,
            [] => (
                Severity::Low,
                format!("The new package {name} runs its own code when it is installed."),
            ),
            _ => (
                Severity::Medium,
                format!(
                    "{name} now runs its own code when it is installed, which it did not before."
                ),
            ),
        };
        Some(Candidate::new(
            "install-script",
            severity,
            line,
            &package.name,
            message,
        ))
    }
}

/// Whether the base took it from private registries alone, and not with this content.
fn was_private(package: &Package, namesakes: &[&Package], same: &[&Package]) -> bool {
    let is_private = |old: &&Package| {
        let host = publisher(url_of(old));
        !is_from_registry(old)
            && !host.is_empty()
            && !host.contains('/')
            && !is_listed(MIRRORS, &host)
    };
    let mut old_hashes = same.iter().flat_map(|old| &old.hashes);
    let keeps_content =
        old_hashes.any(|old| package.hashes.iter().any(|new| new.value == old.value));
    !namesakes.is_empty() && namesakes.iter().all(is_private) && !keeps_content
}

/// An npm address names its package: `…/name/-/name-1.0.0.tgz`.
fn other_package(package: &Package, namesakes: &[&Package]) -> Option<Candidate> {
    let is_foreign = |package: &Package| {
        let path = address::path(url_of(package))
            .replace("%2f", "/")
            .replace("%2F", "/");
        let folder = path.split_once("/-/").map(|(folder, _)| folder);
        is_public_registry(url_of(package))
            && folder.is_some_and(|folder| folder != package.name && !folder.starts_with("@jsr/"))
    };
    let (_, line) = package
        .source
        .as_ref()
        .filter(|_| is_foreign(package) && !namesakes.iter().any(|old| is_foreign(old)))?;
    let message = format!(
        "The address that is locked for {} is that of another package.",
        quoted(&package.name)
    );
    Some(Candidate::new(
        "dependency-source",
        Severity::High,
        *line,
        &package.name,
        message,
    ))
}

/// A published version never changes, so its hash does not.
fn changed_hash(package: &Package, same: &[&Package]) -> Option<Candidate> {
    let source = publisher(url_of(package));
    let is_comparable = |old: &&&Package| {
        package.is_hosted_by_author
            || publisher(url_of(old)) == source
            || is_from_registry(old) && is_from_registry(package)
    };
    let old: Vec<&Hash> = same
        .iter()
        .filter(is_comparable)
        .flat_map(|old| &old.hashes)
        .collect();
    let key = |hash: &'_ Hash| (hash.label.clone(), hash.value.clone());
    let before: HashSet<_> = old.iter().map(|hash| key(hash)).collect();
    let after: HashSet<_> = package.hashes.iter().map(key).collect();
    // A version may gain files, and a hash may give way to one of another kind.
    let replaced: HashSet<&String> = before.difference(&after).map(|(label, _)| label).collect();
    let hash = (package.hashes.iter())
        .find(|hash| replaced.contains(&hash.label) && !before.contains(&key(hash)))?;
    let release = format!("{} {}", package.name, package.version);
    let message = format!(
        "{} has another hash, though its version is the same. Other content will be installed under the old name.",
        quoted(&release)
    );
    Some(Candidate::new(
        "dependency-hash",
        Severity::High,
        hash.line,
        release,
        message,
    ))
}
