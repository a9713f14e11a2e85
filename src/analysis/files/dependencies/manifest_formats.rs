//! Each package manager's manifest and settings, as indexes, dependencies and scripts.

use super::publisher;
use crate::analysis::files::tree::{self, Node, Tree};
use crate::analysis::files::{Covered, Document, address, plain_name};
use crate::change::Text;
use crate::syntax::extension;
use crate::words::{has_word, holds_any, is_among, is_listed};

pub struct Manifest {
    pub indexes: Vec<Index>,
    pub dependencies: Vec<Dependency>,
    pub scripts: Vec<Script>,
    /// The lines that turn the check of certificates off.
    pub unverified: Vec<u32>,
    pub covered: Covered,
}

pub struct Index {
    pub url: String,
    pub line: u32,
    /// It is searched for every package, beside the usual one.
    pub is_extra: bool,
}

#[derive(Default)]
pub struct Dependency {
    pub name: String,
    /// `None` for a release in a registry, or a folder.
    pub url: Option<String>,
    pub follows_branch: bool,
    /// It takes the place of a package that something else asks for.
    pub is_override: bool,
    pub line: u32,
}

pub struct Script {
    pub name: String,
    pub command: String,
    pub line: u32,
}

impl Manifest {
    fn new(covered: Covered) -> Self {
        Self {
            indexes: Vec::new(),
            dependencies: Vec::new(),
            scripts: Vec::new(),
            unverified: Vec::new(),
            covered,
        }
    }

    /// The command, followed by the scripts that it names, as `npm run setup` does.
    pub fn with_called_scripts(&self, command: &str) -> String {
        let is_called = |script: &&Script| {
            command
                .split([' ', '@'])
                .skip(1)
                .any(|word| word == script.name)
        };
        let called = self
            .scripts
            .iter()
            .filter(is_called)
            .map(|script| script.command.as_str());
        Vec::from_iter([command].into_iter().chain(called)).join("\n")
    }

    fn add_index(&mut self, url: &str, line: u32, is_extra: bool) {
        if address::is_remote(url) {
            let url = url.to_owned();
            self.indexes.push(Index {
                url,
                line,
                is_extra,
            });
        }
    }

    /// `reference` is the branch, tag or commit of a git `url`, and `None` for an archive.
    fn add(
        &mut self,
        name: &str,
        url: Option<&str>,
        reference: Option<&str>,
        line: u32,
    ) -> &mut Dependency {
        let url = url.filter(|url| address::is_remote(url));
        let is_commit = |text: &str| text.len() >= 7 && text.chars().all(|c| c.is_ascii_hexdigit());
        let is_loose = |text: &str| {
            !is_commit(text) && !address::is_release(text) && !text.starts_with("semver:")
        };
        let is_branch_archive = url.is_some_and(|url| {
            holds_any(
                url,
                "/refs/heads/ /archive/master /archive/main /tarball/master",
            )
        });
        self.dependencies.push(Dependency {
            name: name.to_ascii_lowercase().replace('_', "-"),
            follows_branch: url.is_some() && reference.is_some_and(is_loose) || is_branch_archive,
            url: url.map(str::to_owned),
            is_override: false,
            line,
        });
        let last = self.dependencies.len() - 1;
        &mut self.dependencies[last]
    }

    /// `name==1`, `name @ git+https://host/x@ref` or `git+https://host/x@ref#egg=name`.
    fn add_requirement(&mut self, text: &str, line: u32) {
        let url = text.split([' ', ';']).find(|word| word.contains("://"));
        let url = url.map(|url| {
            url.split_once('@')
                .filter(|(name, _)| !name.contains(':'))
                .map_or(url, |(_, url)| url)
        });
        let named = text.split_once("egg=").map_or(text, |(_, name)| name);
        let name = named
            .split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
            .next()
            .unwrap_or(named);
        let reference = url
            .filter(|url| url.starts_with("git"))
            .map(|url| address::path(url).rsplit_once('@').map_or("", |(_, r)| r));
        self.add(name, url, reference, line);
    }

