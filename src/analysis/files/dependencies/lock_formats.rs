//! Each package manager's lock file, as one list of packages.

use super::manifest_formats::{is_requirements, requirement_lines};
use super::publisher;
use crate::analysis::files::tree::{self, Node, Tree};
use crate::analysis::files::{Covered, Document, address};
use crate::words::file_name;

#[derive(Default)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// Its address, with the line.
    pub source: Option<(String, u32)>,
    /// None for what may change under one version, such as a branch or a folder.
    pub hashes: Vec<Hash>,
    /// The line which says that it runs code when it is installed.
    pub script_line: Option<u32>,
    /// Its format would say so.
    pub lists_scripts: bool,
    /// Its registry only points to its author's repository.
    pub is_hosted_by_author: bool,
}

pub struct Hash {
    /// Hashes with one label are comparable: an algorithm, or a file's name.
    pub label: String,
    pub value: String,
    pub line: u32,
}

impl Package {
    fn new(name: &str, version: &str) -> Self {
        Self {
            name: name.to_owned(),
            version: version.to_owned(),
            ..Self::default()
        }
    }

    fn set_source(&mut self, url: &str, line: u32) {
        if address::is_remote(url) {
            self.source = Some((url.to_owned(), line));
        }
    }

    fn source_from(&mut self, node: Option<Node<'_>>) {
        node.inspect(|node| self.set_source(node.text(), node.line()));
    }

    fn add_hash(&mut self, label: &str, value: &str, line: u32) {
        if !value.is_empty() {
            let (label, value) = (label.to_owned(), value.to_owned());
            self.hashes.push(Hash { label, value, line });
        }
    }

    fn hash_from(&mut self, label: &str, node: Option<Node<'_>>) {
        node.inspect(|node| self.add_hash(label, node.text(), node.line()));
    }

    /// `sha512-… sha1-…`, or `sha256:…`.
    fn add_prefixed_hashes(&mut self, hashes: &str, line: u32) {
        for (algorithm, value) in hashes
            .split_whitespace()
            .filter_map(|hash| hash.split_once(['-', ':', '=']))
        {
            self.add_hash(algorithm, value, line);
        }
    }

    /// A commit, a folder or an archive that is no release may change under one version.
    fn npm_integrity(&mut self, hashes: &str, line: u32) {
        if self
            .source
            .as_ref()
            .is_none_or(|(url, _)| url.contains("/-/") || url.contains("/download/"))
        {
            self.add_prefixed_hashes(hashes, line);
        }
    }
}

type Packages = (Vec<Package>, Covered);

pub fn reader(file: Document<'_>) -> Option<fn(Document<'_>) -> Packages> {
    Some(match file.name() {
        "package-lock.json" | "npm-shrinkwrap.json" => |file| from_tree(tree::json(file.text), npm),
        "yarn.lock" if file.contains("__metadata:") => {
            |file| from_tree(tree::yaml(file.text), yarn_berry)
        }
        "yarn.lock" => yarn_classic,
        "pnpm-lock.yaml" => |file| from_tree(tree::yaml(file.text), pnpm),
        "bun.lock" => |file| from_tree(tree::json(file.text), bun),
        "Cargo.lock" | "uv.lock" | "poetry.lock" | "pdm.lock" | "pylock.toml" => {
            |file| from_tree(tree::toml(file.text), toml_packages)
        }
        "Pipfile.lock" => |file| from_tree(tree::json(file.text), pipenv),
        "composer.lock" => |file| from_tree(tree::json(file.text), composer),
        "packages.lock.json" => |file| from_tree(tree::json(file.text), nuget),
        "pubspec.lock" => |file| from_tree(tree::yaml(file.text), dart),
        "verification-metadata.xml" => |file| from_tree(tree::xml(file.text), gradle),
        "go.sum" | "go.work.sum" => go_sum,
        "Gemfile.lock" | "gems.locked" => bundler,
        _ if is_requirements(file) && file.contains("--hash") => hashed_requirements,
        _ => return None,
    })
}

fn from_tree(tree: Tree, read: fn(Node<'_>) -> Vec<Package>) -> Packages {
    (tree.documents().flat_map(read).collect(), tree.covered())
}

/// `@scope/name@rest` as its two parts.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&text[..at], &text[at + 1..]))
}

