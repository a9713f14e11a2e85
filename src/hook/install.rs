//! Putting the hook where git will run it, and taking it out again, without harm to another's.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use git2::ConfigLevel;

use crate::change::Repo;
use crate::output::write_whole;

const SCRIPT: &str = include_str!("../../hooks/pre-push");
const SCRIPT_MARK: &str = "# vetdiff pre-push hook, format ";
const KEPT_NAME: &str = "pre-push.before-vetdiff";

/// husky regenerates its hooks folder, so these lines go into the team's own `.husky/pre-push`.
const HUSKY_LINES: &str = include_str!("husky-lines.txt");
const HUSKY_BEGIN: &str = "# vetdiff: begin";
const HUSKY_END: &str = "# vetdiff: end";

/// A manager's name as its hook spells it, and the files that tell it what to run.
const MANAGERS: [(&str, &str); 2] = [
    ("pre-commit", ".pre-commit-config.yaml"),
    (
        "lefthook",
        "lefthook.yml lefthook.yaml .lefthook.yml .lefthook/pre-push/vetdiff",
    ),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Installed(PathBuf),
    /// Somebody's own script or a manager's settings, at this path, run vetdiff.
    Managed(PathBuf),
    /// Git skips a hook that is not executable.
    NotExecutable(PathBuf),
    NotInstalled,
}

impl Status {
    pub fn is_active(&self) -> bool {
        matches!(self, Self::Installed(_) | Self::Managed(_))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Installed(path) => write!(f, "installed at {}", path.display()),
            Self::Managed(path) => write!(f, "run by {}", path.display()),
            Self::NotExecutable(path) => write!(
                f,
                "{} is not executable, so git skips it; run `vetdiff hook install`",
                path.display()
            ),
            Self::NotInstalled => write!(f, "not installed; `vetdiff hook install` adds it"),
        }
    }
}

pub fn status(repo: &Repo) -> Status {
    Site::of(repo).status(repo)
}

/// Returns what was done, a sentence a line.
pub fn install(repo: &Repo) -> Result<Vec<String>> {
    let site = Site::of(repo);
    let (hook, name) = (&site.hook, site.hook.display());
    let status = site.status(repo);
    if let Status::Managed(_) = status {
        return Ok(vec![format!("The pre-push hook is already {status}.")]);
    }
    fs::create_dir_all(&site.folder).with_context(|| {
        let folder = site.folder.display();
        format!(
            "cannot use {folder} as the hooks folder; see `git config --show-origin core.hooksPath`"
        )
    })?;

    let mut said = vec![match status {
        Status::NotInstalled => format!("Installed the pre-push hook at {name}."),
        _ => format!("The pre-push hook at {name} is already installed, and up to date."),
    }];
    if site.is_husky {
        write_whole(
            hook,
            with_husky_lines(&without_husky_lines(&site.read_exactly()?)),
        )?;
        said.push("husky runs it. Commit that file to share the hook.".to_owned());
        return Ok(said);
    }
    let has_earlier = status == Status::NotInstalled && hook.symlink_metadata().is_ok();
    if has_earlier {
        said.push(site.keep_earlier_hook()?);
    }
    // A link leads to somebody's own copy of the script, which is not ours to rewrite.
    if !hook.is_symlink() {
        write_whole(hook, script()).inspect_err(|_| {
            if has_earlier {
                let _ = fs::rename(site.folder.join(KEPT_NAME), hook);
            }
        })?;
    }
    make_executable(hook).with_context(|| format!("cannot make {name} executable"))?;
    said.extend(site.caveat.map(str::to_owned));
    Ok(said)
}

pub fn uninstall(repo: &Repo) -> Result<String> {
    let site = Site::of(repo);
    let (hook, name) = (&site.hook, site.hook.display());
    let removal = || format!("cannot remove the hook at {name}");
    match site.status(repo) {
        Status::NotInstalled => return Ok("The pre-push hook is not installed.".to_owned()),
        Status::Managed(path) => {
            let path = path.display();
            return Ok(format!(
                "Nothing was changed: {path} runs vetdiff, so remove it there."
            ));
        }
        Status::Installed(_) | Status::NotExecutable(_) => {}
    }
    let kept = site.folder.join(KEPT_NAME);
    if site.is_husky {
        match without_husky_lines(&site.read_exactly()?).as_str() {
            "" => fs::remove_file(hook).with_context(removal)?,
            rest => write_whole(hook, rest)?,
        }
    } else if kept.symlink_metadata().is_ok() {
        fs::rename(kept, hook).with_context(removal)?;
        return Ok(format!(
            "Removed vetdiff's hook, and put the earlier one back at {name}."
        ));
    } else {
        fs::remove_file(hook).with_context(removal)?;
    }
    Ok(format!("Removed vetdiff's hook from {name}."))
}

/// Where this repository's pre-push hook belongs.
struct Site {
    folder: PathBuf,
    hook: PathBuf,
    is_husky: bool,
    /// What is surprising about the place.
    caveat: Option<&'static str>,
}

