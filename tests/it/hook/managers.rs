//! The documented set-ups, through the real hook managers. `.ci/hook-managers` installs those.

use super::Checkout;
use crate::support::{Run, project_path};

/// The block of docs/hook.md whose first line is a comment that names this file.
fn documented(file: &str) -> String {
    let page = std::fs::read_to_string(project_path("docs/hook.md")).unwrap();
    let (_, block) = page.split_once(&format!("\n# {file}\n")).unwrap();
    block.split_once("```").unwrap().0.to_owned()
}

fn run(repo: &Checkout, program: &str, arguments: &[&str]) {
    Run::of(repo.command(program).args(arguments)).expect_code(0);
}

/// The set-up reviews a first push, a rebased branch, and a branch that is not checked out.
fn assert_guards(repo: &Checkout) {
    repo.commit("Set up the hook");
    repo.push(&["-u", "origin", "main"])
        .expect_code(0)
        .expect_text("No findings");

    repo.switch(&["-c", "topic"]);
    repo.add("mine.py");
    repo.push(&["-u", "origin", "topic"]).expect_code(0);
    repo.colleague_pushes("main", "theirs.py");
    repo.git(&["pull", "-q", "--rebase", "origin", "main"]);
    repo.push(&["--force"])
        .expect_code(0)
        .expect_text(" 1 file in the push of topic");

    repo.switch(&["-c", "leaky"]);
    let leak = repo.add_secret("leak.py");
    repo.switch(&["topic"]);
    repo.push(&["origin", "leaky"])
        .expect_code(1)
        .expect_text("leak.py:1");
    assert!(!repo.is_on_remote(&leak));
    repo.run(&["hook", "install"]).expect_text("already");
}

#[test]
#[ignore = "needs pre-commit; run .ci/hook-managers"]
fn pre_commit() {
    let repo = Checkout::unpublished();
    let published = Checkout(repo.at("../vetdiff"));
    let manifest = std::fs::read(project_path(".pre-commit-hooks.yaml")).unwrap();
    published
        .write(".pre-commit-hooks.yaml", manifest)
        .git(&["init", "-q"]);
    let revision = published.commit("Publish the hooks");
    let settings = documented(".pre-commit-config.yaml")
        .replace(
            "https://github.com/OWNER/vetdiff",
            published.root.to_str().unwrap(),
        )
        .replace("COMMIT", &revision);
    repo.write(".pre-commit-config.yaml", settings);
    run(&repo, "pre-commit", &["install"]);
    assert_guards(&repo);
}

#[test]
#[ignore = "needs lefthook; run .ci/hook-managers"]
fn lefthook() {
    let repo = Checkout::unpublished();
    let (settings, script) = ("lefthook.yml", ".lefthook/pre-push/vetdiff");
    repo.write(settings, documented(settings));
    repo.script(script, &documented(script));
    run(&repo, "lefthook", &["install"]);
    assert_guards(&repo);
}

#[test]
#[ignore = "needs husky; run .ci/hook-managers"]
fn husky() {
    for by_hand in [true, false] {
        let repo = Checkout::unpublished();
        run(&repo, "husky", &[]);
        if by_hand {
            repo.write(".husky/pre-push", documented(".husky/pre-push"));
        } else {
            repo.run(&["hook", "install"]).expect_text("husky runs it");
            // Every `npm install` runs this again.
            run(&repo, "husky", &[]);
        }
        assert_guards(&repo);
    }
}