fn npm(root: Node<'_>) -> Vec<Package> {
    let lists_scripts = root.get("packages").is_some();
    let entries: Vec<(&str, Node<'_>)> = match lists_scripts {
        true => root
            .entries_of("packages")
            .filter(|(path, _)| path.contains("node_modules/"))
            .collect(),
        false => (root
            .mappings()
            .into_iter()
            .filter(|mapping| mapping.key == "dependencies"))
        .flat_map(|mapping| mapping.node.entries())
        .collect(),
    };
    let package = |(path, entry): (&str, Node<'_>)| {
        let folder = path.rsplit("node_modules/").next().unwrap_or(path);
        let alias = entry
            .text_of("version")
            .strip_prefix("npm:")
            .and_then(split_name);
        let name = entry.get("name").map_or(folder, Node::text);
        let (name, version) = alias.unwrap_or((name, entry.text_of("version")));
        let mut package = Package::new(name, version);
        package.source_from(entry.get("resolved").or(entry.get("version")));
        if let Some(hash) = entry
            .get("integrity")
            .filter(|_| !entry.text_of("resolved").starts_with("file:"))
        {
            package.npm_integrity(hash.text(), hash.line());
        }
        package.script_line = entry
            .get("hasInstallScript")
            .filter(|v| v.is_true())
            .map(Node::line);
        Package {
            lists_scripts,
            ..package
        }
    };
    entries.into_iter().map(package).collect()
}

fn yarn_classic(file: Document<'_>) -> Packages {
    let mut packages: Vec<Package> = Vec::new();
    for (line, text) in (1..).zip(file.text.as_str().lines()) {
        if !text.starts_with([' ', '#'])
            && let Some((name, range)) = split_name(text.trim_start_matches('"'))
        {
            // `alias@npm:name@1`, which may be any of the entry's several names.
            let alias = text
                .split_once("@npm:")
                .and_then(|(_, rest)| split_name(rest.split(',').next()?));
            let version = if range.starts_with("file:") {
                range
            } else {
                ""
            };
            packages.push(Package::new(alias.map_or(name, |(name, _)| name), version));
        }
        let field = text
            .strip_prefix("  ")
            .and_then(|field| field.split_once(' '));
        let (Some(package), Some((key, value))) = (packages.last_mut(), field) else {
            continue;
        };
        let value = value.trim().trim_matches('"');
        match key.trim_matches('"') {
            "version" => package.version.push_str(value),
            "resolved" => {
                package.set_source(value, line);
                if let Some((_, digest)) = value
                    .split_once(".tgz#")
                    .filter(|_| package.source.is_some())
                {
                    package.npm_integrity(&format!("fragment-{digest}"), line);
                }
            }
            "integrity" if package.source.is_some() => package.npm_integrity(value, line),
            _ => {}
        }
    }
    (packages, Covered::Whole)
}

fn yarn_berry(root: Node<'_>) -> Vec<Package> {
    let package = |(_, entry): (&str, Node<'_>)| {
        let resolution = entry.get("resolution")?;
        let (name, locator) = split_name(resolution.text())?;
        let mut package = Package::new(name, entry.text_of("version"));
        let url = locator
            .split_once("__archiveUrl=")
            .map_or(locator, |(_, url)| url);
        if !locator.starts_with("patch:") {
            let url = percent_encoding::percent_decode_str(url).decode_utf8_lossy();
            package.set_source(&url, resolution.line());
        }
        // The checksum is that of Yarn's own archive, which differs with its settings.
        let checksum = entry
            .get("checksum")
            .filter(|_| locator.starts_with("npm:"));
        package.hash_from(root.text_of("__metadata.cacheKey"), checksum);
        Some(package)
    };
    root.entries().filter_map(package).collect()
}

fn pnpm(root: Node<'_>) -> Vec<Package> {
    let lists_scripts = root.text_of("lockfileVersion").starts_with(['5', '6']);
    let package = |(key, entry): (&str, Node<'_>)| {
        let key = key.trim_start_matches('/').split('(').next()?;
        let (name, version) = split_name(key).or_else(|| key.rsplit_once('/'))?;
        let field = |key, default| entry.get(key).map_or(default, Node::text);
        let mut package = Package::new(field("name", name), field("version", version));
        package.source_from(
            entry
                .at("resolution.tarball")
                .or(entry.at("resolution.repo")),
        );
        if let Some(hash) = entry
            .at("resolution.integrity")
            .filter(|_| !key.contains("file:"))
        {
            package.npm_integrity(hash.text(), hash.line());
        }
        // Old releases of pnpm set this for every optional package.
        package.script_line = entry
            .get("requiresBuild")
            .filter(|v| v.is_true() && entry.get("optional").is_none())
            .map(Node::line);
        Some(Package {
            lists_scripts,
            ..package
        })
    };
    root.entries_of("packages").filter_map(package).collect()
}