impl Site {
    fn of(repo: &Repo) -> Self {
        const KEY: &str = "core.hooksPath";
        let git = repo.git();
        let configured = git.config().ok().and_then(|config| {
            let level = config.get_entry(KEY).ok()?.level();
            Some((config.get_path(KEY).ok()?, level))
        });
        let has_worktrees = git.worktrees().is_ok_and(|names| !names.is_empty());
        let caveat = match &configured {
            Some((path, _)) if path.is_relative() => has_worktrees.then_some(
                "core.hooksPath is relative, so each worktree needs its own copy of it.",
            ),
            Some((_, ConfigLevel::Global | ConfigLevel::XDG | ConfigLevel::System)) => {
                Some("core.hooksPath is set globally, so it runs in all your repositories.")
            }
            _ => None,
        };
        let mut folder = match configured {
            Some((path, _)) => repo.work_tree().unwrap_or(git.path()).join(path),
            None => repo.common_dir().join("hooks"),
        };
        let is_husky = folder.ends_with("_")
            && (folder.ends_with(".husky/_") || folder.join("husky.sh").exists());
        if is_husky {
            folder.pop();
        }
        Self {
            hook: folder.join("pre-push"),
            folder,
            is_husky,
            caveat,
        }
    }

    fn status(&self, repo: &Repo) -> Status {
        let script = read_loosely(&self.hook);
        let hook = self.hook.clone();
        let will_run = self.is_husky || is_executable(&hook);
        if script.contains(if self.is_husky {
            HUSKY_BEGIN
        } else {
            SCRIPT_MARK
        }) {
            return match will_run {
                true => Status::Installed(hook),
                false => Status::NotExecutable(hook),
            };
        }
        let runs_vetdiff = |text: &str| {
            let mut lines = text
                .lines()
                .filter(|line| !line.trim_start().starts_with('#'));
            lines.any(|line| line.contains("hook pre-push") || line.contains("id: vetdiff"))
                && text.contains("vetdiff")
        };
        let managers = MANAGERS.iter().filter(|(name, _)| script.contains(name));
        let settings = managers.flat_map(|(_, files)| files.split(' '));
        let settings = settings.filter_map(|file| Some(repo.work_tree()?.join(file)));
        let mut callers = std::iter::once(hook).chain(settings);
        let caller = callers.find(|path| will_run && runs_vetdiff(&read_loosely(path)));
        caller.map_or(Status::NotInstalled, Status::Managed)
    }

    /// The hook's text, to be edited and written back.
    fn read_exactly(&self) -> Result<String> {
        match fs::read_to_string(&self.hook) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            read => read.with_context(|| format!("cannot read {}", self.hook.display())),
        }
    }

    fn keep_earlier_hook(&self) -> Result<String> {
        let kept = self.folder.join(KEPT_NAME);
        let (name, kept_name) = (self.hook.display(), kept.display());
        let is_same = fs::read(&kept).is_ok_and(|old| fs::read(&self.hook).ok() == Some(old));
        ensure!(
            is_same || kept.symlink_metadata().is_err(),
            "another hook has replaced vetdiff's at {name}, and {kept_name} holds a still older \
             one; delete one of the two or join them, then install again"
        );
        fs::rename(&self.hook, &kept).with_context(|| format!("cannot move {name} aside"))?;
        Ok(match is_executable(&kept) {
            true => format!("The hook that was there is now {KEPT_NAME}, and still runs, first."),
            false => format!("The inactive hook that was there is now {KEPT_NAME}."),
        })
    }
}

fn read_loosely(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Git for Windows runs hooks with its own `sh`, which wants line feeds and forward slashes.
fn script() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let program = program
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    let assignment = format!("vetdiff='{}'", program.replace('\'', r"'\''"));
    SCRIPT
        .replace("\r\n", "\n")
        .replacen("vetdiff=''", &assignment, 1)
}

/// Ours go first, before another command can use up the input.
fn with_husky_lines(script: &str) -> String {
    let shebang = script.split_inclusive('\n').next();
    let shebang = shebang.filter(|line| line.starts_with("#!") && line.ends_with('\n'));
    let (shebang, rest) = script.split_at(shebang.map_or(0, str::len));
    format!("{shebang}{}{rest}", HUSKY_LINES.replace("\r\n", "\n"))
}

fn without_husky_lines(script: &str) -> String {
    let around = script.split_once(HUSKY_BEGIN).and_then(|(before, ours)| {
        let (_, after) = ours.split_once(HUSKY_END)?;
        Some([before, after.split_once('\n').map_or("", |(_, rest)| rest)].concat())
    });
    around.unwrap_or_else(|| script.to_owned())
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(path: &Path) -> bool {
    path.is_file()
}

#[cfg(unix)]
fn make_executable(path: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = fs::metadata(path)?.permissions().mode();
    // Whoever may read it may run it.
    fs::set_permissions(path, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> std::io::Result<()> {
    Ok(())
}
