//! Secrets as findings of a review.

use super::{github_token, private_key_lines};
use crate::support::TestRepo;

#[test]
fn a_new_secret_blocks_and_is_in_no_output() {
    let (token, key) = (github_token(1), private_key_lines());
    let repo = TestRepo::with(&[("README.md", "# App\n")]);
    repo.commit_files(&[
        (".env", &format!("TOKEN={token}\n")),
        ("key.pem", &key.join("\n")),
    ]);

    let run = repo.review(&["--commit", "HEAD"]);
    let expected = [".env:1 hardcoded-secret", "key.pem:2 hardcoded-secret"];
    assert_eq!(run.expect_code(1).findings(), expected);
    for format in ["text", "json", "markdown", "sarif"] {
        let run = repo.run(&["review", "--commit", "HEAD", "-v", "--format", format]);
        let output = run.expect_text("[masked secret]").all_output();
        for secret in key[1..5].iter().chain([&token]) {
            assert!(!output.contains(secret), "{format}: {output}");
        }
    }
}

#[test]
fn a_folder_that_is_named_like_a_password_stays_readable_in_problems() {
    let (name, other) = ("marmotworks", github_token(2));
    let path = format!("{name}/{name}-tasks.py");
    let repo = TestRepo::with(&[("README.md", "# App\n")]);
    repo.commit_files(&[
        (
            "app.py",
            &format!("DB_PASSWORD = '{name}'\nTOKEN = '{other}'\n"),
        ),
        (&path, "def broken(:\n    run(\n"),
    ]);
    let report = repo.review(&["--commit", "HEAD"]).json();
    let problem = report["problems"][0].as_str().unwrap();
    assert!(problem.contains(&format!("[\"{path}\"]")), "{problem}");
    let findings = report["findings"].to_string();
    assert!(
        findings.contains("DB_PASSWORD = '[masked secret]'"),
        "{findings}"
    );
    assert!(!findings.contains(name), "{findings}");
}

#[test]
fn a_moved_secret_is_old_and_a_second_copy_is_new() {
    let line = format!("TOKEN = '{}'\n", github_token(1));
    let repo = TestRepo::with(&[("app.py", &format!("{line}x = 1\n"))]);
    repo.commit_files(&[("app.py", &format!("x = 1\nif x:\n    {line}"))]);
    let moved = repo.review(&["--commit", "HEAD"]);
    assert_eq!(moved.expect_code(0).json()["preexisting"], 1);

    repo.commit_files(&[("app.py", &format!("{line}x = 1\nif x:\n    {line}"))]);
    let copied = repo.review(&["--commit", "HEAD"]);
    assert_eq!(copied.findings(), ["app.py:1 hardcoded-secret"]);
}

#[test]
fn the_id_survives_a_move_and_changes_with_the_secret() {
    let id_of = |content: String| {
        let repo = TestRepo::with(&[("app.py", &content)]);
        repo.review(&["--all"]).json()["findings"][0]["id"].clone()
    };
    let first = id_of(format!("a = '{}'\n", github_token(1)));
    assert_eq!(first, id_of(format!("\n\nb = \"{}\"\n", github_token(1))));
    assert_ne!(first, id_of(format!("a = '{}'\n", github_token(2))));
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let text = format!("# réglages\r\nTOKEN={}\r\n", github_token(1));
    let utf16 = format!("\u{feff}{text}");
    let repo = TestRepo::new();
    repo.write("bom.ini", &utf16);
    repo.write(
        "latin1.ini",
        text.chars().map(|c| c as u8).collect::<Vec<_>>(),
    );
    repo.write(
        "utf16.ini",
        utf16
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    repo.commit("Add settings");
    let expected = ["bom", "latin1", "utf16"].map(|name| format!("{name}.ini:2 hardcoded-secret"));
    assert_eq!(repo.review(&["--all"]).findings(), expected);
}

#[test]
fn a_copy_that_is_not_reported_still_counts_for_the_id() {
    let (remark, code) = ("# password = 'hunter2'\n", "password = 'hunter2'\n");
    let ids = |text: String| {
        let report = TestRepo::with(&[("app.py", &text)])
            .review(&["--all"])
            .json();
        let findings = report["findings"].as_array().unwrap().iter();
        findings.map(|f| f["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ids(format!("{remark}{code}")), ids(code.repeat(2))[1..]);
}