/// `"name": ["name@1.0.0", "address, or nothing", {…}, "sha512-…"]`
fn bun(root: Node<'_>) -> Vec<Package> {
    let package = |(_, entry): (&str, Node<'_>)| {
        let fields: Vec<Node<'_>> = entry.items().collect();
        let (name, version) = split_name(fields.first()?.text())?;
        let mut package = Package::new(name, version);
        package.set_source(version, entry.line());
        package.source_from(fields.get(1).copied());
        fields
            .get(3)
            .inspect(|hash| package.npm_integrity(hash.text(), hash.line()));
        Some(package)
    };
    root.entries_of("packages").filter_map(package).collect()
}

/// Cargo, uv, Poetry, PDM and `pylock.toml`. A package with files on several hosts is listed for each.
fn toml_packages(root: Node<'_>) -> Vec<Package> {
    let mut packages = Vec::new();
    for entry in root.items_of("package").chain(root.items_of("packages")) {
        let new = || Package::new(entry.text_of("name"), entry.text_of("version"));
        let mut package = new();
        let keys = [
            "source",
            "source.registry",
            "source.git",
            "source.url",
            "git",
            "vcs.url",
            "index",
        ];
        keys.into_iter()
            .for_each(|key| package.source_from(entry.at(key)));
        package.hash_from("", entry.get("checksum"));
        let old_files = root
            .at("metadata.files")
            .and_then(|files| files.get(entry.text_of("name")));
        let files = ["sdist", "wheels", "files"]
            .into_iter()
            .flat_map(|key| entry.items_of(key));
        let mut hosts = vec![
            package
                .source
                .as_ref()
                .map(|(url, _)| publisher(url))
                .unwrap_or_default(),
        ];
        for file in files.chain(old_files.into_iter().flat_map(Node::items)) {
            let name = file.get("file").or(file.get("url")).map_or("", Node::text);
            let label = file_name(name);
            let hash = file.get("hash").or(file.at("hashes.sha256"));
            let algorithm = hash
                .and_then(|hash| hash.text().split_once(':'))
                .map_or("", |(name, _)| name);
            package.hash_from(
                &format!("{label} {algorithm}"),
                hash.filter(|_| !label.is_empty()),
            );
            let url = file.text_of("url");
            if !url.is_empty() && (!hosts.contains(&publisher(url)) || url.starts_with("http:")) {
                hosts.push(publisher(url));
                let mut elsewhere = new();
                elsewhere.source_from(file.get("url"));
                packages.push(elsewhere);
            }
        }
        packages.push(package);
    }
    packages
}

fn pipenv(root: Node<'_>) -> Vec<Package> {
    let package = |(name, entry): (&str, Node<'_>)| {
        let mut package = Package::new(name, entry.text_of("version"));
        let mut sources = root.items_of("_meta.sources");
        let index = sources.find(|source| source.text_of("name") == entry.text_of("index"));
        package.source_from(
            entry
                .get("git")
                .or(entry.get("file"))
                .or(index.and_then(|index| index.get("url"))),
        );
        for hash in entry
            .items_of("hashes")
            .filter(|_| entry.get("version").is_some())
        {
            package.add_prefixed_hashes(hash.text(), hash.line());
        }
        package
    };
    root.entries_of("default")
        .chain(root.entries_of("develop"))
        .map(package)
        .collect()
}

fn composer(root: Node<'_>) -> Vec<Package> {
    let package = |entry: Node<'_>| {
        let mut package = Package::new(entry.text_of("name"), entry.text_of("version"));
        package.source_from(entry.at("dist.url").or(entry.at("source.url")));
        if !package.version.contains("dev") && entry.text_of("dist.type") != "path" {
            package.hash_from("reference", entry.at("dist.reference"));
            package.hash_from("shasum", entry.at("dist.shasum"));
        }
        let plugin = entry
            .get("type")
            .filter(|kind| kind.text() == "composer-plugin");
        Package {
            script_line: plugin.map(Node::line),
            lists_scripts: true,
            is_hosted_by_author: true,
            ..package
        }
    };
    root.items_of("packages")
        .chain(root.items_of("packages-dev"))
        .map(package)
        .collect()
}