    /// `name = "1"` or `name = { git = "…", branch = "…" }`, as Cargo, Poetry, uv and Pipenv write it.
    fn add_table(&mut self, name: &str, entry: Node<'_>) -> &mut Dependency {
        let git = entry.get("git");
        let url = git.or(entry.get("url")).or(entry.get("file"));
        let is_fixed = entry.get("tag").is_some();
        let reference = entry.get("rev").or(entry.get("ref")).map_or("", Node::text);
        let line = entry.get("branch").or(url).unwrap_or(entry).line();
        self.add(
            name,
            url.map(Node::text),
            git.filter(|_| !is_fixed).map(|_| reference),
            line,
        )
    }

    fn add_scripts(&mut self, root: Node<'_>) {
        for (name, commands) in root.entries_of("scripts") {
            self.scripts
                .extend(commands.one_or_many().map(|command| Script {
                    name: name.to_owned(),
                    command: command.text().to_owned(),
                    line: command.line(),
                }));
        }
    }
}

pub fn reader(file: Document<'_>) -> Option<fn(Document<'_>) -> Manifest> {
    let name = file.name();
    Some(match name {
        "package.json" => |file| from_tree(tree::json(file.text), npm),
        "composer.json" => |file| from_tree(tree::json(file.text), composer),
        "pyproject.toml" | "Pipfile" | "Cargo.toml" | "uv.toml" => {
            |file| from_tree(tree::toml(file.text), toml_manifest)
        }
        "config.toml" if file.path.ends_with(".cargo/config.toml") => {
            |file| from_tree(tree::toml(file.text), tool_settings)
        }
        "bunfig.toml" => |file| from_tree(tree::toml(file.text), tool_settings),
        ".npmrc" | ".yarnrc" | "pip.conf" | "pip.ini" => |file| Manifest {
            covered: Covered::Nothing,
            ..from_tree(tree::properties(file.text), tool_settings)
        },
        ".yarnrc.yml" | "pnpm-workspace.yaml" => {
            |file| from_tree(tree::yaml(file.text), tool_settings)
        }
        "gradle-wrapper.properties" | "maven-wrapper.properties" => {
            |file| from_tree(tree::properties(file.text), tool_settings)
        }
        "pom.xml" => |file| from_tree(tree::xml(file.text), maven),
        "go.mod" => go_mod,
        "Gemfile" | "gems.rb" => gemfile,
        _ if name.eq_ignore_ascii_case("nuget.config") => {
            |file| from_tree(tree::xml(file.text), nuget)
        }
        _ if name.ends_with(".gradle") || name.ends_with(".gradle.kts") => gradle,
        _ if is_requirements(file) => requirements,
        _ => return None,
    })
}

