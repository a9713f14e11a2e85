//! vetdiff as a script in lefthook's local settings, which each worktree has for itself.
//!
//! It must be a script: lefthook skips `commands` when the checked-out branch has nothing to push.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use git2::Repository;
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::{ParseOptions, json};
use regex::Regex;

use super::files::{self, appended, marked, read_exactly, read_lossy, without_our_lines};
use super::status::runs_vetdiff;
use crate::change::Repo;
use crate::output::write_whole;
use crate::words::without_spaces;

/// In the order in which lefthook looks for them.
const EXTENSIONS: [&str; 5] = ["yml", "yaml", "json", "jsonc", "toml"];
const STEMS: [&str; 3] = ["lefthook", ".lefthook", ".config/lefthook"];

/// lefthook's files in one worktree.
pub struct Lefthook {
    root: PathBuf,
    team_settings: Option<PathBuf>,
    /// It need not exist yet.
    pub local_settings: PathBuf,
    script: PathBuf,
}

/// Returns a sentence for the user, if lefthook is used here. With `is_active` it owns the hook,
/// even in a worktree that has no settings for it.
pub fn add_to_worktrees(repo: &Repo, is_active: bool) -> Result<Option<String>> {
    let mut worktrees: Vec<Lefthook> = worktree_roots(repo)
        .iter()
        .map(|r| Lefthook::at(r))
        .collect();
    let is_used = |l: &Lefthook| l.team_settings.is_some() || l.local_settings.exists();
    if !is_active && !worktrees.iter().any(is_used) {
        return Ok(None);
    }
    ensure!(
        !is_active || repo.work_tree().is_some(),
        "lefthook owns the hook, and a bare repository has no settings for it; install from a worktree"
    );
    worktrees.retain(|lefthook| !lefthook.runs_vetdiff());
    let mut ignored = Vec::new();
    for lefthook in &worktrees {
        lefthook.add_our_entry()?;
        for path in [&lefthook.local_settings, &lefthook.script] {
            let relative = path.strip_prefix(&lefthook.root)?.to_string_lossy();
            ignored.push(format!("/{}\n", relative.replace('\\', "/")));
        }
    }
    if worktrees.is_empty() {
        return Ok(None);
    }
    ignored.sort();
    ignored.dedup();
    let exclude = exclude_file(repo);
    let theirs = without_our_lines(&read_exactly(&exclude)?);
    exclude.parent().map(fs::create_dir_all).transpose()?;
    write_whole(&exclude, appended(&theirs, &marked(&ignored.concat())))?;
    Ok(Some(
        "It is in lefthook's local settings, so `lefthook install` keeps it. A new worktree needs \
         `vetdiff hook install` again."
            .to_owned(),
    ))
}

pub fn remove_from_worktrees(repo: &Repo) -> Result<()> {
    for root in worktree_roots(repo) {
        Lefthook::at(&root).remove_our_entry()?;
    }
    files::remove_our_lines(&exclude_file(repo))
}

fn exclude_file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("info").join("exclude")
}

/// They all share one hook.
fn worktree_roots(repo: &Repo) -> Vec<PathBuf> {
    let git = repo.git();
    let main = Repository::open(repo.common_dir()).ok();
    let main = main.and_then(|main| Some(main.workdir()?.to_owned()));
    let names = git.worktrees();
    let linked = (names.iter().flat_map(|names| names.iter_bytes()))
        .filter_map(|name| git.find_worktree(str::from_utf8(name).ok()?).ok())
        .map(|worktree| worktree.path().to_owned());
    let all = linked
        .chain(main)
        .chain(repo.work_tree().map(Path::to_owned));
    let mut roots: Vec<PathBuf> = all.filter(|root| root.is_dir()).collect();
    roots.sort();
    roots.dedup();
    roots
}

