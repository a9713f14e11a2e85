//! Every command that writes ends cleanly on a machine that will not let it.

use super::leaky_repo;
use crate::support::{Run, TestRepo};

/// No file may grow. Unlike a file's mode, this also stops root.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 0";
const EARLIER_HOOK: (&str, &str) = (".git/hooks/pre-push", "#!/bin/sh\nmake check\n");

/// A repository with a finding that has a fix, and that finding's id.
fn reviewed() -> (TestRepo, String) {
    let code = "import requests\nrequests.get('https://example.com', verify=False)\n";
    let repo = TestRepo::with(&[("app.py", code)]);
    let run = repo.review(&["--all", "--shard", "1/1", "--json", "../shard.json"]);
    let id = run.json()["findings"][0]["id"].as_str().unwrap().to_owned();
    (repo, id)
}

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

#[test]
fn a_full_disk_is_named_and_leaves_every_file_as_it_was() {
    let (repo, id) = reviewed();
    repo.commit_files(&[("old.json", "kept")]);
    repo.write(EARLIER_HOOK.0, EARLIER_HOOK.1);
    for (command, code) in [
        ("review --all --dry-run --json old.json", 2),
        ("merge ../shard.json --fail-on never --sarif old.json", 3),
        (&format!("dismiss {id} --reason Intended"), 2),
        (&format!("fix {id}"), 2),
        ("hook install", 2),
        ("review --all --fail-on never --json old.json", 3),
    ] {
        let run = Run::of(&mut repo.limited(FULL_DISK, &words(command)));
        run.expect_code(code).expect_text("cannot write");
        assert_eq!(repo.git(&["status", "--short"]), "", "{command}");
    }
    assert_eq!(repo.read(EARLIER_HOOK.0), EARLIER_HOOK.1);
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_one_is_named() {
    let (repo, id) = reviewed();
    for command in [
        "review --all --dry-run",
        "merge ../shard.json --fail-on never",
        &format!("dismiss {id} --reason Intended"),
        "hook install",
        "hook uninstall",
        "rules",
        "completions man",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(repo.vetdiff(&words(command)).stdout(writer));
        assert_eq!(run.expect_code(0).stderr, "", "{command}");

        let run = Run::of(&mut repo.limited("exec >/dev/full", &words(command)));
        assert_ne!(run.expect_text("write to standard output").code, 0);
    }
}

#[test]
fn only_saving_settings_needs_a_home_folder() {
    let repo = leaky_repo("app.py");
    let homeless = |command| Run::of(repo.vetdiff(&words(command)).env_remove("HOME"));
    homeless("review --all").expect_code(1);
    homeless("review --dir .").expect_code(1);
    homeless("hook install").expect_code(0);
    homeless("hook install --model m --base-url http://localhost:1/v1")
        .expect_code(2)
        .expect_text("no home folder");
}