fn from_tree(tree: Tree, read: fn(Node<'_>, &mut Manifest)) -> Manifest {
    let mut manifest = Manifest::new(tree.covered());
    tree.documents().for_each(|root| read(root, &mut manifest));
    manifest
}

fn npm(root: Node<'_>, manifest: &mut Manifest) {
    manifest.add_scripts(root);
    for mapping in root.mappings() {
        let is_override = is_listed("overrides resolutions", mapping.key);
        if !is_override
            && !is_among(
                mapping.key,
                "dependencies devDependencies optionalDependencies",
            )
        {
            continue;
        }
        for (name, value) in mapping.node.entries() {
            let (place, reference) = value.text().split_once('#').unwrap_or((value.text(), ""));
            let is_short = place.starts_with(char::is_alphanumeric)
                && place.contains('/')
                && !place.contains([':', ' ']);
            let url = match place.split_once(':') {
                Some((forge @ ("github" | "gitlab"), repository)) => {
                    format!("git+https://{forge}.com/{repository}")
                }
                Some(("bitbucket", repository)) => {
                    format!("git+https://bitbucket.org/{repository}")
                }
                _ if is_short => format!("git+https://github.com/{place}"),
                _ => place.to_owned(),
            };
            let is_git = url.starts_with("git") || url.ends_with(".git");
            manifest
                .add(name, Some(&url), is_git.then_some(reference), value.line())
                .is_override = is_override;
        }
    }
}

fn composer(root: Node<'_>, manifest: &mut Manifest) {
    manifest.add_scripts(root);
    let named = root
        .entries_of("repositories")
        .map(|(_, repository)| repository);
    for url in root
        .items_of("repositories")
        .chain(named)
        .filter_map(|repository| repository.get("url"))
    {
        manifest.add_index(url.text(), url.line(), false);
    }
    for (name, version) in root
        .entries_of("require")
        .chain(root.entries_of("require-dev"))
    {
        let is_branch = version.text().starts_with("dev-") && !version.text().contains('#');
        let url = is_branch.then_some("https://packagist.org");
        manifest.add(name, url, Some(""), version.line());
    }
    let disabled = root
        .at("config.disable-tls")
        .filter(|value| value.is_true());
    let lax = root
        .at("config.secure-http")
        .filter(|value| value.is_false());
    manifest.unverified.extend(disabled.or(lax).map(Node::line));
}

fn toml_manifest(root: Node<'_>, manifest: &mut Manifest) {
    let mappings = root.mappings();
    for mapping in &mappings {
        let path = mapping.dotted_prefix(&mappings);
        let is_override = path.starts_with("patch.") && path.matches('.').count() == 2
            || path == "tool.uv.sources.";
        let is_list = mapping.key.ends_with("dependencies")
            || is_listed("packages dev-packages dependency-groups", mapping.key);
        for (name, value) in mapping.node.entries() {
            if is_list || name.ends_with("dependencies") || name == "requires" {
                for item in value.items().filter(|item| item.is_scalar()) {
                    manifest.add_requirement(item.text(), item.line());
                }
            }
            if is_list || is_override {
                manifest.add_table(name, value).is_override = is_override;
            }
        }
        if is_listed("source index", mapping.key)
            && let Some(url) = mapping.node.get("url")
        {
            // An explicit index serves only the packages that name it.
            let is_explicit = mapping.node.get("explicit").is_some_and(Node::is_true)
                || mapping.node.text_of("priority") == "explicit";
            manifest.add_index(
                url.text(),
                url.line(),
                mapping.node.text_of("priority") == "supplemental" && !is_explicit,
            );
        }
    }
    let owners = [Some(root), root.at("tool.uv"), root.at("tool.uv.pip")]
        .into_iter()
        .flatten();
    let sources = root
        .items_of("source")
        .chain(root.items_of("tool.pdm.source"));
    for (name, value) in owners.chain(sources).flat_map(Node::entries) {
        add_setting(name, value, manifest);
    }
}

fn tool_settings(root: Node<'_>, manifest: &mut Manifest) {
    for (name, value) in root
        .mappings()
        .into_iter()
        .flat_map(|mapping| mapping.node.entries())
    {
        add_setting(name, value, manifest);
    }
}

fn add_setting(name: &str, value: Node<'_>, manifest: &mut Manifest) {
    let name = plain_name(name.rsplit(':').next().unwrap_or(name));
    let is_extra = is_listed("extraindexurl findlinks", &name);
    if is_extra
        || is_listed(
            "registry indexurl index npmregistryserver distributionurl",
            &name,
        )
    {
        for item in value.one_or_many() {
            // Java's properties escape the colon.
            for url in item.text().replace("\\:", ":").split_whitespace() {
                manifest.add_index(url, item.line(), is_extra);
            }
        }
    }
    if is_listed("strictssl enablestrictssl verifyssl", &name) && value.is_false()
        || is_listed("trustedhost allowinsecurehost", &name)
    {
        manifest.unverified.push(value.line());
    }
}

fn maven(root: Node<'_>, manifest: &mut Manifest) {
    let mappings = root.mappings();
    for mapping in mappings
        .iter()
        .filter(|mapping| is_listed("repository pluginRepository", mapping.key))
    {
        // Where a project publishes is not where it fetches.
        let is_published = mapping
            .lineage(&mappings)
            .any(|outer| outer.key == "distributionManagement");
        if let Some(url) = mapping.node.get("url").filter(|_| !is_published) {
            manifest.add_index(url.text(), url.line(), false);
        }
    }
}

fn nuget(root: Node<'_>, manifest: &mut Manifest) {
    for source in root
        .at("configuration.packageSources")
        .into_iter()
        .flat_map(|sources| sources.all("add"))
    {
        manifest.add_index(source.text_of("value"), source.line(), false);
    }
}

pub fn is_requirements(file: Document<'_>) -> bool {
    is_listed("txt in", extension(file.path))
        && (has_word(file.name(), "requirements constraints")
            || file.path.rsplit('/').nth(1) == Some("requirements"))
}

/// Each line that says something, with its number and without its comment.
pub fn requirement_lines(text: &Text) -> impl Iterator<Item = (u32, &str)> {
    let lines = text
        .as_str()
        .lines()
        .map(|line| line.split(" #").next().unwrap_or(line).trim());
    (1..)
        .zip(lines)
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn requirements(file: Document<'_>) -> Manifest {
    let mut manifest = Manifest::new(Covered::Whole);
    for (line, text) in requirement_lines(file.text) {
        let (option, value) = text.split_once([' ', '=']).unwrap_or((text, ""));
        match option {
            "-i" | "--index-url" => manifest.add_index(value.trim(), line, false),
            "--extra-index-url" | "-f" | "--find-links" => {
                manifest.add_index(value.trim(), line, true)
            }
            "--trusted-host" => manifest.unverified.push(line),
            "-e" | "--editable" => manifest.add_requirement(value.trim(), line),
            _ if text.starts_with('-') => {}
            _ => manifest.add_requirement(text, line),
        }
    }
    manifest
}

/// `replace a => b v1`, which swaps a module for another while its imports read as before.
fn go_mod(file: Document<'_>) -> Manifest {
    let mut manifest = Manifest::new(Covered::Whole);
    for (line, text) in (1..).zip(file.text.as_str().lines()) {
        let code = text.split("//").next().unwrap_or(text);
        let Some((old, new)) = code.trim().trim_start_matches("replace").split_once("=>") else {
            continue;
        };
        if let (Some(old), Some(new)) =
            (old.split_whitespace().next(), new.split_whitespace().next())
            && !new.starts_with(['.', '/'])
            && publisher(&format!("https://{old}")) != publisher(&format!("https://{new}"))
        {
            manifest
                .add(old, Some(&format!("https://{new}")), None, line)
                .is_override = true;
        }
    }
    manifest
}

/// The first quoted string after `key`.
fn string_after<'a>(code: &'a str, key: &str) -> Option<&'a str> {
    code.split_once(key)?.1.split(['"', '\'']).nth(1)
}

