//! Report files are checked first, and written whole or not at all.

use super::leaky_repo;
use crate::support::endpoint::{FakeModel, Scripted};

#[test]
fn every_file_is_written_beside_the_printed_report() {
    let repo = leaky_repo("app.py");
    let files = [
        "--json",
        "r.json",
        "--sarif",
        "r.sarif",
        "--markdown",
        "r.md",
    ];
    let run = repo.run(&[&["review", "--commit", "HEAD"], &files[..]].concat());
    run.expect_code(1).expect_text("high[hardcoded-secret]");
    for (format, file) in [
        ("json", "r.json"),
        ("sarif", "r.sarif"),
        ("markdown", "r.md"),
    ] {
        let printed = repo.run(&["review", "--commit", "HEAD", "--format", format]);
        assert_eq!(repo.read(file), printed.stdout);
    }
    assert_eq!(
        repo.git(&["status", "--short"]),
        "?? r.json\n?? r.md\n?? r.sarif"
    );
}

#[test]
fn a_bad_path_stops_the_run_before_any_request_and_harms_nothing() {
    let model = FakeModel::replying(vec![Scripted::finish()]);
    let repo = leaky_repo("app.py");
    repo.write("old.json", "kept");
    for (path, cause) in [
        ("missing/r.sarif", "there is no folder missing"),
        (".git", "it names a folder"),
        ("./old.json", "two reports cannot share"),
    ] {
        let files = ["--json", "old.json", "--sarif", path];
        let run = repo.review(
            &[
                &["--all", "--model", "m", "--base-url", &model.url()],
                &files[..],
            ]
            .concat(),
        );
        assert_eq!(run.expect_code(2).expect_text(cause).stdout, "");
    }
    assert_eq!(
        (repo.read("old.json").as_str(), model.requests().len()),
        ("kept", 0)
    );
}

#[test]
fn a_dash_means_standard_output() {
    let run = leaky_repo("app.py").run(&["review", "--all", "--json", "-"]);
    assert_eq!(run.findings(), ["app.py:2 hardcoded-secret"]);
}

#[test]
fn a_reader_that_leaves_early_changes_nothing() {
    let repo = leaky_repo("app.py");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = crate::support::Run::of(
        repo.vetdiff(&["review", "--all", "--json", "r.json"])
            .stdout(writer),
    );
    assert_eq!(run.expect_code(1).stderr, "");
    assert!(repo.read("r.json").contains("hardcoded-secret"));
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let repo = leaky_repo("app.py");
    let (real, link) = (repo.outside("real.json"), repo.root.join("link.json"));
    std::fs::write(&real, "old").unwrap();
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    repo.run(&["review", "--all", "--json", "link.json"])
        .expect_code(1);
    assert!(link.is_symlink() && repo.read("link.json").contains("hardcoded-secret"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_loses_only_its_own_report() {
    let repo = leaky_repo("app.py");
    let files = [
        "--json",
        "/dev/full",
        "--sarif",
        "r.sarif",
        "--markdown",
        "/dev/stderr",
    ];
    let run = repo.run(&[&["review", "--all"], &files[..]].concat());
    assert_ne!(run.code, 0);
    run.expect_text("cannot write /dev/full")
        .expect_text("high[hardcoded-secret]");
    assert!(run.stderr.contains("## vetdiff") && repo.read("r.sarif").contains("hardcoded-secret"));
}
