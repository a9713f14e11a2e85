//! Working through the first review of a whole tree.

use super::*;

fn scanned() -> TestRepo {
    let (command, code) = (view(COMMAND), view("eval(request.args['x'])"));
    let repo = TestRepo::with(&[
        ("web/api/a.py", &command),
        ("web/api/b.py", &command),
        ("old/c.py", &command),
        ("d.py", &code),
    ]);
    repo.review(&["--all"]).expect_code(1);
    repo
}

fn dismiss(repo: &TestRepo, arguments: &[&str]) -> Run {
    repo.run(&[&["dismiss", "--reason", "Known"], arguments].concat())
}

fn remaining(repo: &TestRepo) -> Vec<String> {
    repo.review(&["--all"]).findings()
}

#[test]
fn a_whole_tree_report_opens_with_counts_by_rule_and_by_folder() {
    let repo = scanned();
    let text = repo.run(&["--all"]).stdout;
    let opening = "4 findings by rule:\n     3  command-injection (3 blocking)\n     1  code-injection (1 blocking)\n\n\
        4 findings by folder:\n     2  web/api/ (2 blocking)\n     1  ./ (1 blocking)\n     1  old/ (1 blocking)\n";
    assert!(text.starts_with(opening), "{text}");
    repo.run(&["--all", "--format", "markdown"])
        .expect_text("| `web/api/` | 2 | 2 |");
    assert!(!repo.run(&COMMIT).stdout.contains("by folder"));
}

#[test]
fn several_ids_are_dismissed_together_or_not_at_all() {
    let repo = scanned();
    let report = repo.review(&["--all"]).json();
    let [first, second] = [0, 1].map(|index| report["findings"][index]["id"].as_str().unwrap());
    dismiss(&repo, &[first, "ffffffff"])
        .expect_code(2)
        .expect_text("no finding `ffffffff`");
    assert!(!repo.root.join(".vetdiff.toml").exists());

    dismiss(&repo, &[first, second, first])
        .expect_code(0)
        .expect_text("Dismissed 2 findings");
    let policy: toml::Table = repo.read(".vetdiff.toml").parse().unwrap();
    assert!(policy["dismissal"][1]["date"].is_datetime());
    assert_eq!(remaining(&repo).len(), 2);
}

#[test]
fn a_rule_dismisses_its_present_findings_and_no_later_one() {
    let repo = scanned();
    dismiss(&repo, &["--rule", "xss"])
        .expect_code(2)
        .expect_text("code-injection, command-injection");
    dismiss(&repo, &["--rule", "command-injection", "--include", "web/"]).expect_text("2 findings");
    dismiss(&repo, &["--rule", "command-injection"])
        .expect_text("already dismissed")
        .expect_text("old/c.py");
    repo.commit_files(&[("web/api/new.py", &view(COMMAND))]);
    assert_eq!(
        remaining(&repo),
        [
            "d.py:9 code-injection",
            "web/api/new.py:9 command-injection"
        ]
    );
}

#[test]
fn a_lapsed_dismissal_can_be_renewed_and_the_renewal_is_the_changes_own() {
    let repo = scanned();
    let rule = ["--rule", "code-injection"];
    for wrong in ["2001-01-01", "2999-02-30", "next week"] {
        dismiss(&repo, &[&rule[..], &["--until", wrong]].concat()).expect_code(2);
    }
    dismiss(&repo, &[&rule[..], &["--until", "2999-01-01"]].concat()).expect_code(0);
    let lapsed = repo
        .read(".vetdiff.toml")
        .replace("2999-01-01", "'2001-01-01'");
    repo.commit_files(&[(".vetdiff.toml", &lapsed)]);
    assert_eq!(remaining(&repo).len(), 4);
    repo.run(&["doctor"]).expect_text("have lapsed");

    dismiss(&repo, &rule).expect_text("Dismissed");
    repo.commit("Renew it");
    assert_eq!(remaining(&repo).len(), 3);
    assert!(warnings(&repo.review(&COMMIT)).contains("this change adds a dismissal"));

    repo.write(".vetdiff.toml", lapsed.replace("2001-01-01", "soon"));
    repo.review(&["--all"])
        .expect_code(2)
        .expect_text("not a date");
}

#[test]
fn a_folder_is_dismissed_as_the_counts_name_it() {
    let code = view(COMMAND);
    let paths = ["app/[id]/a.py", "b.py", "old/c.py", "web/old/d.py"];
    let repo = TestRepo::with(&paths.map(|path| (path, code.as_str())));
    repo.review(&["--all"]).expect_code(1);
    for (folder, path) in ["app/[id]/", "./", "old/", "d.p*"].into_iter().zip(paths) {
        dismiss(&repo, &["--rule", "command-injection", "--include", folder])
            .expect_code(0)
            .expect_text(&format!("(command-injection in {path})"));
    }
}

#[test]
fn a_read_only_policy_is_not_edited() {
    let repo = scanned();
    repo.write(".vetdiff.toml", "# Ask first.\n");
    let file = repo.root.join(".vetdiff.toml");
    let mut permissions = file.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(file, permissions).unwrap();
    dismiss(&repo, &["--rule", "code-injection"])
        .expect_code(2)
        .expect_text("read-only");
    assert_eq!(repo.read(".vetdiff.toml"), "# Ask first.\n");
}