/// A Gemfile is Ruby and may do anything, so only its usual lines are read.
fn gemfile(file: Document<'_>) -> Manifest {
    let mut manifest = Manifest::new(Covered::Nothing);
    for (line, code) in requirement_lines(file.text) {
        let option = |key: &str| {
            string_after(code, &format!(" {key}:"))
                .or_else(|| string_after(code, &format!(":{key} ")))
        };
        let source = string_after(code, "source")
            .filter(|_| code.starts_with("source"))
            .or(option("source"));
        source.inspect(|url| manifest.add_index(url, line, false));
        if let Some(name) = string_after(code, "gem")
            .filter(|_| code.starts_with("gem ") || code.starts_with("gem("))
        {
            let url = option("github").map(|repository| format!("https://github.com/{repository}"));
            let reference = option("tag")
                .is_none()
                .then(|| option("ref").unwrap_or_default());
            manifest.add(name, url.as_deref().or(option("git")), reference, line);
        }
    }
    manifest
}

/// A build script is code too. Its repositories are the addresses in `repositories { … }`.
fn gradle(file: Document<'_>) -> Manifest {
    let mut manifest = Manifest::new(Covered::Nothing);
    let mut blocks: Vec<&str> = Vec::new();
    for (line, code) in (1..)
        .zip(file.text.as_str().lines().map(str::trim))
        .filter(|(_, code)| !code.starts_with("//"))
    {
        for piece in code.split_inclusive(['{', '}']) {
            let is_fetched = blocks.contains(&"repositories") && !blocks.contains(&"publishing");
            if let Some(url) = piece.split(['"', '\'']).nth(1).filter(|_| is_fetched) {
                manifest.add_index(url, line, false);
            }
            match piece.strip_suffix('{') {
                Some(head) => blocks.push(head.trim()),
                None => drop(blocks.pop_if(|_| piece.ends_with('}'))),
            }
        }
    }
    manifest
}