impl Lefthook {
    pub fn at(root: &Path) -> Self {
        let names = || (EXTENSIONS.into_iter()).flat_map(|ext| STEMS.map(|stem| (stem, ext)));
        let team = |(stem, extension)| root.join(format!("{stem}.{extension}"));
        let local = |(stem, extension)| root.join(format!("{stem}-local.{extension}"));
        let team_name = names().find(|name| team(*name).is_file());
        let local_name = names().find(|name| local(*name).is_file());
        let local_settings = local(local_name.or(team_name).unwrap_or(("lefthook", "yml")));
        let team_settings = team_name.map(team);

        let texts = [Some(&local_settings), team_settings.as_ref()].into_iter();
        let texts: String = texts
            .flatten()
            .map(|path| read_lossy(path) + "\n")
            .collect();
        let setting = Regex::new(r#"(?m)^[\s{"]*source_dir_local"?\s*[:=]\s*["']?([^"'\s,]+)"#);
        let named = setting
            .ok()
            .and_then(|s| Some(s.captures(&texts)?[1].to_owned()));
        let folder = root.join(named.as_deref().unwrap_or(".lefthook-local"));
        Self {
            root: root.to_owned(),
            script: folder.join("pre-push").join("vetdiff"),
            team_settings,
            local_settings,
        }
    }

    fn settings(&self) -> impl Iterator<Item = &PathBuf> {
        self.team_settings.iter().chain([&self.local_settings])
    }

    pub fn has_pre_push(&self) -> bool {
        self.settings()
            .any(|path| read_lossy(path).contains("pre-push"))
    }

    /// The files in which people may call vetdiff themselves.
    pub fn callers(&self) -> Vec<PathBuf> {
        let is_named = self
            .settings()
            .any(|path| read_lossy(path).contains("vetdiff"));
        let script = is_named.then(|| self.root.join(".lefthook/pre-push/vetdiff"));
        self.settings().cloned().chain(script).collect()
    }

    pub fn runs_vetdiff(&self) -> bool {
        (self.callers().iter()).any(|path| runs_vetdiff(&read_lossy(path)))
    }

    pub fn has_our_entry(&self) -> bool {
        files::is_our_script(&self.script) && read_lossy(&self.local_settings).contains("vetdiff")
    }

    fn format(&self) -> &str {
        let extension = self.local_settings.extension();
        extension.and_then(|name| name.to_str()).unwrap_or_default()
    }

    fn add_our_entry(&self) -> Result<()> {
        for path in [&self.local_settings, &self.script] {
            self.ensure_inside(path)?;
        }
        let theirs = without_our_lines(&read_exactly(&self.local_settings)?);
        let settings = match self.format() {
            "toml" => with_toml_entry(&theirs),
            "json" | "jsonc" => with_json_entry(&theirs),
            _ => with_yaml_entry(&theirs),
        };
        let settings = settings.with_context(|| {
            format!(
                "cannot add vetdiff to {}; add it by hand, as `vetdiff help hook install` shows",
                self.local_settings.display()
            )
        })?;
        self.script.parent().map(fs::create_dir_all).transpose()?;
        write_whole(&self.script, files::script())?;
        files::make_executable(&self.script)?;
        write_whole(&self.local_settings, settings)
    }

    fn remove_our_entry(&self) -> Result<()> {
        let paths = [&self.local_settings, &self.script];
        if paths.iter().any(|path| self.ensure_inside(path).is_err()) {
            return Ok(());
        }
        files::remove_our_lines(&self.local_settings)?;
        if !files::is_our_script(&self.script) {
            return Ok(());
        }
        if self.format().starts_with("json") {
            match without_json_entry(&read_exactly(&self.local_settings)?) {
                Some(rest) if without_spaces(&rest) == "{}" => files::remove(&self.local_settings)?,
                Some(rest) => write_whole(&self.local_settings, rest)?,
                None => {}
            }
        }
        files::remove(&self.script)?;
        // Each goes only if it is empty.
        for folder in self.script.ancestors().skip(1).take(2) {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    /// The repository chooses these names, and must not get a file outside itself written.
    fn ensure_inside(&self, path: &Path) -> Result<()> {
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let is_inside = (path.strip_prefix(&self.root)).is_ok_and(|p| p.components().all(is_plain));
        let mut own_parts = path.ancestors().take_while(|part| *part != self.root);
        ensure!(
            is_inside && !own_parts.any(Path::is_symlink),
            "{} is behind a link or outside the repository; add vetdiff to lefthook by hand, as \
             `vetdiff help hook install` shows",
            path.display()
        );
        Ok(())
    }
}

fn with_toml_entry(text: &str) -> Option<String> {
    let entry = "[pre-push.scripts.vetdiff]\nrunner = \"sh\"\nuse_stdin = true\n";
    let edited = appended(text, &marked(entry));
    edited.parse::<toml::Table>().is_ok().then_some(edited)
}

/// Comments and layout stay.
fn with_json_entry(text: &str) -> Option<String> {
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok()?;
    let hook = root
        .object_value_or_create()?
        .object_value_or_create("pre-push")?;
    let scripts = hook.object_value_or_create("scripts")?;
    let entry = json!({ "runner": "sh", "use_stdin": true });
    match scripts.get("vetdiff") {
        Some(old) => old.set_value(entry),
        None => drop(scripts.append("vetdiff", entry)),
    }
    Some(root.to_string())
}

/// The objects around the entry go too, if it was alone in them. None when there is no entry.
fn without_json_entry(text: &str) -> Option<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok()?;
    let settings = root.object_value()?;
    let hook = settings.object_value("pre-push")?;
    let scripts = hook.object_value("scripts")?;
    for (parent, key) in [
        (scripts, "vetdiff"),
        (hook, "scripts"),
        (settings, "pre-push"),
    ] {
        parent.get(key)?.remove();
        if !parent.properties().is_empty() {
            break;
        }
    }
    Some(root.to_string())
}

/// Inserts lines, so that comments and layout stay. None for a hook that is written in flow style.
fn with_yaml_entry(text: &str) -> Option<String> {
    const KEYS: [&str; 3] = ["pre-push", "scripts", "vetdiff"];
    let text = appended(text, "");
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let code = |at: usize| {
        let line = lines[at].trim_start_matches('\u{feff}');
        let line = line.split('#').next().unwrap_or_default().trim_end();
        Some(line).filter(|line| !matches!(*line, "" | "---"))
    };
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    if (0..lines.len())
        .find_map(code)
        .is_some_and(|first| first.starts_with('{'))
    {
        return None;
    }

    // Descend through the keys that are there already. `block` holds the lines below the last one.
    let (mut block, mut indent, mut depth) = (0..lines.len(), 0, 0);
    for key in KEYS {
        let value_of = |at: usize| {
            let line = code(at).filter(|line| indent_of(line) == indent)?;
            let (name, value) = line.split_once(':')?;
            (name.trim().trim_matches(['"', '\'']) == key).then_some((at, value))
        };
        let Some((at, value)) = block.clone().find_map(value_of) else {
            break;
        };
        if !value.is_empty() || key == "vetdiff" {
            return None;
        }
        let ends_block = |next: &usize| code(*next).is_some_and(|line| indent_of(line) <= indent);
        block = at + 1..(at + 1..block.end).find(ends_block).unwrap_or(block.end);
        indent = block.clone().find_map(code).map_or(indent + 2, indent_of);
        depth += 1;
    }

    let mut entry = String::new();
    for key in &KEYS[depth..] {
        entry += &format!("{:indent$}{key}:\n", "");
        indent += 2;
    }
    entry += &format!("{0:indent$}runner: sh\n{0:indent$}use_stdin: true\n", "");
    let (before, after) = lines.split_at(if depth == 0 { lines.len() } else { block.start });
    Some([before.concat(), marked(&entry), after.concat()].concat())
}