fn nuget(root: Node<'_>) -> Vec<Package> {
    let package = |(name, entry): (&str, Node<'_>)| {
        let mut package = Package::new(name, entry.text_of("resolved"));
        package.hash_from("", entry.get("contentHash"));
        package
    };
    let frameworks = root.entries_of("dependencies");
    frameworks
        .flat_map(|(_, framework)| framework.entries())
        .map(package)
        .collect()
}

fn dart(root: Node<'_>) -> Vec<Package> {
    let package = |(name, entry): (&str, Node<'_>)| {
        let mut package = Package::new(name, entry.text_of("version"));
        package.source_from(entry.at("description.url"));
        package.hash_from("", entry.at("description.sha256"));
        package
    };
    root.entries_of("packages").map(package).collect()
}

fn gradle(root: Node<'_>) -> Vec<Package> {
    let package = |component: Node<'_>| {
        let name = format!(
            "{}:{}",
            component.text_of("group"),
            component.text_of("name")
        );
        let mut package = Package::new(&name, component.text_of("version"));
        for artifact in component.all("artifact") {
            package.hash_from(artifact.text_of("name"), artifact.at("sha256.value"));
        }
        package
    };
    let components = root.at("verification-metadata.components").into_iter();
    components
        .flat_map(|components| components.all("component"))
        .map(package)
        .collect()
}

/// `module v1.0.0 h1:…`, and `module v1.0.0/go.mod h1:…`, which counts as another version.
fn go_sum(file: Document<'_>) -> Packages {
    let package = |(line, text): (u32, &str)| {
        let mut fields = text.split_whitespace();
        let mut package = Package::new(fields.next()?, fields.next()?);
        package.add_prefixed_hashes(fields.next()?, line);
        Some(package)
    };
    (
        (1..)
            .zip(file.text.as_str().lines())
            .filter_map(package)
            .collect(),
        Covered::Whole,
    )
}

fn bundler(file: Document<'_>) -> Packages {
    let mut packages: Vec<Package> = Vec::new();
    let (mut section, mut remotes) = ("", Vec::new());
    for (line, text) in (1..).zip(file.text.as_str().lines()) {
        let gem = text
            .trim_start()
            .split_once(" (")
            .and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
        let indent = text.len() - text.trim_start().len();
        match (section, indent, gem) {
            (_, 0, _) => (section, remotes) = (text.trim_end(), Vec::new()),
            ("GEM" | "GIT", 2, _) => {
                remotes.extend(text.trim().strip_prefix("remote: ").map(|url| (url, line)))
            }
            ("GEM" | "GIT", 4, Some((name, (version, _)))) => {
                // Any of a section's remotes may serve the gem.
                for (url, line) in remotes.iter().take(4) {
                    let mut package = Package::new(name, version);
                    package.set_source(url, *line);
                    packages.push(package);
                }
            }
            ("CHECKSUMS", _, Some((name, (version, hashes)))) => {
                // A name of its own keeps this entry, which has no source, apart from the gem's.
                let mut package = Package::new(&format!("{name}.gem"), version);
                package.add_prefixed_hashes(hashes, line);
                packages.push(package);
            }
            _ => {}
        }
    }
    (packages, Covered::Whole)
}

fn hashed_requirements(file: Document<'_>) -> Packages {
    let mut packages: Vec<Package> = Vec::new();
    for (line, text) in requirement_lines(file.text) {
        if let Some((name, rest)) = text
            .split_once("==")
            .filter(|_| text.starts_with(char::is_alphanumeric))
        {
            let version = rest.split([' ', ';', '\\']).next().unwrap_or(rest);
            packages.push(Package::new(&name.to_ascii_lowercase(), version));
        } else if !text.starts_with("--hash") {
            packages.push(Package::new(text, ""));
        }
        if let Some(package) = packages.last_mut() {
            for hash in text.split("--hash").skip(1) {
                package.add_prefixed_hashes(hash.trim_start_matches(['=', ' ']), line);
            }
        }
    }
    (packages, Covered::Whole)
}
