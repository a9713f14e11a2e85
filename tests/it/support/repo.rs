//! A real git repository in a scratch folder, and the binary run inside it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

#[derive(Clone)]
pub struct TestRepo {
    scratch: Arc<TempDir>,
    pub root: PathBuf,
}

impl TestRepo {
    /// An empty repository on the branch `main`.
    pub fn new() -> Self {
        let repo = Self::plain_folder();
        repo.git(&["init", "-q", "-b", "main"]);
        repo
    }

    /// A repository with one commit that holds these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self::new();
        repo.commit_files(files);
        repo
    }

    pub fn plain_folder() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let root = scratch.path().join("repo");
        std::fs::create_dir(&root).unwrap();
        std::fs::create_dir(scratch.path().join("home")).unwrap();
        Self { scratch, root }
    }

    /// A path beside the repository, for reports, clones and remotes.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The same scratch area and home, with commands run in another folder.
    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self {
            scratch: self.scratch.clone(),
            root: self.root.join(folder),
        }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Commits everything in the working tree, and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn commit_files(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.commit("Change files")
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    pub fn git(&self, arguments: &[&str]) -> String {
        let run = Run::of(self.command("git").args(arguments));
        run.expect_code(0).stdout.trim().to_owned()
    }

    pub fn git_with_input(&self, arguments: &[&str], input: &[u8]) -> String {
        let file = self.outside("input");
        std::fs::write(&file, input).unwrap();
        let input = std::fs::File::open(file).unwrap();
        let run = Run::of(self.command("git").args(arguments).stdin(input));
        run.expect_code(0).stdout.trim().to_owned()
    }

    /// A program in the repository, with the built `vetdiff` first on its path and nothing of the
    /// developer's own environment: no keys, proxies, git settings or CI variables.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_vetdiff")).parent().unwrap();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::iter::once(binaries.to_owned()).chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env_clear()
            .envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)))
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("HOME", self.outside("home"))
            .env("GIT_CEILING_DIRECTORIES", self.scratch.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    pub fn vetdiff(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_vetdiff"));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.vetdiff(arguments))
    }

    /// Runs vetdiff after these shell commands, which set its limits.
    pub fn limited(&self, limits: &str, arguments: &[&str]) -> Command {
        let mut command = self.command("sh");
        let script = format!("{limits}; exec vetdiff \"$@\"");
        command.args(["-c", &script, "sh"]).args(arguments);
        command
    }

    /// `vetdiff review --format json` with these further arguments.
    pub fn review(&self, arguments: &[&str]) -> Run {
        Run::of(
            self.vetdiff(&["review", "--format", "json"])
                .args(arguments),
        )
    }
}

#[derive(Debug)]
pub struct Run {
    /// -1 when a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let run = Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        };
        assert!(!run.stderr.contains("panicked at"), "{}", run.stderr);
        run
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn expect_code(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "\n{}", self.all_output());
        self
    }

    /// Asserts that standard output or standard error holds this text.
    #[track_caller]
    pub fn expect_text(&self, text: &str) -> &Self {
        let output = self.all_output();
        assert!(output.contains(text), "`{text}` is not in:\n{output}");
        self
    }

    pub fn all_output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|e| panic!("{e}:\n{}", self.all_output()))
    }

    /// Each finding of a JSON report as `path:line rule`.
    #[track_caller]
    pub fn findings(&self) -> Vec<String> {
        let report = self.json();
        let describe = |f: &Value| {
            let (path, rule) = (f["path"].as_str().unwrap(), f["rule"].as_str().unwrap());
            format!("{path}:{} {rule}", f["line"])
        };
        let findings = report["findings"].as_array().unwrap();
        findings.iter().map(describe).collect()
    }

    /// Each finding of a JSON report as the values of these fields, in sorted order.
    #[track_caller]
    pub fn findings_as(&self, fields: &[&str]) -> Vec<String> {
        let describe = |finding: &Value| {
            let values = fields.iter().map(|field| finding[field].to_string());
            Vec::from_iter(values).join(" ").replace('"', "")
        };
        let report = self.json();
        let mut found = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(describe));
        found.sort();
        found
    }

    /// The coverage entry of one file in a JSON report.
    #[track_caller]
    pub fn coverage(&self, path: &str) -> Value {
        let report = self.json();
        let files = report["coverage"]["files"].as_array().unwrap();
        let file = files.iter().find(|file| file["path"] == path);
        file.unwrap_or_else(|| panic!("{path} is not in {files:#?}"))
            .clone()
    }
}
